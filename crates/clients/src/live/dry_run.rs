//! Asks the API server what it would make of an object, and stores nothing.

use axum::http::{Method, Request, header};
use foldhash::HashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::core::Status;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Api;
use super::api::{describe, status};

pub const CONCURRENT_REQUESTS: usize = 8;
const OPTIONS: &str = "?dryRun=All&fieldValidation=Strict&fieldManager=foregate";
const IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b':');

pub enum Answer {
    /// With the object as it would be stored, if it was sent to where it belongs.
    Accepted(Option<Value>),
    Refused(Box<Status>),
    /// The cluster has no such kind in that version.
    NotServed,
    /// The server gave no verdict, and why.
    Untried(String),
}

pub struct Outcome {
    pub answer: Answer,
    /// Empty for a kind that has no namespaces.
    pub namespace: String,
}

pub struct DryRun<'a> {
    api: &'a Api,
    /// By `apiVersion`.
    resources: HashMap<String, Result<Vec<APIResource>, String>>,
}

impl<'a> DryRun<'a> {
    pub async fn prepare(api: &'a Api, objects: impl Iterator<Item = &Value>) -> Self {
        let mut resources = HashMap::default();
        for api_version in objects.filter_map(|object| object["apiVersion"].as_str()) {
            if !resources.contains_key(api_version) {
                let listed = match api.client.request::<Value>(request(Method::GET, &root(api_version), None)).await {
                    Ok(mut list) => Ok(serde_json::from_value(list["resources"].take()).unwrap_or_default()),
                    Err(error) if status(&error) == Some(404) => Ok(Vec::new()),
                    Err(error) => Err(describe(&error)),
                };
                resources.insert(api_version.to_owned(), listed);
            }
        }
        Self { api, resources }
    }

    /// `is_recreated` says that whoever deploys the object deletes the stored one first.
    pub async fn send(&self, object: &Value, namespace: &str, is_recreated: bool) -> Outcome {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        let namespace = object["metadata"]["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(namespace);
        let unsent = |answer| Outcome { answer, namespace: namespace.to_owned() };
        let resource = match self.resources.get(api_version) {
            Some(Ok(all)) => all.iter().find(|each| object["kind"] == each.kind && !each.name.contains('/')),
            Some(Err(why)) => return unsent(Answer::Untried(why.clone())),
            None => None,
        };
        let Some(resource) = resource else { return unsent(Answer::NotServed) };
        let within = |namespace: &str| match namespace {
            "" => format!("{}/{}", root(api_version), encoded(&resource.name)),
            _ => format!("{}/namespaces/{}/{}", root(api_version), encoded(namespace), encoded(&resource.name)),
        };
        let namespace = if resource.namespaced { namespace } else { "" };
        let mut answer = self.apply(&within(namespace), object, is_recreated).await;
        if matches!(&answer, Answer::Refused(status) if lacks_namespace(status)) {
            // The release may bring its namespace. Whether the object is valid shows in any other.
            let elsewhere = self.api.client.default_namespace();
            let mut moved = object.clone();
            json_patch::merge(&mut moved, &json!({"metadata": {"namespace": null}}));
            answer = match self.write(Method::POST, &within(elsewhere), &moved).await {
                Answer::Refused(status) if !is_invalid(&status) => Answer::Accepted(None),
                Answer::Accepted(_) => Answer::Accepted(None),
                answer => answer,
            };
        }
        Outcome { answer, namespace: namespace.to_owned() }
    }

    async fn apply(&self, collection: &str, object: &Value, is_recreated: bool) -> Answer {
        let Some(name) = object["metadata"]["name"].as_str().filter(|name| !name.is_empty()) else {
            return self.write(Method::POST, collection, object).await;
        };
        let path = format!("{collection}/{}", encoded(name));
        let stored = match self.api.client.request::<Value>(request(Method::GET, &path, None)).await {
            Err(error) if matches!(status(&error), Some(400 | 404)) => {
                return self.write(Method::POST, collection, object).await;
            }
            Err(error) => return judged(error),
            Ok(_) if is_recreated => return Answer::Accepted(None),
            Ok(stored) => stored,
        };
        // An apply keeps fields that another tool wrote, and a replacement drops those that the server filled in.
        // Either can be refused for that alone, so only what both refuse is a fault.
        let applied = self.write(Method::PATCH, &path, object).await;
        if matches!(applied, Answer::Accepted(_)) {
            return applied;
        }
        let mut replacement = object.clone();
        json_patch::merge(
            &mut replacement,
            &json!({"metadata": {"resourceVersion": stored["metadata"]["resourceVersion"]}}),
        );
        match (self.write(Method::PUT, &path, &replacement).await, applied) {
            (accepted @ Answer::Accepted(_), _) => accepted,
            (Answer::Refused(status), Answer::Untried(_)) if status.code == 400 => Answer::Refused(status),
            (_, applied) => applied,
        }
    }

    async fn write(&self, method: Method, path: &str, object: &Value) -> Answer {
        let path = format!("{path}{OPTIONS}{}", if method == Method::PATCH { "&force=true" } else { "" });
        self.api
            .client
            .request_text(request(method, &path, Some(object)))
            .await
            .map_or_else(judged, |text| Answer::Accepted(serde_json::from_str(&text).ok()))
    }
}

fn judged(error: kube::Error) -> Answer {
    let kube::Error::Api(status) = error else { return Answer::Untried(describe(&error)) };
    let says = |words: &[&str]| words.iter().any(|word| status.message.contains(word));
    match status.code {
        403 if says(&["\" cannot ", "attempting to grant RBAC"]) => {
            Answer::Untried("the user may not write it".to_owned())
        }
        400 if says(&["does not support dry run"]) => Answer::Untried("a webhook does not support dry runs".to_owned()),
        400 | 403 | 404 | 413 | 422 => Answer::Refused(status),
        // The message may quote the object.
        code => Answer::Untried(format!("the API server answered {code}")),
    }
}

fn lacks_namespace(status: &Status) -> bool {
    status.code == 404 && status.details.as_ref().is_some_and(|details| details.kind == "namespaces")
}

/// Whether the object would be refused in every namespace.
fn is_invalid(status: &Status) -> bool {
    let is_of_policy =
        ["admission webhook", "ValidatingAdmissionPolicy"].iter().any(|word| status.message.contains(word));
    matches!(status.code, 400 | 422) && !is_of_policy
}

pub(super) fn root(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encoded(group), encoded(version)),
        None => format!("/api/{}", encoded(api_version)),
    }
}

/// One step of a path, which no name can turn into another step or a query.
pub(super) fn encoded(name: &str) -> String {
    utf8_percent_encode(name, if matches!(name, "." | "..") { NON_ALPHANUMERIC } else { IN_NAME }).to_string()
}

pub(super) fn request(method: Method, path: &str, body: Option<&Value>) -> Request<Vec<u8>> {
    let media_type = if method == Method::PATCH { "application/apply-patch+yaml" } else { "application/json" };
    let mut request = Request::new(body.map(|body| body.to_string().into_bytes()).unwrap_or_default());
    request.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(media_type));
    *request.method_mut() = method;
    *request.uri_mut() = path.parse().unwrap_or_default();
    request
}
