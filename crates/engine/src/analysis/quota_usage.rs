//! How much of a ResourceQuota a workload's pods take, and how much others leave them.

use foregate_cluster::View;
use foregate_cluster::pods::{PodInfo, QuotaClass};
use foregate_model::kinds::policy::{ResourceQuota, Scope};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::quantity::is_extended;
use foregate_model::{Aspect, Finding, Quantity, Resources};

/// The quotas whose scopes cover a pod.
pub(crate) fn covering<'a>(pod: &'a PodInfo, view: View<'a>) -> impl Iterator<Item = &'a ResourceQuota> {
    view.quotas().in_namespace(&pod.namespace).filter(|quota| covers(quota, &pod.quota_class))
}

fn covers(quota: &ResourceQuota, class: &QuotaClass) -> bool {
    let holds = |name: &str, selector: Option<&Scope>| match name {
        "Terminating" => class.has_deadline,
        "NotTerminating" => !class.has_deadline,
        "BestEffort" => class.is_best_effort == Some(true),
        "NotBestEffort" => class.is_best_effort == Some(false),
        "CrossNamespacePodAffinity" => class.crosses_namespaces,
        "PriorityClass" => {
            let value = Some(class.priority_class.as_str()).filter(|name| !name.is_empty());
            selector.map_or(value.is_some(), |selector| selector.allows(value))
        }
        _ => false,
    };
    quota.spec.scopes.iter().all(|name| holds(name, None))
        && quota.spec.scope_selector.match_expressions.iter().all(|scope| holds(&scope.scope_name, Some(scope)))
}

/// The list and the resource that a quota's key counts, for the keys that are about pods.
pub(crate) fn counted(key: &str) -> Option<(&'static str, &str)> {
    let is_compute = |name: &str| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    match key.split_once('.') {
        _ if key == "pods" || key == "count/pods" => Some(("requests", "pods")),
        Some(("limits", name)) if is_compute(name) => Some(("limits", name)),
        Some(("requests", name)) if is_compute(name) || is_extended(name) || name.starts_with("hugepages-") => {
            Some(("requests", name))
        }
        _ if is_compute(key) || key.starts_with("hugepages-") => Some(("requests", key)),
        _ => None,
    }
}

fn charge(key: &str, requests: &Resources, limits: &Resources) -> Quantity {
    counted(key)
        .map_or(Quantity::ZERO, |(list, resource)| if list == "limits" { limits } else { requests }.amount(resource))
}

pub(crate) fn of_pod(key: &str, pod: &PodInfo) -> Quantity {
    charge(key, &pod.requests, &pod.limits)
}

fn of_namespace(key: &str, quota: &ResourceQuota, view: View) -> Quantity {
    let classes = view.usage_in(&quota.metadata.namespace).filter(|usage| covers(quota, &usage.class));
    classes.fold(Quantity::ZERO, |sum, usage| sum + charge(key, &usage.requests, &usage.limits))
}

/// What is used now. The quota's status is trusted over the pods that can be seen.
pub(crate) fn used(key: &str, quota: &ResourceQuota, view: View) -> Quantity {
    quota.status.used.get(key).copied().unwrap_or_else(|| of_namespace(key, quota, view))
}

/// What everything but one workload will use once the cluster has gone from `before` to `after`.
pub(crate) fn by_others(key: &str, quota: &ResourceQuota, workload: &Workload, before: View, after: View) -> Quantity {
    let own = after.pods_of(workload).filter(|group| covers(quota, &group.pod_info.quota_class));
    let own = own.fold(Quantity::ZERO, |sum, group| {
        sum + of_pod(key, &group.pod_info) * group.nodes.len().try_into().unwrap_or(u32::MAX)
    });
    let unseen = (used(key, quota, before) - of_namespace(key, quota, before)).max(Quantity::ZERO);
    // A cluster file may hold a workload without its pods, which are then among the unseen.
    let stored = before
        .workload(workload.kind, workload.namespace(), &workload.metadata.name)
        .found()
        .filter(|stored| before.pods_of(stored).next().is_none());
    let own_unseen = stored.map_or(Quantity::ZERO, |stored| {
        of_pod(key, &super::placement::scheduling::pending_pod(stored, before).pod_info) * stored.replicas()
    });
    (unseen - own_unseen).max(Quantity::ZERO) + of_namespace(key, quota, after) - own
}

/// Other amounts would cure a finding about a quota, and so would a priority or a deadline that is outside its scopes.
pub(crate) fn depends_on_pod(finding: Finding, quota: &ResourceQuota) -> Finding {
    let finding = finding.depends_on(Aspect::Size);
    let has_scopes = !quota.spec.scopes.is_empty() || !quota.spec.scope_selector.match_expressions.is_empty();
    if has_scopes { finding.depends_on(Aspect::Placement) } else { finding }
}
