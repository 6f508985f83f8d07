//! Judges a finding again, on the Pods that dry runs have given back.

use std::panic::{AssertUnwindSafe, catch_unwind};

use foregate_cluster::dry_runs::PodDryRun;
use foregate_cluster::{Cluster, View};
use foregate_model::{Doubt, Finding, Object, ObjectRef};

use crate::analysis::settings::Settings;
use crate::rules::{Context, Subject};
use crate::{Check, safeguards};

/// The finding as it stands once the mutators have done their work, or `None` if they have cured it.
pub(crate) fn settle(
    finding: Finding,
    check: &Check,
    object: &Object,
    view: View,
    settings: &Settings,
) -> Option<Finding> {
    if finding.depends_on.is_empty() || !view.has_dry_runs() {
        return Some(finding);
    }
    let Some((cluster, mutated)) = with_mutated_pods(object, &finding.peers, view) else { return Some(finding) };
    let view = view.of(&cluster);
    let mut context = Context::new(view, None, settings, false);
    let subject = Subject::new(&mutated, view, settings, None);
    if catch_unwind(AssertUnwindSafe(|| check.on.check(&subject, &mut context))).is_err() {
        return Some(finding.doubt(Doubt::Mutated, Some("the Pod of a dry run could not be judged".to_owned())));
    }
    let (found, _) = context.take();
    let after = found.into_iter().find(|each| each.key == finding.key)?;
    // A mutator may have gated the Pod, and whoever lifts the gate may change it again.
    let after = safeguards::doubt_pods(after, &mutated, view, settings)?;
    let is_as_sure = after.verdict <= finding.verdict
        && after.effect == finding.effect
        && after.doubts.iter().all(|doubt| finding.doubts.contains(doubt));
    if !is_as_sure {
        let why = "in a dry run the mutators changed the Pod, so that the fault is no longer certain";
        return Some(finding.doubt(Doubt::Mutated, Some(why.to_owned())));
    }
    Some(finding.evidence("in a dry run, the Pod still had this fault after the mutators"))
}

/// The cluster and the object, with each template replaced by its Pod. `None` if none of these workloads has one.
fn with_mutated_pods(object: &Object, peers: &[ObjectRef], view: View) -> Option<(Cluster, Object)> {
    let mut cluster = view.for_scheduler().0.clone();
    let mut mutated = object.clone();
    let mut has_pod = false;
    let own = object.id();
    for id in peers.iter().chain([&own]) {
        let Some(PodDryRun::Created(workload)) = view.dry_run_of(id) else { continue };
        has_pod = true;
        let workload = Object::Workload(workload.clone());
        if cluster.stored(id.kind, &id.namespace, &id.name).is_some() {
            cluster.insert(workload.clone());
        }
        if *id == own {
            mutated = workload;
        }
    }
    if has_pod { Some((cluster, mutated)) } else { None }
}
