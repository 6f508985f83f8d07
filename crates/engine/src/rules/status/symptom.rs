//! The parts that all findings about what has happened have in common.

use foregate_model::kinds::container::Container;
use foregate_model::values::text::count;
use foregate_model::{Effect, FieldPath, Finding, Kind};

use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblem;

pub fn seen(field: FieldPath, outcome: impl Into<String>) -> Finding {
    Finding::fails(field, outcome).effect(Effect::Observed)
}

/// A container that a webhook has added is not in the template.
pub fn container_of<'a>(health: &Health<'a>, problem: &PodProblem) -> Option<(FieldPath, &'a Container)> {
    let (at, container) =
        health.workload.pod().all_containers().find(|(_, each)| each.name == problem.container_name())?;
    Some((health.workload.container_field(at, ""), container))
}

pub fn of_pods(health: &Health, problem: &PodProblem, outcome: String) -> Finding {
    let field = match container_of(health, problem) {
        Some((field, _)) => field,
        None => health.workload.field("spec"),
    };
    let pod = problem.pod;
    let ready = format!("{} of {} ready", health.ready, health.wanted);
    let place = if pod.node.is_empty() { String::new() } else { format!(" on node {}", pod.node) };
    let example = match (health.workload.kind, problem.pods) {
        (Kind::Pod, _) => None,
        (Kind::Job | Kind::CronJob, _) => Some(format!("in pod {}{place}", pod.id.name)),
        (_, 1) => Some(format!("in pod {}{place}; {ready}", pod.id.name)),
        (_, pods) => Some(format!("in {}, such as {}{place}; {ready}", count(pods, "pod"), pod.id.name)),
    };
    let mut finding = seen(field, outcome).key(problem.container_name()).weight(problem.weight).all_evidence(example);
    finding.stops_pods = health.ready == 0;
    finding
}

/// The command that shows what a container has printed.
pub fn logs(problem: &PodProblem, flags: &str) -> String {
    let id = &problem.pod.id;
    format!("`kubectl logs -n {} {} -c {}{flags}`", id.namespace, id.name, problem.container_name())
}
