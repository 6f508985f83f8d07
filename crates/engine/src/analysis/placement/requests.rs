//! Traces a pod's request back to the place where it was written.

use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::container_defaults;
use foregate_model::kinds::container::Requirements;
use foregate_model::kinds::workload::Workload;
use foregate_model::{FieldPath, Quantity, Resources};

use crate::analysis::pods::Pods;

/// The field that contributes most to a pod's request of one resource.
pub struct RequestSource {
    pub field: FieldPath,
    pub(crate) amount: Quantity,
    /// Set when the request was not written as it is counted.
    pub(crate) remark: Option<String>,
}

pub fn origin(resource: &str, pods: &Pods) -> RequestSource {
    let workload = pods.workload;
    let pod = pods.pending_pod();
    if let Some(&amount) = pods.spec.pod_level_resources().requests.get(resource) {
        return RequestSource { field: workload.field("spec.resources.requests").key(resource), amount, remark: None };
    }
    let all = pods
        .spec
        .all_containers()
        .zip(&pod.containers)
        .map(|((at, written), filled)| (at, written, filled.requests.amount(resource)));
    let Some((at, container, amount)) = all.clone().min_by_key(|(.., amount)| std::cmp::Reverse(*amount)) else {
        return RequestSource { field: workload.field("spec"), amount: Quantity::ZERO, remark: None };
    };
    let (list, remark) = match (container.resources.requests.has(resource), container.resources.limits.has(resource)) {
        (true, _) => ("resources.requests", None),
        (false, true) => (
            "resources.limits",
            Some(format!("container {} sets only a {resource} limit, which then is its request too", container.name)),
        ),
        (false, false) => (
            "resources.requests",
            Some(format!("container {} gets its {resource} request from a LimitRange", container.name)),
        ),
    };
    let is_sum = pod.requests.amount(resource) > amount;
    let sum = || {
        format!(
            "the request adds up the pod's containers and any overhead; {} has the largest share, {}",
            container.name,
            amount.of(resource)
        )
    };
    let remark = remark.filter(|_| amount.is_positive() && !resource.contains('/')).or_else(|| is_sum.then(sum));
    RequestSource { field: workload.container_field(at, list).key(resource), amount, remark }
}

/// What an amount was probably meant to be, if it looks like a slip of the unit.
pub(crate) fn unit_slip(resource: &str, amount: Quantity) -> Option<String> {
    let units = amount.units();
    match resource {
        "cpu" if amount.is_whole() && units >= 1 << 20 => Some(format!("{}m", units >> 20)),
        "cpu" if amount.is_whole() && units >= 100 && units % 50 == 0 => Some(format!("{units}m")),
        "memory"
            if amount.is_whole() && units >= 1 << 38 && units % (1 << 30) == 0 && (units >> 30).count_ones() == 1 =>
        {
            Some(format!("{}Mi", units >> 30))
        }
        _ => None,
    }
}

/// Why the API server may give a workload's pods other requests or limits than those that were worked out.
pub(crate) fn unsure_amounts(workload: &Workload, view: View) -> Option<String> {
    let written = || workload.pod().all_containers().map(|(_, container)| &container.resources);
    if written().any(|each| each.has_null) {
        return Some("an amount is null, which `kubectl apply` drops and other ways of applying store as 0".to_owned());
    }
    let items = view.limit_ranges().watched_in(workload.namespace()).flat_map(|range| &range.spec.limits);
    let defaults: Vec<_> = items.filter(|item| item.applies_to == "Container").map(container_defaults).collect();
    let differs = |list: fn(&Requirements) -> &Resources| {
        defaults.iter().flat_map(|each| list(each).iter()).any(|(name, amount)| {
            view.spend(defaults.len())
                && defaults.iter().any(|other| list(other).get(name).is_some_and(|theirs| theirs != amount))
                && written().any(|own| !list(own).has(name) && !own.limits.has(name))
        })
    };
    if differs(|each| &each.limits) || differs(|each| &each.requests) {
        Some("the namespace's LimitRanges have different defaults, and apply in no fixed order".to_owned())
    } else {
        None
    }
}
