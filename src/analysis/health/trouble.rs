//! What is wrong with one pod.

use crate::cluster::ailing::Instance;
use crate::model::Weight;
use crate::model::container::status::ContainerStatus;
use crate::model::remark::{Cause, Remark};

/// Of one container's, the first is the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ailment {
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
pub struct Trouble<'a> {
    pub ailment: Ailment,
    pub pod: &'a Instance,
    pub container: Option<&'a ContainerStatus>,
    /// In the cluster's words, where it has any.
    pub said: String,
    /// The message that `said` comes from, if it is a single one.
    pub(super) remark: Option<&'a Remark>,
    pub weight: Weight,
    /// How many pods have it. `pod` is the newest.
    pub pods: usize,
}

impl<'a> Trouble<'a> {
    pub(super) fn new(ailment: Ailment, pod: &'a Instance, said: &str) -> Self {
        Self { ailment, pod, container: None, said: said.to_owned(), remark: None, weight: Weight::Fault, pods: 1 }
    }

    pub(super) fn quoting(ailment: Ailment, pod: &'a Instance, remark: &'a Remark) -> Self {
        Self { remark: Some(remark), ..Self::new(ailment, pod, &remark.to_string()) }
    }

    pub fn has(&self, cause: Cause) -> bool {
        self.remark.is_some_and(|remark| remark.has(cause))
    }

    pub fn is_fault(&self) -> bool {
        self.weight == Weight::Fault && !matches!(self.ailment, Ailment::Slow | Ailment::WasOutOfMemory)
    }

    pub fn container_name(&self) -> &'a str {
        self.container.map_or("", |container| &container.name)
    }
}
