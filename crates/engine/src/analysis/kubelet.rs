//! How far the behaviour of kubelets and runtimes is known.

use foregate_cluster::View;
use foregate_model::findings::platform::Basis;
use foregate_model::values::version::{NEWEST_KNOWN, minor};
use foregate_model::{Aspect, Doubt, Finding, Verdict};

/// Completes a finding that rests on one aspect of the pod, and on how kubelets are known to behave.
pub(crate) fn by_kubelet(finding: Finding, aspect: Aspect, view: View) -> Finding {
    if finding.verdict != Verdict::Fails {
        return finding;
    }
    let is_newer = view.version().and_then(minor).is_some_and(|version| version > NEWEST_KNOWN);
    let why = if is_newer { Some(format!("this is known only up to Kubernetes 1.{NEWEST_KNOWN}")) } else { None };
    finding.established_on(Basis::Kubelet).depends_on(aspect).doubt(Doubt::Unproven, why)
}

/// The same for what runc does.
pub(crate) fn by_runtime(finding: Finding, view: View) -> Finding {
    by_kubelet(finding.established_on(Basis::Runc), Aspect::Containers, view)
}
