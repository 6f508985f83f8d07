//! What an eviction does to one workload, over all the ways in which it can go.

use std::sync::Arc;

use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, ObjectRef};

/// The least and the most pods, over the scheduler's choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CountRange {
    pub least: usize,
    pub most: usize,
}

/// What one run does to one workload's pods.
#[derive(Clone, Copy, Default)]
pub(super) struct RunTotals {
    pub ready: usize,
    pub fewest_ready: usize,
    pub evicted: usize,
    pub preempted: usize,
    pub unplaced: usize,
    pub blocked: usize,
    pub on_new_nodes: usize,
}

/// Why a new pod would not start.
pub struct Refusal {
    pub why: String,
    /// False if it would start on some nodes.
    pub is_sure: bool,
}

/// A part of the platform that has no ready pod.
pub struct Outage {
    /// A webhook's Service, or the workload that adds nodes.
    pub of: ObjectRef,
    pub webhook: Option<String>,
}

/// What keeps a pod on a node that is to be emptied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Budget,
    /// A budget that cannot count its pods.
    UncountedBudget,
    DoNotDisrupt,
    /// It has no ready pod, so it replaces no node.
    Karpenter,
}

pub struct EvictionResult {
    pub workload: Arc<Workload>,
    /// Only its pods can be seen, which do not show where they may run.
    pub lacks_template: bool,
    /// One that it has to leave.
    pub node: String,
    pub is_node_lost: bool,
    pub ready_before: usize,
    pub ready_after: CountRange,
    pub fewest_ready: usize,
    /// With those that are preempted, or lost with their node.
    pub evicted: CountRange,
    pub preempted: CountRange,
    /// Replacements that will not run.
    pub stranded: CountRange,
    /// Though it may be spared, in every run it or a workload like it is stranded.
    pub is_one_of_the_stranded: bool,
    pub refusal: Option<Refusal>,
    /// What its replacements wait for in vain.
    pub outage: Option<Outage>,
    /// What keeps its replacements off each set of nodes, nearest first.
    pub obstacles: Vec<Evidence>,
    /// Why there may be capacity that cannot be seen.
    pub doubt: Option<String>,
    /// Pods that will not be evicted, why, and the node of one.
    pub blocked: CountRange,
    pub hold: String,
    pub held_on: String,
    pub holder: Holder,
    /// Whether `held_on` is being rolled.
    pub stalls_a_roll: bool,
    pub on_new_nodes: CountRange,
    /// Who adds them.
    pub supplier: String,
    /// Those that had no node to begin with.
    pub(super) pending: usize,
    /// Whether `obstacles` tells of nodes.
    pub(super) has_rejections: bool,
}

impl CountRange {
    pub fn is_sure(self) -> bool {
        self.least > 0
    }

    pub fn is_possible(self) -> bool {
        self.most > 0
    }
}

impl std::fmt::Display for CountRange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.least == self.most { self.most.fmt(out) } else { write!(out, "{} to {}", self.least, self.most) }
    }
}

impl EvictionResult {
    pub(super) fn of(workload: Arc<Workload>, lacks_template: bool, ready_before: usize) -> Self {
        let (ready_after, evicted, preempted, stranded, blocked, on_new_nodes) = Default::default();
        let (node, refusal, obstacles, doubt, hold, supplier) = Default::default();
        Self {
            workload,
            lacks_template,
            node,
            is_node_lost: false,
            ready_before,
            ready_after,
            fewest_ready: ready_before,
            evicted,
            preempted,
            stranded,
            is_one_of_the_stranded: false,
            refusal,
            outage: None,
            obstacles,
            doubt,
            blocked,
            hold,
            held_on: String::new(),
            holder: Holder::Budget,
            stalls_a_roll: false,
            on_new_nodes,
            supplier,
            pending: 0,
            has_rejections: false,
        }
    }

    /// Whether it is a Pod that no controller makes again.
    pub fn is_bare(&self) -> bool {
        self.workload.is_bare()
    }

    /// A Job's pod that Karpenter waits for ends by itself.
    pub fn surely_blocks(&self) -> bool {
        let ends = self.holder == Holder::DoNotDisrupt && matches!(self.workload.kind, Kind::Job | Kind::CronJob);
        self.blocked.is_sure() && self.doubt.is_none() && !ends
    }

    pub(super) fn untouched(&self) -> RunTotals {
        RunTotals { ready: self.ready_before, fewest_ready: self.ready_before, ..RunTotals::default() }
    }
}

/// Each run has totals for each of the eviction results that were known by its end.
pub(super) fn sum_up(mut eviction_results: Vec<EvictionResult>, runs: &[Vec<RunTotals>]) -> Vec<EvictionResult> {
    let stranded =
        |eviction_result: &EvictionResult, totals: &RunTotals| totals.unplaced.saturating_sub(eviction_result.pending);
    for (at, eviction_result) in eviction_results.iter_mut().enumerate() {
        let all_totals: Vec<RunTotals> =
            runs.iter().map(|run| run.get(at).copied().unwrap_or(eviction_result.untouched())).collect();
        let span = |of: &dyn Fn(&RunTotals) -> usize| CountRange {
            least: all_totals.iter().map(of).min().unwrap_or(0),
            most: all_totals.iter().map(of).max().unwrap_or(0),
        };
        eviction_result.stranded = span(&|totals| stranded(eviction_result, totals));
        eviction_result.ready_after = span(&|totals| totals.ready);
        eviction_result.fewest_ready = span(&|totals| totals.fewest_ready).least;
        eviction_result.evicted = span(&|totals| totals.evicted);
        eviction_result.preempted = span(&|totals| totals.preempted);
        eviction_result.blocked = span(&|totals| totals.blocked);
        eviction_result.on_new_nodes = span(&|totals| totals.on_new_nodes);
    }
    let is_at_risk = |eviction_result: &EvictionResult| {
        eviction_result.stranded.is_possible() && !eviction_result.stranded.is_sure() && eviction_result.doubt.is_none()
    };
    let strands_one = |run: &Vec<RunTotals>| {
        eviction_results
            .iter()
            .zip(run)
            .any(|(eviction_result, totals)| is_at_risk(eviction_result) && stranded(eviction_result, totals) > 0)
    };
    if runs.iter().all(strands_one) {
        for eviction_result in eviction_results.iter_mut() {
            eviction_result.is_one_of_the_stranded = is_at_risk(eviction_result);
        }
    }
    eviction_results.retain(|eviction_result| match eviction_result.workload.kind {
        // Its pods come and go with their nodes, which is no news.
        Kind::DaemonSet => eviction_result.stranded.is_possible(),
        _ => eviction_result.evicted.is_possible() || eviction_result.blocked.is_possible(),
    });
    eviction_results
}
