//! What is wrong with one pod.

use foregate_cluster::unhealthy::PodOrJob;
use foregate_model::Weight;
use foregate_model::kinds::container::status::ContainerStatus;
use foregate_model::values::remark::{Cause, Remark};

/// Of one container's, the first is the most telling.
///
/// `status/not-ready` has these names in its fingerprints, so they must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PodProblemKind {
    ImagePull,
    CannotStart,
    OutOfMemory,
    /// A liveness or startup probe has the container restarted.
    Killed,
    CrashLoop,
    Probe,
    /// It was killed for its memory a while ago, and runs again.
    WasOutOfMemory,
    Mount,
    Sandbox,
    Rejected,
    Claim,
    Unschedulable,
    Gate,
    NodeLost,
    /// It has been at its init containers, or its images, for a long time.
    Slow,
    /// It has not been ready for a long time, and nothing says why.
    Stuck,
}

#[derive(Clone)]
pub struct PodProblem<'a> {
    pub(crate) kind: PodProblemKind,
    pub pod: &'a PodOrJob,
    pub container: Option<&'a ContainerStatus>,
    /// In the cluster's words, where it has any.
    pub(crate) said: String,
    /// The message that `said` comes from, if it is a single one.
    pub(super) remark: Option<&'a Remark>,
    pub(crate) weight: Weight,
    /// How many pods have it. `pod` is the newest.
    pub pods: usize,
}

impl<'a> PodProblem<'a> {
    pub(super) fn new(kind: PodProblemKind, pod: &'a PodOrJob, said: &str) -> Self {
        Self { kind, pod, container: None, said: said.to_owned(), remark: None, weight: Weight::Fault, pods: 1 }
    }

    pub(super) fn quoting(kind: PodProblemKind, pod: &'a PodOrJob, remark: &'a Remark) -> Self {
        Self { remark: Some(remark), ..Self::new(kind, pod, &remark.to_string()) }
    }

    pub fn has(&self, cause: Cause) -> bool {
        self.remark.is_some_and(|remark| remark.has(cause))
    }

    /// Whether the cluster's message has this name of an object or a key.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.remark.is_some_and(|remark| remark.names(name))
    }

    /// For a pod without a node, what the scheduler's message alone suggests.
    pub(crate) fn cure_from_scheduler(&self) -> &'static str {
        if self.has(Cause::NoRoom) {
            "request less of what is insufficient, or see why no node is added, in Karpenter's NodeClaims or the autoscaler's log"
        } else if self.has(Cause::Untolerated) && self.has(Cause::Unselected) {
            "select nodes that exist, and tolerate their taints"
        } else if self.has(Cause::Untolerated) {
            "tolerate the taint of the nodes that the pod is meant for"
        } else if self.has(Cause::Unselected) {
            "correct nodeSelector or the node affinity, or add nodes with those labels"
        } else {
            "make room, or see why no node is added, in the Events of Karpenter's NodeClaims or the autoscaler's log"
        }
    }

    pub(crate) fn is_fault(&self) -> bool {
        self.weight == Weight::Fault && !matches!(self.kind, PodProblemKind::Slow | PodProblemKind::WasOutOfMemory)
    }

    pub(crate) fn container_name(&self) -> &'a str {
        self.container.map_or("", |container| &container.name)
    }
}
