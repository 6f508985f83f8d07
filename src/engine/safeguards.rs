//! What keeps a denial from being wrong, whichever rule asks for it.

use jiff::SignedDuration;

use super::{Action, Judged};
use crate::cluster::Cluster;
use crate::model::finding::Counterpart;
use crate::model::{Finding, Kind, Object};

/// An object of the same release that is older than this may be about to change in the same upgrade.
const SETTLED: SignedDuration = SignedDuration::from_mins(5);

/// Copies of a template are left to their owner, and what is finished or going away is left alone.
pub fn is_judged(object: &Object) -> bool {
    let is_owned_pod = object.kind() == Kind::Pod && object.meta().owner().is_some();
    !is_owned_pod
        && !object.meta().is_terminating()
        && object.as_workload().is_none_or(|each| !each.is_derived() && !each.is_finished())
}

/// Whether a finding that would be denied on CREATE only warns.
pub fn is_spared(finding: &Finding, object: &Object, cluster: &Cluster) -> bool {
    let is_settled =
        |other: &Counterpart| other.created.is_some_and(|created| cluster.as_of.duration_since(created) > SETTLED);
    object.meta().owner().is_some()
        || finding
            .contradicts
            .iter()
            .chain(&finding.capacity)
            .any(|other| is_settled(other) && shares_release(object, other))
}

fn shares_release(object: &Object, other: &Counterpart) -> bool {
    !other.releases.is_empty() && object.meta().releases().iter().any(|release| other.releases.contains(release))
}

/// Leaves an UPDATE denied only for a fault that it introduces and that is its own.
pub fn limit_to_new_faults(
    findings: &mut [Judged],
    new: &Object,
    old: &Object,
    cluster: &Cluster,
    old_findings: impl FnOnce() -> Vec<Judged>,
) {
    let template = |object: &Object| object.as_workload().map(|workload| workload.spec.template.fingerprint());
    let may_deny = findings.iter().any(|judged| judged.unpatched == Action::Deny)
        && new
            .as_workload()
            .is_none_or(|workload| template(new) != template(old) && !cluster.revisions.retains(workload));
    let before = if may_deny { old_findings() } else { Vec::new() };
    for judged in findings {
        let is_own = judged.finding.contradicts.is_empty()
            && !judged.finding.capacity.iter().any(|other| shares_release(new, other));
        if !may_deny || !is_own || before.iter().any(|earlier| earlier.is_same_fault(judged)) {
            judged.unpatched = Action::Warn;
        }
        if judged.action != Action::Patch {
            judged.action = judged.unpatched;
        }
    }
}
