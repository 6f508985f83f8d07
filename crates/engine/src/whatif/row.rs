//! A line for each workload that a scenario touches.

use std::collections::BTreeMap;

use foregate_cluster::Cluster;
use foregate_cluster::scheduler::eviction::{CountRange, EvictionResult, EvictionResults};
use foregate_model::ObjectRef;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::count;

use crate::Judged;
use crate::analysis::health::Health;
use crate::change::Change;

pub struct Row {
    pub object: ObjectRef,
    pub ready_before: usize,
    pub ready_after: CountRange,
    pub why: String,
    /// Nothing happens to it but that pods move.
    pub is_unharmed: bool,
}

/// Those that lose most come first.
pub fn all(change: &Change, eviction_results: &EvictionResults, harms: &[Judged], before: &Cluster) -> Vec<Row> {
    let stored = |id: &ObjectRef| before.stored(id.kind, &id.namespace, &id.name)?.as_workload();
    let unmoved = |workload: &Workload, stays: bool, why: String| {
        let ready_before = before.with_view(|view| Health::counted(workload, view).ready);
        let ready = if stays { ready_before } else { 0 };
        Row {
            object: workload.id(),
            ready_before,
            ready_after: CountRange { least: ready, most: ready },
            why,
            is_unharmed: false,
        }
    };
    let harmed = harms.iter().filter_map(|judged| {
        let why = if judged.finding.stops_pods { "its next pods will not start" } else { "is harmed" };
        Some(unmoved(stored(&judged.object)?, true, format!("{why} [{}]", judged.rule)))
    });
    let deleted =
        change.removed.iter().filter_map(stored).map(|workload| unmoved(workload, false, "is deleted".to_owned()));
    let rows: BTreeMap<ObjectRef, Row> = harmed
        .chain(deleted)
        .chain(eviction_results.values().map(of_eviction_result))
        .map(|row| (row.object.clone(), row))
        .collect();
    let mut rows: Vec<Row> = rows.into_values().collect();
    rows.sort_by_key(|row| (row.is_unharmed, row.ready_after.least >= row.ready_before, row.ready_after.least));
    rows
}

fn of_eviction_result(eviction_result: &EvictionResult) -> Row {
    let may = |span: CountRange| if span.is_sure() { "" } else { "may be " };
    let harms = [
        (eviction_result.is_bare() && eviction_result.evicted.is_possible())
            .then(|| format!("{}gone for good", may(eviction_result.evicted))),
        eviction_result.stranded.is_possible().then(|| format!("{}stranded", may(eviction_result.stranded))),
        eviction_result.blocked.is_possible().then(|| format!("{}held by a budget", may(eviction_result.blocked))),
        (eviction_result.fewest_ready == 0
            && eviction_result.ready_before > 0
            && eviction_result.ready_after.is_sure())
        .then(|| "down until it is placed again".to_owned()),
        eviction_result.preempted.is_possible().then(|| format!("{}preempted", may(eviction_result.preempted))),
    ];
    let harms: Vec<String> = harms.into_iter().flatten().collect();
    let moves =
        if harms.is_empty() { Some(format!("{} replaced", count(eviction_result.evicted.most, "pod"))) } else { None };
    let needs = if eviction_result.on_new_nodes.is_sure() { "needs" } else { "may need" };
    let supply = if eviction_result.on_new_nodes.is_possible() {
        Some(format!("{needs} new nodes from {}", eviction_result.supplier))
    } else {
        None
    };
    let is_unharmed = harms.is_empty();
    let why = harms.into_iter().chain(moves).chain(supply).collect::<Vec<_>>().join("; ");
    Row {
        object: eviction_result.workload.id(),
        ready_before: eviction_result.ready_before,
        ready_after: eviction_result.ready_after,
        why,
        is_unharmed,
    }
}
