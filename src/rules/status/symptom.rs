//! The parts that all findings about what has happened have in common.

use crate::analysis::health::Health;
use crate::analysis::health::trouble::Trouble;
use crate::model::container::Container;
use crate::model::text::count;
use crate::model::{Effect, FieldPath, Finding, Kind};

pub fn seen(field: FieldPath, outcome: impl Into<String>) -> Finding {
    Finding::fails(field, outcome).effect(Effect::Observed)
}

/// A container that a webhook has added is not in the template.
pub fn container_of<'a>(health: &Health<'a>, trouble: &Trouble) -> Option<(FieldPath, &'a Container)> {
    let (at, container) =
        health.workload.pod().all_containers().find(|(_, each)| each.name == trouble.container_name())?;
    Some((health.workload.container_field(at, ""), container))
}

pub fn of_pods(health: &Health, trouble: &Trouble, outcome: String) -> Finding {
    let field = container_of(health, trouble).map_or_else(|| health.workload.field("spec"), |(field, _)| field);
    let (pod, ready) = (trouble.pod, format!("{} of {} ready", health.ready, health.wanted));
    let place = if pod.node.is_empty() { String::new() } else { format!(" on node {}", pod.node) };
    let example = match (health.workload.kind, trouble.pods) {
        (Kind::Pod, _) => None,
        (Kind::Job | Kind::CronJob, _) => Some(format!("in pod {}{place}", pod.id.name)),
        (_, 1) => Some(format!("in pod {}{place}; {ready}", pod.id.name)),
        (_, pods) => Some(format!("in {}, such as {}{place}; {ready}", count(pods, "pod"), pod.id.name)),
    };
    let mut finding = seen(field, outcome).key(trouble.container_name()).weight(trouble.weight).all_evidence(example);
    finding.stops_pods = health.ready == 0;
    finding
}

/// The command that shows what a container has printed.
pub fn logs(trouble: &Trouble, flags: &str) -> String {
    let id = &trouble.pod.id;
    format!("`kubectl logs -n {} {} -c {}{flags}`", id.namespace, id.name, trouble.container_name())
}
