//! What the few writes to the API server have in common.

use anyhow::{Result, anyhow};
use foregate_clients::live::api;
use kube::api::{ApiResource, GroupVersionKind, Patch, PatchParams};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn resource(group: &str, version: &str, kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// Server-side apply. Unlike a POST it names its object, so RBAC can limit even its creation to one name.
pub async fn apply<K>(endpoint: &kube::Api<K>, name: &str, object: Value) -> Result<K>
where
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    try_apply(endpoint, name, object).await.map_err(explained)
}

/// For callers that tell one refusal from another.
pub async fn try_apply<K>(endpoint: &kube::Api<K>, name: &str, object: Value) -> Result<K, kube::Error>
where
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    endpoint.patch(name, &PatchParams::apply("foregate").force(), &Patch::Apply(object)).await
}

/// An absent object is made empty, so that replicas that race to make it overwrite nothing.
pub async fn get_or_create<K>(endpoint: &kube::Api<K>, name: &str) -> Result<K>
where
    K: k8s_openapi::Resource + Clone + DeserializeOwned + std::fmt::Debug,
{
    match endpoint.get_opt(name).await.map_err(explained)? {
        Some(object) => Ok(object),
        None => {
            apply(endpoint, name, json!({"apiVersion": K::API_VERSION, "kind": K::KIND, "metadata": {"name": name}}))
                .await
        }
    }
}

/// Whether a write that named a resource version came before any other.
pub fn won<T>(write: Result<T, kube::Error>) -> Result<bool> {
    match write {
        Ok(_) => Ok(true),
        Err(error) if api::status(&error) == Some(409) => Ok(false),
        Err(error) => Err(explained(error)),
    }
}

/// The API server's own words name the permission that is missing.
pub fn explained(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!("{} {}", status.code, status.message),
        other => anyhow!(api::describe(&other)),
    }
}
