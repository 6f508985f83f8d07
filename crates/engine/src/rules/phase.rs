//! What a check looks at. Each command runs the checks of some phases.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The spec of an object, wherever it comes from.
    Spec,
    /// An object as a checked file has it.
    File,
    /// A fault in a repository's own files.
    Source,
    /// The update, scaling or deletion of an object that carries traffic.
    Change,
    /// The status of an object that exists.
    Status,
    /// An object on which `wait` has given up.
    Wait,
    /// The pods that `whatif` takes off their nodes.
    Eviction,
    /// The cluster before a new version of Kubernetes.
    Upgrade,
}

impl Phase {
    /// Whether its findings are about what somebody writes, and not about what is or may come to be.
    pub(crate) fn is_about_a_write(self) -> bool {
        self.is_run_by_webhooks() || matches!(self, Self::File | Self::Source)
    }

    pub(crate) fn is_run_by_webhooks(self) -> bool {
        matches!(self, Self::Spec | Self::Change)
    }
}
