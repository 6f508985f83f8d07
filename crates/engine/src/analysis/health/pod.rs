//! What holds up a whole pod: its node, its volumes, its sandbox or its gates.

use foregate_cluster::View;
use foregate_cluster::unhealthy::PodOrJob;
use foregate_model::kinds::container::status::ContainerStatus;
use foregate_model::kinds::event::{OF_CLAIMS, OF_MOUNTS, OF_SANDBOXES};
use foregate_model::kinds::meta::Condition;
use foregate_model::kinds::node::describe_not_ready;
use foregate_model::kinds::storage::PersistentVolumeClaim;
use foregate_model::values::text::{count, span};
use foregate_model::{Kind, ObjectRef, Weight};

use super::problem::{PodProblem, PodProblemKind};
use super::warnings::RecentWarnings;
use super::{LONG, PATIENCE, Situation};

pub fn problem_of<'a>(pod: &'a PodOrJob, situation: Situation<'a>) -> Option<PodProblem<'a>> {
    if pod.node.is_empty() {
        return unscheduled(pod, situation);
    } else if holds(pod, "Ready").is_some() {
        return None;
    }
    let lost = situation.view.node(&pod.node).found().and_then(|node| node.not_ready());
    let lost = lost.map(|ready| PodProblem::new(PodProblemKind::NodeLost, pod, &describe_not_ready(ready)));
    lost.or_else(|| unprepared(pod, situation)).or_else(|| gated(pod, situation)).or_else(|| late(pod, situation))
}

fn holds<'a>(pod: &'a PodOrJob, name: &str) -> Option<&'a Condition> {
    pod.status.conditions.iter().find(|each| each.is(name, "True"))
}

fn unscheduled<'a>(pod: &'a PodOrJob, situation: Situation<'a>) -> Option<PodProblem<'a>> {
    let view = situation.view;
    let clock = situation.view.clock();
    let refusal = pod.status.conditions.iter().find(|each| each.is("PodScheduled", "False"));
    if refusal.is_some_and(|each| each.reason == "SchedulingGated") {
        return None;
    }
    let mut claims = pod.claims.iter().filter_map(|name| view.claims().get(&pod.id.namespace, name).found());
    let unbound = |claim: &PersistentVolumeClaim| {
        Some(format!("{} {}", ObjectRef::of(Kind::PersistentVolumeClaim, &claim.metadata), why_unbound(claim, view)?))
    };
    if let Some(said) = claims.find_map(unbound) {
        return Some(PodProblem::new(PodProblemKind::Claim, pod, &said));
    }
    // Fargate's scheduler sets no condition.
    let event =
        || RecentWarnings::with_reason(&pod.id, pod.created, view, &["FailedScheduling"]).map(|each| each.remark);
    let remark = refusal.map(|each| &each.message).filter(|message| !message.is_empty()).or_else(event);
    let is_late = clock.since(pod.created) >= PATIENCE;
    let weight = if is_late { Weight::Fault } else { Weight::Illustrates };
    match remark {
        Some(remark) => Some(PodProblem { weight, ..PodProblem::quoting(PodProblemKind::Unschedulable, pod, remark) }),
        None if is_late => Some(PodProblem::new(PodProblemKind::Unschedulable, pod, "no scheduler has said why")),
        None => None,
    }
}

/// What shows that a claim is not merely waiting for its volume.
pub fn why_unbound(claim: &PersistentVolumeClaim, view: View) -> Option<String> {
    let id = ObjectRef::of(Kind::PersistentVolumeClaim, &claim.metadata);
    match claim.status.phase.as_str() {
        "Bound" => None,
        "Lost" => Some("has lost its volume".to_owned()),
        _ => RecentWarnings::with_reason(&id, claim.metadata.creation_timestamp, view, OF_CLAIMS)
            .filter(|each| each.persists(view.clock()))
            .map(|each| format!("gets no volume: {}", each.remark)),
    }
}

fn unprepared<'a>(pod: &'a PodOrJob, Situation { view, .. }: Situation<'a>) -> Option<PodProblem<'a>> {
    if holds(pod, "PodReadyToStartContainers").is_some() || pod.containers().any(|each| each.state.running.is_some()) {
        return None;
    }
    // A sandbox is made only once the volumes are mounted.
    [(PodProblemKind::Sandbox, OF_SANDBOXES), (PodProblemKind::Mount, OF_MOUNTS)].into_iter().find_map(
        |(problem_kind, reasons)| {
            let warnings = RecentWarnings::with_reason(&pod.id, pod.created, view, reasons)?;
            let weight = if warnings.persists(view.clock()) { Weight::Fault } else { Weight::Illustrates };
            Some(PodProblem { weight, ..PodProblem::quoting(problem_kind, pod, warnings.remark) })
        },
    )
}

fn gated<'a>(pod: &'a PodOrJob, situation: Situation<'a>) -> Option<PodProblem<'a>> {
    let since = holds(pod, "ContainersReady")?.last_transition_time;
    let name = &pod.gates.iter().find(|gate| holds(pod, &gate.condition_type).is_none())?.condition_type;
    let said = match pod.status.conditions.iter().find(|each| each.name == *name) {
        Some(condition) => format!("{name} is shut: {}", condition.words()),
        None => format!("{name} has never been set"),
    };
    let weight = if situation.view.clock().since(since) >= PATIENCE { Weight::Fault } else { Weight::Confirms };
    Some(PodProblem { weight, ..PodProblem::new(PodProblemKind::Gate, pod, &said) })
}

fn late<'a>(pod: &'a PodOrJob, situation: Situation<'a>) -> Option<PodProblem<'a>> {
    let unready =
        pod.status.conditions.iter().find(|each| each.name == "Ready").and_then(|each| each.last_transition_time);
    let waited = situation.view.clock().since(unready.or(pod.created));
    let running = || pod.containers().filter(|each| each.state.running.is_some());
    let is_pending = pod.status.phase == "Pending";
    if let Some(init) = running().find(|each| !each.ready)
        && is_pending
        && waited < LONG
    {
        let said = format!("init container {} is running", init.name);
        return Some(PodProblem { weight: Weight::Confirms, ..PodProblem::new(PodProblemKind::Slow, pod, &said) });
    }
    // A startup probe sets a time of its own, and a Job's pod need never be ready.
    if waited < LONG || !is_pending && (situation.runs_to_its_end || running().any(|each| each.started == Some(false)))
    {
        return None;
    }
    let (problem_kind, what) = match running().find(|each| !each.ready) {
        Some(init) if is_pending => (PodProblemKind::Slow, format!("init container {} has not ended", init.name)),
        None if is_pending => (PodProblemKind::Slow, "its containers have not been created".to_owned()),
        Some(container) => (PodProblemKind::Stuck, format!("container {} is not ready", container.name)),
        None => (PodProblemKind::Stuck, "its kubelet gives no reason".to_owned()),
    };
    Some(PodProblem::new(problem_kind, pod, &format!("after {}, {what}", span(waited))))
}

/// As `kubectl get pods` would have it. `container` is the one that has trouble.
pub fn state_of(pod: &PodOrJob, container: Option<&ContainerStatus>) -> String {
    let status = &pod.status;
    let waiting = container.into_iter().chain(pod.containers()).find_map(|each| each.state.waiting.as_ref());
    let mut words = waiting.map(|each| &each.reason).into_iter().chain([&status.reason, &status.phase]);
    let mut state = format!("is {}", words.find(|each| !each.is_empty()).map_or("", String::as_str));
    if status.phase == "Running" && waiting.is_none() && holds(pod, "Ready").is_none() {
        state += " and not ready";
    }
    if let Some(container) = container.filter(|each| each.restart_count > 0) {
        state += &format!(", after {}", count(container.restart_count as usize, "restart"));
    }
    state
}
