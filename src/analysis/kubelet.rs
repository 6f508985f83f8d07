//! How far the behaviour of kubelets and runtimes is known.

use super::pods::Pods;
use crate::cluster::View;
use crate::model::version::{NEWEST_KNOWN, minor};
use crate::model::{Aspect, Doubt, Finding, Verdict};

/// Completes a finding that rests on one aspect of the pod, and on how kubelets are known to behave.
pub fn by_kubelet(finding: Finding, aspect: Aspect, view: View) -> Finding {
    if finding.verdict != Verdict::Fails {
        return finding;
    }
    let is_newer = view.version().and_then(minor).is_some_and(|version| version > NEWEST_KNOWN);
    let why = is_newer.then(|| format!("this is known only up to Kubernetes 1.{NEWEST_KNOWN}"));
    finding.depends_on(aspect).doubt(Doubt::Unproven, why)
}

/// The same for what runc does. A sandbox such as gVisor or Kata sets up its mounts in its own way.
pub fn by_runtime(finding: Finding, pods: &Pods, view: View) -> Finding {
    let class = &pods.spec.runtime_class_name;
    let why = (!class.is_empty()).then(|| format!("the runtime of RuntimeClass {class} may behave otherwise"));
    by_kubelet(finding.doubt(Doubt::Unproven, why), Aspect::Containers, view)
}
