//! What becomes of a pod whose command, probe or hook cannot succeed.

use foregate_model::kinds::container::Container;
use foregate_model::kinds::workload::Workload;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// It runs, and says no.
    Fails,
    /// It cannot be run at all. The kubelet discards the result of such a probe.
    Errs,
}

pub struct Symptom {
    /// Worded to follow the workload's name.
    pub text: &'static str,
    pub(crate) stops_pods: bool,
}

/// `role` is the field of a probe or a hook, and is empty for the container's own command.
pub fn of(role: &str, failure: Failure, container: &Container, workload: &Workload) -> Symptom {
    let errs = failure == Failure::Errs;
    let runs_to_its_end = workload.runs_to_its_end();
    let (text, stops_pods) = match role {
        "" if errs => ("will never start", true),
        "" => ("will crash at once", true),
        "readinessProbe" => ("will never become ready", !runs_to_its_end),
        // Only a sidecar's start holds up other containers.
        "startupProbe" if errs && runs_to_its_end && !container.is_sidecar() => ("will never count as started", false),
        "startupProbe" => ("will never finish starting", true),
        "livenessProbe" if errs => ("will never be checked for liveness", false),
        "lifecycle.preStop" => ("will stop without its hook", false),
        _ => ("will be restarted again and again", true),
    };
    Symptom { text, stops_pods }
}
