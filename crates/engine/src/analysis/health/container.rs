//! Tells a container that is failing from one that is starting or has recovered.

use foregate_cluster::unhealthy::PodOrJob;
use foregate_model::kinds::container::status::{ContainerStatus, Terminated};
use foregate_model::values::remark::{Cause, Remark};
use jiff::SignedDuration;

use super::problem::{PodProblem, PodProblemKind};
use super::warnings::{RECENT, RecentWarnings};
use super::{PATIENCE, Situation};

const OF_IMAGES: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];
const OF_STARTS: [&str; 5] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
    "PreCreateHookError",
    "PreStartHookError",
];

pub fn problem_of<'a>(
    container: &'a ContainerStatus,
    pod: &'a PodOrJob,
    situation: Situation<'a>,
) -> Option<PodProblem<'a>> {
    let case = ContainerState { container, pod, situation };
    let problem =
        case.waiting().or_else(|| case.restarting()).or_else(|| case.unready()).or_else(|| case.recovered())?;
    Some(PodProblem { container: Some(container), ..problem })
}

struct ContainerState<'a> {
    container: &'a ContainerStatus,
    pod: &'a PodOrJob,
    situation: Situation<'a>,
}

type Found<'a> = Option<PodProblem<'a>>;

impl<'a> ContainerState<'a> {
    /// The events about it whose message is of one kind.
    fn warnings(&self, is_meant: impl Fn(&Remark) -> bool) -> Option<RecentWarnings<'a>> {
        RecentWarnings::about(&self.pod.id, self.pod.created, self.situation.view, |event| {
            event.concerns(&self.container.name) && is_meant(&event.message)
        })
    }

    fn waiting(&self) -> Found<'a> {
        let waiting = self.container.state.waiting.as_deref()?;
        let problem_kind = match waiting.reason.as_str() {
            reason if OF_IMAGES.contains(&reason) => PodProblemKind::ImagePull,
            reason if OF_STARTS.contains(&reason) => PodProblemKind::CannotStart,
            _ => return None,
        };
        // Before 1.32 a back-off does not repeat its cause.
        if problem_kind == PodProblemKind::ImagePull
            && let Some(pull) = self.warnings(|message| message.has(Cause::PullFailed))
        {
            return Some(PodProblem::quoting(problem_kind, self.pod, pull.remark));
        }
        if waiting.message.is_empty() {
            return Some(PodProblem::new(problem_kind, self.pod, &waiting.reason));
        }
        Some(PodProblem::quoting(problem_kind, self.pod, &waiting.message))
    }

    fn restarting(&self) -> Found<'a> {
        let container = self.container;
        let nothing = Terminated::default();
        let is_backing_off = container
            .state
            .waiting
            .as_ref()
            .is_some_and(|each| matches!(&*each.reason, "CrashLoopBackOff" | "PostStartHookError"));
        let end = container.last_end().or(is_backing_off.then_some(&nothing))?;
        let is_init = self.pod.status.init_container_statuses.iter().any(|each| each.name == container.name);
        // A program that fails by itself also misses some probes, and ends with 1.
        let killer = self.warnings(is_deadly_probe).filter(|_| end.exit_code != 1);
        let is_looping = match &container.state.terminated {
            _ if is_backing_off => true,
            Some(_) if end.exit_code == 0 && (is_init || self.situation.runs_to_its_end) => false,
            Some(_) => container.restart_count > 0 || end.never_ran() || end.reason == "OOMKilled",
            None => self.will_end_again(end, killer.as_ref()),
        };
        if !is_looping {
            return None;
        }
        if let Some(end) = container.last_end().filter(|end| end.never_ran()) {
            return Some(PodProblem::quoting(PodProblemKind::CannotStart, self.pod, &end.message));
        }
        if end.reason == "OOMKilled" {
            return Some(PodProblem::new(PodProblemKind::OutOfMemory, self.pod, ""));
        }
        if let Some(hook) = self.warnings(|message| message.has(Cause::PostStartHook)) {
            let said = "its postStart hook fails".to_owned();
            return Some(PodProblem {
                said,
                ..PodProblem::quoting(PodProblemKind::CannotStart, self.pod, hook.remark)
            });
        }
        Some(match killer {
            Some(probe) => PodProblem::quoting(PodProblemKind::Killed, self.pod, probe.remark),
            None => PodProblem::new(PodProblemKind::CrashLoop, self.pod, ""),
        })
    }

    /// Between two crashes a container runs, and may even be ready.
    fn will_end_again(&self, end: &Terminated, killer: Option<&RecentWarnings>) -> bool {
        let container = self.container;
        let clock = self.situation.view.clock();
        let Some(started) = container.running_since() else { return false };
        let lasted =
            end.started_at.zip(end.finished_at).map_or(SignedDuration::ZERO, |(from, to)| to.duration_since(from));
        let has_outlived_it = clock.since(Some(started)) > lasted.saturating_add(SignedDuration::from_secs(10));
        let is_failing_again = killer.is_some_and(|probe| probe.last > Some(started));
        let is_short = lasted < RECENT && !has_outlived_it;
        let is_fresh = !container.ready || killer.is_some() || clock.is_within(end.finished_at, RECENT);
        is_short && (is_failing_again || container.restart_count >= 2 && is_fresh)
    }

    fn unready(&self) -> Found<'a> {
        let container = self.container;
        let clock = self.situation.view.clock();
        if container.state.running.is_none() || container.ready || self.situation.runs_to_its_end {
            return None;
        }
        // A startup probe that fails has its time, and then restarts the container.
        let is_meant = |message: &Remark| match container.started {
            Some(false) => message.has(Cause::StartupProbe) && message.has(Cause::ProbeErrored),
            _ => message.has(Cause::ReadinessProbe),
        };
        let probe =
            self.warnings(is_meant).filter(|probe| probe.last.is_none() || probe.last >= container.running_since())?;
        let cannot_pass =
            probe.remark.has_any(&[Cause::ProbeErrored, Cause::Http404, Cause::Http40x, Cause::ExecFailed]);
        // While other pods serve, this may be a slow start in a rollout.
        let has_had_its_time = clock.since(probe.first) >= PATIENCE
            || !self.situation.has_ready_pods && probe.has_recurred(10, SignedDuration::from_secs(30));
        if has_had_its_time || cannot_pass && probe.has_recurred(3, SignedDuration::from_secs(5)) {
            Some(PodProblem::quoting(PodProblemKind::Probe, self.pod, probe.remark))
        } else {
            None
        }
    }

    fn recovered(&self) -> Found<'a> {
        let end = self.container.last_state.terminated.as_ref().filter(|end| end.reason == "OOMKilled")?;
        if !self.situation.view.clock().is_within(end.finished_at, SignedDuration::from_hours(1)) {
            return None;
        }
        Some(PodProblem::new(PodProblemKind::WasOutOfMemory, self.pod, ""))
    }
}

/// A probe that the kubelet could not run restarts nothing.
fn is_deadly_probe(message: &Remark) -> bool {
    message.has_any(&[Cause::LivenessProbe, Cause::StartupProbe]) && !message.has(Cause::ProbeErrored)
}
