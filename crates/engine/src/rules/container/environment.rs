//! The variables that a container may have besides those of its `env`. An image's own are never expanded.

use foregate_cluster::View;
use foregate_model::Kind;
use foregate_model::kinds::container::Container;

use crate::analysis::pods::Pods;

/// Kubernetes, and the webhooks that are taken to change nothing, add variables that begin so.
const INJECTED: [&str; 6] = ["AWS_", "AZURE_", "DD_", "ISTIO_", "KUBERNETES_", "OTEL_"];

pub fn may_be_supplied(name: &str, container: &Container, pods: &Pods, view: View) -> bool {
    let namespace = pods.workload.namespace();
    let from_object = container.env_from.iter().any(|from| {
        let Some(key) = name.strip_prefix(&from.prefix) else { return false };
        let keys = match (&from.config_map_ref, &from.secret_ref) {
            (Some(map), _) => view.config_maps().get(namespace, &map.name).found().map(|map| &map.data),
            (_, Some(secret)) => view.secrets().get(namespace, &secret.name).found().map(|secret| &secret.data),
            _ => None,
        };
        keys.is_none_or(|keys| keys.is_empty() || keys.has(key))
    });
    let is_indexed = name == "JOB_COMPLETION_INDEX" && matches!(pods.workload.kind, Kind::Job | Kind::CronJob);
    from_object
        || is_indexed
        || INJECTED.iter().any(|start| name.starts_with(start))
        || is_service_link(name, namespace, view)
}

/// The kubelet gives each Service of the namespace variables such as `WEB_SERVICE_HOST` and `WEB_PORT`.
fn is_service_link(name: &str, namespace: &str, view: View) -> bool {
    let services = name.match_indices("_PORT").filter_map(|(at, _)| name.get(..at));
    name.contains("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || services
            .take(4)
            .any(|service| !view.services().get(namespace, &service.to_lowercase().replace('_', "-")).is_absent())
}
