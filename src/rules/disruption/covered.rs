//! The workloads that a budget covers.

use crate::cluster::View;
use crate::model::Kind;
use crate::model::disruption::PodDisruptionBudget;
use crate::model::workload::Workload;

/// `None` if they are not all known.
pub fn workloads<'a>(budget: &PodDisruptionBudget, view: View<'a>) -> Option<Vec<&'a Workload>> {
    let Some(selector) = &budget.spec.selector else { return Some(Vec::new()) };
    let all = view.workloads_selected(&budget.metadata.namespace, selector);
    // Without a cluster, the files are all that there is.
    let is_whole = all.is_complete || !view.has_tried(Kind::Deployment);
    is_whole.then(|| all.filter(|each| !each.is_finished() && !each.metadata.is_terminating()).collect())
}
