//! Which budgets cover which workloads.

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::Kind;
use foregate_model::kinds::disruption::PodDisruptionBudget;
use foregate_model::kinds::workload::Workload;

/// `None` if they are not all known.
pub fn workloads<'a>(budget: &PodDisruptionBudget, view: View<'a>) -> Option<Vec<&'a Workload>> {
    let Some(selector) = &budget.spec.selector else { return Some(Vec::new()) };
    let all = view.workloads_selected(&budget.metadata.namespace, selector);
    // Without a cluster, the files are all that there is.
    let is_whole = all.is_complete || !view.has_tried(Kind::Deployment);
    if !is_whole {
        return None;
    }
    Some(all.filter(|each| !each.is_finished() && !each.metadata.is_terminating()).collect())
}

/// The budgets that select a workload's pods.
pub fn budgets<'a>(workload: &Workload, view: View<'a>) -> Vec<&'a PodDisruptionBudget> {
    let namespace = workload.namespace();
    let labels = workload.labels_of_new_pod();
    let candidates =
        IndexKey::of_pod(namespace, &labels).flat_map(|index_key| view.budgets().indexed_in(namespace, index_key));
    let selects =
        |each: &&PodDisruptionBudget| each.spec.selector.as_ref().is_some_and(|selector| selector.matches(&labels));
    candidates.filter(selects).filter(|each| !each.metadata.is_terminating()).collect()
}
