//! Whether every replica behind the Service runs what this one runs.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::api::ListParams;

use crate::writes::explained;

/// True when the Service's pods all come from one ReplicaSet. It only lists, as the chart grants no `get`.
pub async fn is_rollout_finished(client: &kube::Client, namespace: &str, service: &str) -> Result<bool> {
    let services: kube::Api<Service> = kube::Api::namespaced(client.clone(), namespace);
    let named = ListParams::default().fields(&format!("metadata.name={service}"));
    let service = services.list(&named).await.map_err(explained)?.items.pop();
    let Some(selector) = service.and_then(|service| service.spec?.selector) else { return Ok(true) };
    let labels: Vec<String> = selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let unfinished =
        ListParams::default().labels(&labels.join(",")).fields("status.phase!=Succeeded,status.phase!=Failed");
    let pods: kube::Api<Pod> = kube::Api::namespaced(client.clone(), namespace);
    let mut templates = BTreeSet::new();
    for pod in pods.list_metadata(&unfinished).await.map_err(explained)? {
        // A terminating pod answers until its deadline. On a lost node, its object stays for good.
        if pod.metadata.deletion_timestamp.is_none_or(|deadline| deadline.0 > Timestamp::now()) {
            templates.insert(pod.metadata.labels.unwrap_or_default().remove("pod-template-hash"));
        }
    }
    Ok(templates.len() <= 1)
}
