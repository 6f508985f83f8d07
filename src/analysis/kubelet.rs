//! How far the behaviour of kubelets and runtimes is known.

use crate::cluster::View;
use crate::model::platform::Basis;
use crate::model::version::{NEWEST_KNOWN, minor};
use crate::model::{Aspect, Doubt, Finding, Verdict};

/// Completes a finding that rests on one aspect of the pod, and on how kubelets are known to behave.
pub fn by_kubelet(finding: Finding, aspect: Aspect, view: View) -> Finding {
    if finding.verdict != Verdict::Fails {
        return finding;
    }
    let is_newer = view.version().and_then(minor).is_some_and(|version| version > NEWEST_KNOWN);
    let why = is_newer.then(|| format!("this is known only up to Kubernetes 1.{NEWEST_KNOWN}"));
    finding.established_on(Basis::Kubelet).depends_on(aspect).doubt(Doubt::Unproven, why)
}

/// The same for what runc does.
pub fn by_runtime(finding: Finding, view: View) -> Finding {
    by_kubelet(finding.established_on(Basis::Runc), Aspect::Containers, view)
}
