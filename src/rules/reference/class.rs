//! A cluster-wide class that a pod names, without which the API server refuses the pod.

use crate::analysis::pods::Pods;
use crate::model::repair::Repair;
use crate::model::text::{list, nearest};
use crate::model::{Basis, Finding, Kind};
use crate::rules::{Context, refusal};

/// `existing` is the name of every class of the kind.
pub fn check(kind: Kind, field: &str, name: &str, existing: &[&str], pods: &Pods, context: &mut Context) {
    if existing.contains(&name) || refusal::is_past(pods) || !context.knows(kind) {
        return;
    }
    let (field, meant) = (pods.workload.field("spec").key(field), nearest(name, existing.iter().copied()));
    let fix = meant
        .map_or_else(|| format!("create the {kind}, or remove the field"), |meant| format!("did you mean {meant}?"));
    let finding = Finding::waits(field.clone(), format!("will get no pods: there is no {kind} {name}"))
        .all_evidence((!existing.is_empty()).then(|| format!("the cluster has {}", list(existing))))
        .fix(fix)
        .repair(meant.map(|meant| Repair::suggest(field, meant)))
        .rests_on([Basis::named(kind, "", name)]);
    context.report(finding.stops_pods().doubted(refusal::idleness(pods)));
}
