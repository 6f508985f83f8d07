//! The scheduler's answer for a workload.

use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::PendingPod;
use foregate_cluster::scheduler::placement::FitError;
use foregate_model::findings::platform::Basis;
use foregate_model::{Doubt, Effect, Finding};

use super::scheduling::place;
use super::toleration_patch::TolerationPatch;
use crate::analysis::settings::Settings;

#[derive(Default)]
pub struct SchedulingResult {
    /// The tolerations that our own webhook would add.
    pub patch: Option<TolerationPatch>,
    /// What is still wrong once it has.
    pub(crate) fit_error: Option<FitError>,
    /// Whether any pod can go to Fargate.
    pub(crate) uses_fargate: bool,
}

impl SchedulingResult {
    pub fn of(pod: &PendingPod, view: View, settings: &Settings) -> Self {
        if !pod.has_default_scheduler() || !pod.workload.node_name().is_empty() {
            return Self::default();
        }
        let Some(fit_error) = place(pod, view) else { return Self::default() };
        let uses_fargate = view.fargate_profiles().next().is_some() || view.has_fargate_nodes();
        let Some(patch) = TolerationPatch::find(pod, &fit_error, settings) else {
            return Self { patch: None, fit_error: Some(fit_error), uses_fargate };
        };
        let mut patched = pod.clone();
        patched.tolerations.extend_from_slice(&patch.tolerations);
        Self { fit_error: place(&patched, view), patch: Some(patch), uses_fargate }
    }

    /// Marks a finding as the scheduler's, and lowers it where capacity may be hidden.
    pub(crate) fn qualified(&self, mut finding: Finding) -> Finding {
        let fit_error = self.fit_error.as_ref();
        finding.stops_pods = fit_error.is_none_or(|fit_error| fit_error.placed == 0);
        finding
            .effect(Effect::Unschedulable)
            .established_on(Basis::Scheduler)
            .doubt(Doubt::Unseen, fit_error.and_then(|fit_error| fit_error.doubt.clone()))
    }

    /// Whether Fargate is the cluster's only capacity, and does not take the pod.
    pub(crate) fn has_only_fargate(&self) -> bool {
        self.uses_fargate && self.fit_error.as_ref().is_some_and(|fit_error| fit_error.rejections.is_empty())
    }
}
