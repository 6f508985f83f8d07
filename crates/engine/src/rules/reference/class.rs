//! A cluster-wide class that a pod names, without which the API server refuses the pod.

use foregate_cluster::view::Reader;
use foregate_model::findings::repair::Repair;
use foregate_model::values::text::{list, nearest};
use foregate_model::{Effect, Finding};

use crate::analysis::pods::Pods;
use crate::rules::Context;

pub fn check<T>(classes: Reader<T>, field: &str, name: &str, pods: &Pods, context: &mut Context) {
    if name.is_empty() || pods.is_past() || !classes.named(name).is_absent() {
        return;
    }
    let kind = classes.kind;
    let existing: Vec<&str> = classes.hints().metadata().all().map(|class| class.name.as_str()).collect();
    let field = pods.workload.field("spec").key(field);
    let meant = nearest(name, existing.iter().copied());
    let fix = match meant {
        Some(meant) => format!("did you mean {meant}?"),
        None => format!("create the {kind}, or remove the field"),
    };
    let finding = Finding::waits(field.clone(), "will get no pods")
        .because(format!("there is no {kind} {name}"))
        .all_evidence((!existing.is_empty()).then(|| format!("the cluster has {}", list(&existing))))
        .fix(fix)
        .repair(meant.map(|meant| Repair::suggest(field, meant)));
    context.report(finding.effect(Effect::PodsRefused).stops_pods());
}
