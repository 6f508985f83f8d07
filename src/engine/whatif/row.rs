//! A line for each workload that a scenario touches.

use std::collections::BTreeMap;

use crate::analysis::health::Health;
use crate::cluster::Cluster;
use crate::engine::Judged;
use crate::engine::change::Change;
use crate::model::ObjectRef;
use crate::model::text::count;
use crate::model::workload::Workload;
use crate::scheduler::eviction::{Fate, Fates, Span};

pub struct Row {
    pub object: ObjectRef,
    pub ready_before: usize,
    pub ready_after: Span,
    pub why: String,
    /// Nothing happens to it but that pods move.
    pub is_unharmed: bool,
}

/// Those that lose most come first.
pub fn all(change: &Change, fates: &Fates, harms: &[Judged], before: &Cluster) -> Vec<Row> {
    let stored = |id: &ObjectRef| before.stored(id.kind, &id.namespace, &id.name)?.as_workload();
    let unmoved = |workload: &Workload, stays: bool, why: String| {
        let ready_before = before.with_view(|view| Health::counted(workload, view).ready);
        let ready = if stays { ready_before } else { 0 };
        Row {
            object: workload.id(),
            ready_before,
            ready_after: Span { least: ready, most: ready },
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
    let rows: BTreeMap<ObjectRef, Row> =
        harmed.chain(deleted).chain(fates.values().map(of_fate)).map(|row| (row.object.clone(), row)).collect();
    let mut rows: Vec<Row> = rows.into_values().collect();
    rows.sort_by_key(|row| (row.is_unharmed, row.ready_after.least >= row.ready_before, row.ready_after.least));
    rows
}

fn of_fate(fate: &Fate) -> Row {
    let may = |span: Span| if span.is_sure() { "" } else { "may be " };
    let harms = [
        (fate.is_bare() && fate.evicted.is_possible()).then(|| format!("{}gone for good", may(fate.evicted))),
        fate.stranded.is_possible().then(|| format!("{}stranded", may(fate.stranded))),
        fate.blocked.is_possible().then(|| format!("{}held by a budget", may(fate.blocked))),
        (fate.fewest_ready == 0 && fate.ready_before > 0 && fate.ready_after.is_sure())
            .then(|| "down until it is placed again".to_owned()),
        fate.preempted.is_possible().then(|| format!("{}preempted", may(fate.preempted))),
    ];
    let harms: Vec<String> = harms.into_iter().flatten().collect();
    let moves = harms.is_empty().then(|| format!("{} replaced", count(fate.evicted.most, "pod")));
    let needs = if fate.on_new_nodes.is_sure() { "needs" } else { "may need" };
    let supply = fate.on_new_nodes.is_possible().then(|| format!("{needs} new nodes from {}", fate.supplier));
    let is_unharmed = harms.is_empty();
    let why = harms.into_iter().chain(moves).chain(supply).collect::<Vec<_>>().join("; ");
    Row { object: fate.workload.id(), ready_before: fate.ready_before, ready_after: fate.ready_after, why, is_unharmed }
}
