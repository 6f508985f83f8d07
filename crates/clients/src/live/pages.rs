//! Lists any collection page by page, for what no projection keeps.

use kube::api::ListParams;
use serde_json::Value;

use super::Api;
use super::api::{describe, status};
use super::dry_run::encoded;

/// The path of a resource in one namespace or (if that is empty) in all. `root` is such as `/apis/apps/v1`.
pub fn collection(root: &str, namespace: &str, resource: &str) -> String {
    if namespace.is_empty() {
        format!("{root}/{resource}")
    } else {
        format!("{root}/namespaces/{}/{resource}", encoded(namespace))
    }
}

/// Passes on each object whole. A collection that is not served has none.
pub async fn list(api: &Api, path: &str, params: ListParams, found: &mut dyn FnMut(Value)) -> Result<(), String> {
    read(api, params, |params| kube::core::Request::new(path).list(params), found).await
}

/// The same, with only the objects' metadata.
pub async fn metadata(api: &Api, path: &str, params: ListParams, found: &mut dyn FnMut(Value)) -> Result<(), String> {
    read(api, params, |params| kube::core::Request::new(path).list_metadata(params), found).await
}

async fn read(
    api: &Api,
    mut params: ListParams,
    request: impl Fn(&ListParams) -> Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>,
    found: &mut dyn FnMut(Value),
) -> Result<(), String> {
    loop {
        let mut page: Value = match api.client.request(request(&params).map_err(|error| error.to_string())?).await {
            Err(error) if status(&error) == Some(404) => return Ok(()),
            answer => answer.map_err(|error| describe(&error))?,
        };
        for object in page["items"].as_array_mut().into_iter().flatten() {
            found(object.take());
        }
        match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(token),
            None => return Ok(()),
        }
    }
}
