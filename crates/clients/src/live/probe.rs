//! Asks the API server for a dry run that Foregate's webhooks answer, which shows that they are called and trusted.

use axum::http::{Request, StatusCode, header};
use foregate_cluster::dry_runs::Probe;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use super::api;
use super::api::Api;

pub const NAME: &str = "foregate-probe";
const ANSWER: &str = "foregate [probe]";

/// The warning with which a webhook answers.
pub fn answer(webhook: &str, mode: &str) -> String {
    format!("{ANSWER} {webhook} {mode}")
}

/// Nothing is stored, and a Service of this type takes no address.
pub async fn send(api: &Api, namespace: &str) -> Probe {
    let spec = json!({"type": "ExternalName", "externalName": "probe.invalid"});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": NAME}, "spec": spec});
    let exchange = async {
        let request = Request::post(format!("/api/v1/namespaces/{namespace}/services?dryRun=All"))
            .header(header::CONTENT_TYPE, "application/json")
            .body(service.to_string().into_bytes().into())
            .map_err(kube::Error::HttpError)?;
        let (head, body) = api.client.send(request).await?.into_parts();
        Ok((head, body.collect().await?.to_bytes()))
    };
    let (head, body) = match exchange.await {
        Ok(answer) => answer,
        Err(error) => {
            return Probe {
                namespace: namespace.to_owned(),
                answers: Vec::new(),
                refusal: Some(api::describe(&error)),
            };
        }
    };
    let answers = head.headers.get_all(header::WARNING).into_iter().filter_map(|warning| {
        let mut words = warning.to_str().ok()?.split_once(ANSWER)?.1.trim_end_matches('"').split_whitespace();
        Some((words.next()?.to_owned(), words.next()?.to_owned()))
    });
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    let refusal = if head.status != StatusCode::CREATED {
        Some(status["message"].as_str().map_or_else(|| head.status.to_string(), str::to_owned))
    } else {
        None
    };
    Probe { namespace: namespace.to_owned(), answers: answers.collect(), refusal }
}
