//! The scheduler's answer for a workload.

use super::toleration_patch::TolerationPatch;
use crate::analysis::settings::Settings;
use crate::cluster::Cluster;
use crate::model::Kind;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::placement::{Stuck, place};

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
    pub fn of(pod: &Candidate, cluster: &Cluster, settings: &Settings) -> Self {
        if !pod.has_default_scheduler() || !pod.spec.node_name.is_empty() || !cluster.knows(Kind::Node) {
            return Self::default();
        }
        let Some(stuck) = place(pod, cluster) else { return Self::default() };
        let uses_fargate =
            cluster.fargate_profiles().next().is_some() || cluster.pods.hosts().any(|(_, host)| host.is_fargate);
        let Some(patch) = TolerationPatch::find(pod, &stuck, settings) else {
            return Self { patch: None, stuck: Some(stuck), uses_fargate };
        };
        let mut patched = pod.clone();
        patched.tolerations.extend_from_slice(&patch.tolerations);
        Self { stuck: place(&patched, cluster), patch: Some(patch), uses_fargate }
    }

    /// Whether Fargate is the cluster's only capacity, and does not take the pod.
    pub fn has_only_fargate(&self) -> bool {
        self.uses_fargate && self.stuck.as_ref().is_some_and(|stuck| stuck.misses.is_empty())
    }
}
