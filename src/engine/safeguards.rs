//! What keeps a denial from being wrong, whichever rule asks for it.

use crate::analysis::placement::requests::unsure_amounts;
use crate::analysis::placement::scheduling::has_daemon_node;
use crate::cluster::Cluster;
use crate::model::repair::Patch;
use jiff::SignedDuration;

use crate::analysis::mutators::may_change;
use crate::analysis::settings::Settings;
use crate::cluster::View;
use crate::model::finding::Counterpart;
use crate::model::workload::Workload;
use crate::model::{Aspect, Doubt, Effect, Finding, Kind, Object, Verdict};

/// An object of the same release that is older than this may be about to change in the same upgrade.
const SETTLED: SignedDuration = SignedDuration::from_mins(5);

/// Copies of a template are left to their owner, and what is finished or going away is left alone.
pub fn is_judged(object: &Object) -> bool {
    let is_owned_pod = object.kind() == Kind::Pod && object.meta().owner().is_some();
    !is_owned_pod
        && !object.meta().is_terminating()
        && object.as_workload().is_none_or(|each| !each.is_derived() && !each.is_finished())
}

/// An audit also tells what has become of an operator's pods, and of a Job or a Pod that has failed.
pub fn is_observed(object: &Object) -> bool {
    let is_spent = |each: &Workload| each.kind == Kind::Pod && each.is_finished() && each.metadata.owner().is_some();
    !object.meta().is_terminating() && !object.as_workload().is_some_and(is_spent)
}

/// Whether a finding that would be denied on CREATE only warns.
pub fn is_spared(finding: &Finding, object: &Object, view: View) -> bool {
    let is_settled =
        |other: &Counterpart| other.created.is_some_and(|created| view.as_of().duration_since(created) > SETTLED);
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

/// Whether a fault lies in the object alone, and in nothing that its release is changing beside it.
pub fn is_own(finding: &Finding, object: &Object) -> bool {
    finding.contradicts.is_empty() && !finding.capacity.iter().any(|other| shares_release(object, other))
}

/// Whether an UPDATE leaves the pods as they are, or as they once were.
pub fn keeps_or_restores_template(new: &Object, old: &Object, view: View) -> bool {
    new.as_workload().zip(old.as_workload()).is_some_and(|(new, old)| {
        new.spec.template.fingerprint() == old.spec.template.fingerprint() || view.retains(new)
    })
}

/// Adds the doubts that hold for any finding about pods. `None` if the finding is then not worth telling.
pub fn doubt_pods(
    finding: Finding,
    object: &Object,
    is_in_a_file: bool,
    view: View,
    settings: &Settings,
) -> Option<Finding> {
    if finding.effect == Effect::Refused {
        return Some(finding.doubted(Doubt::Elsewhere));
    }
    if matches!(finding.effect, Effect::Observed | Effect::Foreseen) {
        return Some(finding);
    }
    let peers = finding.peers.iter().filter_map(|id| view.workload(id.kind, &id.namespace, &id.name).found());
    let workloads: Vec<&Workload> = object.as_workload().into_iter().chain(peers).collect();
    let concerned = if object.as_workload().is_some() { 1 } else { workloads.len() };
    let all_dormant =
        workloads.iter().take(concerned).map(|each| dormancy(each, finding.effect, view)).collect::<Option<Vec<_>>>();
    if let Some(why) = all_dormant.and_then(|mut whys| whys.pop()) {
        // Room comes and goes, so its lack says nothing about pods that are wanted at another time.
        let is_passing = finding.effect == Effect::Unschedulable && finding.verdict == Verdict::Waits;
        let why = if object.as_workload().is_some() { why } else { "its workloads make no pods just now" };
        return (!is_passing).then(|| finding.doubt(Doubt::Dormant, Some(why.to_owned())));
    }
    if finding.doubts.iter().any(|doubt| doubt.lowers_verdict()) {
        return Some(finding);
    }
    let change = finding.depends_on.iter().find_map(|&aspect| {
        let doubt = if aspect == Aspect::Ports { Doubt::Sidecar } else { Doubt::Mutated };
        let why = workloads.iter().find_map(|each| {
            let defaults = (aspect == Aspect::Size).then(|| unsure_amounts(each, view)).flatten();
            defaults.or_else(|| may_change(each, is_in_a_file, aspect, view, settings))
        });
        Some((doubt, why?))
    });
    Some(change.into_iter().fold(finding, |finding, (doubt, why)| finding.doubt(doubt, Some(why))))
}

/// Why a workload makes no pod that could suffer this effect just now.
fn dormancy(workload: &Workload, effect: Effect, view: View) -> Option<&'static str> {
    // A gate holds back the scheduler, but not the API server.
    let is_refusal = matches!(effect, Effect::OverQuota | Effect::PodsRefused);
    Some(match workload {
        _ if workload.spec.paused => "it is paused, so this template makes no pods yet",
        _ if workload.is_managed_elsewhere() => {
            "its managedBy hands it to another controller, which may make no pods here"
        }
        _ if workload.kind == Kind::DaemonSet
            && effect != Effect::Unschedulable
            && !has_daemon_node(workload, view) =>
        {
            "it matches no node, so it makes no pods yet"
        }
        _ if is_refusal => (workload.replicas() == 0).then_some("it wants no pods now, so nothing is refused yet")?,
        _ if workload.spec.suspend => "it is suspended, so nothing is stuck yet",
        _ if workload.replicas() == 0 => "it has no replicas, so nothing is stuck yet",
        _ if workload.pod().scheduling_gates.is_empty() => return None,
        _ => "its pods are gated, and whoever lifts the gate may change them",
    })
}

/// Whether the API server would send an object to the webhook. A toleration is added to its pods, which are sent.
pub fn reaches_webhook(object: &Object, patch: Option<Patch>, cluster: &Cluster) -> bool {
    (object.kind().is_admitted() || patch.is_some_and(Patch::is_toleration))
        && !cluster.is_kept_from_foregate(object.meta())
}
