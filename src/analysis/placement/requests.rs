//! Traces a pod's request back to the place where it was written.

use crate::analysis::pods::Pods;
use crate::model::{FieldPath, Quantity};

/// The field that contributes most to a pod's request of one resource.
pub struct Origin {
    pub field: FieldPath,
    pub amount: Quantity,
    /// Set when the request was not written as it is counted.
    pub remark: Option<String>,
}

pub fn origin(resource: &str, pods: &Pods) -> Origin {
    let (workload, pod) = (pods.workload, pods.candidate());
    if let Some(&amount) = pods.spec.resources.requests.get(resource) {
        return Origin { field: workload.field("spec.resources.requests").key(resource), amount, remark: None };
    }
    let all = pods
        .spec
        .all_containers()
        .zip(&pod.containers)
        .map(|((at, written), filled)| (at, written, filled.requests.amount(resource)));
    let Some((at, container, amount)) = all.clone().min_by_key(|(.., amount)| std::cmp::Reverse(*amount)) else {
        return Origin { field: workload.field("spec"), amount: Quantity::ZERO, remark: None };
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
    Origin { field: workload.container_field(at, list).key(resource), amount, remark }
}

/// What an amount was probably meant to be, if it looks like a slip of the unit.
pub fn unit_slip(resource: &str, amount: Quantity) -> Option<String> {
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
