//! Tells a container that is failing from one that is starting or has recovered.

use jiff::SignedDuration;

use super::complaint::{Complaint, RECENT};
use super::trouble::{Ailment, Trouble};
use super::{PATIENCE, Situation};
use crate::cluster::ailing::Instance;
use crate::model::container::status::{ContainerStatus, Terminated};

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

pub fn trouble_of<'a>(
    container: &'a ContainerStatus,
    pod: &'a Instance,
    situation: Situation<'a>,
) -> Option<Trouble<'a>> {
    let case = Case { container, pod, situation };
    let (ailment, said) =
        case.waiting().or_else(|| case.restarting()).or_else(|| case.unready()).or_else(|| case.recovered())?;
    Some(Trouble { container: Some(container), ..Trouble::new(ailment, pod, said) })
}

struct Case<'a> {
    container: &'a ContainerStatus,
    pod: &'a Instance,
    situation: Situation<'a>,
}

type Found<'a> = Option<(Ailment, &'a str)>;

impl<'a> Case<'a> {
    /// The events about it whose text begins in one of these ways.
    fn complaint(&self, starts: &[&str]) -> Option<Complaint<'a>> {
        Complaint::about(&self.pod.id, self.pod.created, self.situation.view, |event| {
            event.concerns(&self.container.name) && starts.iter().any(|start| event.message.starts_with(start))
        })
    }

    fn waiting(&self) -> Found<'a> {
        let waiting = self.container.state.waiting.as_deref()?;
        let said = if waiting.message.is_empty() { &waiting.reason } else { &waiting.message };
        if OF_IMAGES.contains(&waiting.reason.as_str()) {
            // Before 1.32 a back-off does not repeat its cause.
            return Some((Ailment::ImagePull, self.complaint(&["Failed to pull"]).map_or(said, |pull| pull.text)));
        }
        OF_STARTS.contains(&waiting.reason.as_str()).then_some((Ailment::CannotStart, said))
    }

    fn restarting(&self) -> Found<'a> {
        let (container, nothing) = (self.container, Terminated::default());
        let is_backing_off = container
            .state
            .waiting
            .as_ref()
            .is_some_and(|each| matches!(&*each.reason, "CrashLoopBackOff" | "PostStartHookError"));
        let end = container.last_end().or(is_backing_off.then_some(&nothing))?;
        let is_init = self.pod.status.init_container_statuses.iter().any(|each| each.name == container.name);
        // A program that fails by itself also misses some probes, and ends with 1.
        let killer = self.complaint(&["Liveness probe failed", "Startup probe failed"]).filter(|_| end.exit_code != 1);
        let is_looping = match &container.state.terminated {
            _ if is_backing_off => true,
            Some(_) if end.exit_code == 0 && (is_init || self.situation.runs_to_its_end) => false,
            Some(_) => container.restart_count > 0 || end.never_ran() || end.reason == "OOMKilled",
            None => self.will_end_again(end, killer.as_ref()),
        };
        let hook = || self.complaint(&["PostStartHook"]);
        is_looping.then(|| match container.last_end() {
            Some(end) if end.never_ran() => (Ailment::CannotStart, end.message.as_str()),
            _ if end.reason == "OOMKilled" => (Ailment::OutOfMemory, ""),
            _ if hook().is_some() => (Ailment::CannotStart, "its postStart hook fails"),
            _ => killer.map_or((Ailment::CrashLoop, ""), |probe| (Ailment::Killed, probe.text)),
        })
    }

    /// Between two crashes a container runs, and may even be ready.
    fn will_end_again(&self, end: &Terminated, killer: Option<&Complaint>) -> bool {
        let (container, clock) = (self.container, self.situation.view.clock());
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
        let (container, clock) = (self.container, self.situation.view.clock());
        if container.state.running.is_none() || container.ready || self.situation.runs_to_its_end {
            return None;
        }
        // A startup probe that fails has its time, and then restarts the container.
        let start = if container.started == Some(false) { "Startup probe errored" } else { "Readiness probe" };
        let probe =
            self.complaint(&[start]).filter(|probe| probe.last.is_none() || probe.last >= container.running_since())?;
        let cannot_pass =
            ["probe errored", "statuscode: 40", "OCI runtime exec"].iter().any(|words| probe.text.contains(words));
        // While other pods serve, this may be a slow start in a rollout.
        let has_had_its_time = clock.since(probe.first) >= PATIENCE
            || !self.situation.has_ready_pods && probe.has_recurred(10, SignedDuration::from_secs(30));
        (has_had_its_time || cannot_pass && probe.has_recurred(3, SignedDuration::from_secs(5)))
            .then_some((Ailment::Probe, probe.text))
    }

    fn recovered(&self) -> Found<'a> {
        let end = self.container.last_state.terminated.as_ref().filter(|end| end.reason == "OOMKilled")?;
        self.situation
            .view
            .clock()
            .is_within(end.finished_at, SignedDuration::from_hours(1))
            .then_some((Ailment::WasOutOfMemory, ""))
    }
}
