//! Reads the end of a container's log. It may hold secrets, so only `--logs` asks for it.

use axum::http::Method;
use foregate_model::ObjectRef;
use http_body_util::BodyExt;

use super::Api;
use super::api::describe;
use super::dry_run::{encoded, request};

const LINES: usize = 20;
const BYTES: usize = 64 << 10;

/// `is_previous` asks for the run before the present one. The error says why there is no log.
pub async fn last_lines(api: &Api, pod: &ObjectRef, container: &str, is_previous: bool) -> Result<String, String> {
    let [namespace, name, container] = [pod.namespace.as_str(), &pod.name, container].map(encoded);
    let query = format!("container={container}&previous={is_previous}&tailLines={LINES}&limitBytes={BYTES}");
    let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/log?{query}");
    // A log need not be UTF-8, so it is read as bytes.
    let response = api.client.send(request(Method::GET, &path, None).map(Into::into)).await;
    let (head, body) = response.map_err(|error| describe(&error))?.into_parts();
    match head.status.as_u16() {
        200 => {}
        403 => return Err("it is forbidden; grant get on pods/log".to_owned()),
        _ => return Err(format!("the API server answered {}", head.status)),
    }
    let bytes = body.collect().await.map_err(|error| describe(&error))?.to_bytes();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
