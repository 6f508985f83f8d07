//! The scheduler's answer for a workload.

use super::scheduling::place;
use super::toleration_patch::TolerationPatch;
use crate::analysis::settings::Settings;
use crate::cluster::View;
use crate::model::platform::Basis;
use crate::model::{Doubt, Effect, Finding};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::placement::Stuck;

#[derive(Default)]
pub struct Outlook {
    /// The tolerations that our own webhook would add.
    pub patch: Option<TolerationPatch>,
    /// What is still wrong once it has.
    pub stuck: Option<Stuck>,
    /// Whether any pod can go to Fargate.
    pub uses_fargate: bool,
}

impl Outlook {
    pub fn of(pod: &Candidate, view: View, settings: &Settings) -> Self {
        if !pod.has_default_scheduler() || !pod.workload.node_name().is_empty() {
            return Self::default();
        }
        let Some(stuck) = place(pod, view) else { return Self::default() };
        let uses_fargate = view.fargate_profiles().next().is_some() || view.has_fargate_nodes();
        let Some(patch) = TolerationPatch::find(pod, &stuck, settings) else {
            return Self { patch: None, stuck: Some(stuck), uses_fargate };
        };
        let mut patched = pod.clone();
        patched.tolerations.extend_from_slice(&patch.tolerations);
        Self { stuck: place(&patched, view), patch: Some(patch), uses_fargate }
    }

    /// Marks a finding as the scheduler's, and lowers it where capacity may be hidden.
    pub fn qualified(&self, mut finding: Finding) -> Finding {
        let stuck = self.stuck.as_ref();
        finding.stops_pods = stuck.is_none_or(|stuck| stuck.placed == 0);
        finding
            .effect(Effect::Unschedulable)
            .established_on(Basis::Scheduler)
            .doubt(Doubt::Unseen, stuck.and_then(|stuck| stuck.doubt.clone()))
    }

    /// Whether Fargate is the cluster's only capacity, and does not take the pod.
    pub fn has_only_fargate(&self) -> bool {
        self.uses_fargate && self.stuck.as_ref().is_some_and(|stuck| stuck.misses.is_empty())
    }
}
