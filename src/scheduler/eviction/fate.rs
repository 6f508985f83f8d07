//! What an eviction does to one workload, over all the ways in which it can go.

use std::sync::Arc;

use crate::model::workload::Workload;

/// The least and the most pods, over the scheduler's choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub least: usize,
    pub most: usize,
}

/// What one play does to one workload's pods.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub ready: usize,
    pub fewest_ready: usize,
    pub evicted: usize,
    pub preempted: usize,
    pub unplaced: usize,
    pub blocked: usize,
    pub on_new_nodes: usize,
}

pub struct Fate {
    pub workload: Arc<Workload>,
    /// Only its pods can be seen, which do not show where they may run.
    pub lacks_template: bool,
    /// One that it has to leave.
    pub node: String,
    pub is_node_lost: bool,
    pub ready_before: usize,
    pub ready_after: Span,
    pub fewest_ready: usize,
    /// With those that are preempted, or lost with their node.
    pub evicted: Span,
    pub preempted: Span,
    /// Replacements that will not run.
    pub stranded: Span,
    /// Though it may be spared, in every play it or a workload like it is stranded.
    pub is_one_of_the_stranded: bool,
    pub refusal: Option<String>,
    /// What keeps its replacements off each set of nodes, nearest first.
    pub obstacles: Vec<String>,
    /// Why there may be capacity that cannot be seen.
    pub doubt: Option<String>,
    /// Pods that the eviction API will not let go, and why.
    pub blocked: Span,
    pub budget: String,
    pub on_new_nodes: Span,
    /// Who adds them.
    pub supplier: String,
    /// Those that had no node to begin with.
    pub(super) pending: usize,
    /// Whether `obstacles` tells of nodes.
    pub(super) has_misses: bool,
}

impl Span {
    pub fn is_sure(self) -> bool {
        self.least > 0
    }

    pub fn is_possible(self) -> bool {
        self.most > 0
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.least == self.most { self.most.fmt(out) } else { write!(out, "{} to {}", self.least, self.most) }
    }
}

impl Fate {
    pub(super) fn of(workload: Arc<Workload>, lacks_template: bool, ready_before: usize) -> Self {
        let (ready_after, evicted, preempted, stranded, blocked, on_new_nodes) = Default::default();
        let (node, refusal, obstacles, doubt, budget, supplier) = Default::default();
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
            obstacles,
            doubt,
            blocked,
            budget,
            on_new_nodes,
            supplier,
            pending: 0,
            has_misses: false,
        }
    }

    /// Whether it is a Pod that no controller makes again.
    pub fn is_bare(&self) -> bool {
        self.workload.is_bare()
    }

    pub(super) fn untouched(&self) -> Tally {
        Tally { ready: self.ready_before, fewest_ready: self.ready_before, ..Tally::default() }
    }
}

/// Each play has a tally for each of the fates that were known by its end.
pub(super) fn sum_up(mut fates: Vec<Fate>, plays: &[Vec<Tally>]) -> Vec<Fate> {
    let stranded = |fate: &Fate, tally: &Tally| tally.unplaced.saturating_sub(fate.pending);
    for (at, fate) in fates.iter_mut().enumerate() {
        let tallies: Vec<Tally> = plays.iter().map(|play| play.get(at).copied().unwrap_or(fate.untouched())).collect();
        let span = |of: &dyn Fn(&Tally) -> usize| Span {
            least: tallies.iter().map(of).min().unwrap_or(0),
            most: tallies.iter().map(of).max().unwrap_or(0),
        };
        fate.stranded = span(&|tally| stranded(fate, tally));
        fate.ready_after = span(&|tally| tally.ready);
        fate.fewest_ready = span(&|tally| tally.fewest_ready).least;
        fate.evicted = span(&|tally| tally.evicted);
        fate.preempted = span(&|tally| tally.preempted);
        fate.blocked = span(&|tally| tally.blocked);
        fate.on_new_nodes = span(&|tally| tally.on_new_nodes);
    }
    let is_at_risk = |fate: &Fate| fate.stranded.is_possible() && !fate.stranded.is_sure() && fate.doubt.is_none();
    let strands_one =
        |play: &Vec<Tally>| fates.iter().zip(play).any(|(fate, tally)| is_at_risk(fate) && stranded(fate, tally) > 0);
    if plays.iter().all(strands_one) {
        fates.iter_mut().for_each(|fate| fate.is_one_of_the_stranded = is_at_risk(fate));
    }
    fates.retain(|fate| fate.evicted.is_possible() || fate.blocked.is_possible());
    fates
}
