//! What has become of a workload's pods, as their statuses and Events show it.

pub mod conditions;
mod container;
pub mod endpoints;
pub mod node_pools;
mod pod;
pub mod problem;
pub mod refusal;
pub mod secrets;
pub mod targets;
pub mod unfinished;
pub mod warnings;

use foregate_cluster::View;
use foregate_cluster::unhealthy::PodOrJob;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Weight};
use jiff::SignedDuration;

pub use self::pod::{state_of, why_unbound};
use self::problem::{PodProblem, PodProblemKind};
use self::warnings::RECENT;

/// Time enough for a node, a load balancer or a slow program to start.
pub(crate) const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// A Deployment's own default deadline.
pub(crate) const LONG: SignedDuration = SignedDuration::from_mins(10);
/// How many of a workload's unhealthy pods are looked at, newest first.
const EXAMINED: usize = 500;

pub struct Health<'a> {
    pub workload: &'a Workload,
    pub wanted: usize,
    /// Those that are neither finished nor going away.
    pub(crate) present: usize,
    pub ready: usize,
    /// One for each container that has a problem, and for each thing that holds up whole pods.
    pub problems: Vec<PodProblem<'a>>,
}

#[derive(Clone, Copy)]
struct Situation<'a> {
    view: View<'a>,
    runs_to_its_end: bool,
    has_ready_pods: bool,
}

impl<'a> Health<'a> {
    pub fn of(workload: &'a Workload, view: View<'a>) -> Self {
        let mut health = Self::counted(workload, view);
        let situation =
            Situation { view, runs_to_its_end: workload.runs_to_its_end(), has_ready_pods: health.ready > 0 };
        let (finished, mut live): (Vec<_>, Vec<_>) =
            unhealthy_pods(workload, view).into_iter().partition(|pod| pod.is_finished);
        // Pods of an earlier template are on their way out, once there are others.
        if workload.kind == Kind::Deployment && live.iter().any(|pod| !view.is_outdated(pod, workload)) {
            live.retain(|pod| !view.is_outdated(pod, workload));
        }
        for pod in live.iter().take(EXAMINED) {
            let own: Vec<PodProblem> =
                pod.containers().filter_map(|each| container::problem_of(each, pod, situation)).collect();
            let whole = if own.is_empty() { pod::problem_of(pod, situation) } else { None };
            for problem in own.into_iter().chain(whole) {
                health.add(problem);
            }
        }
        let is_replaced = live.iter().any(|pod| pod.containers().next().is_some()) || health.ready >= health.wanted;
        let is_recent = |pod: &PodOrJob| workload.kind == Kind::Pod || view.clock().since(pod.created) < RECENT;
        for pod in finished.iter().filter(|pod| !is_replaced && !pod.status.reason.is_empty() && is_recent(pod)) {
            health.add(PodProblem::new(
                PodProblemKind::Rejected,
                pod,
                &format!("{}: {}", pod.status.reason, pod.status.message),
            ));
        }
        let is_telling = |each: &PodProblem| each.weight == Weight::Fault && each.kind < PodProblemKind::Slow;
        if health.problems.iter().any(is_telling) {
            health.problems.retain(|each| each.kind < PodProblemKind::Slow);
        }
        health
    }

    /// Without its troubles. Where no pod is to be seen, its status gives the numbers.
    pub(crate) fn counted(workload: &'a Workload, view: View<'a>) -> Self {
        let status = &workload.status;
        let number = |count: i32| usize::try_from(count).unwrap_or(0);
        let mut present = 0;
        let mut ready = 0;
        for group in view.pods_of(workload).filter(|group| !group.pod_info.terminating) {
            present += group.nodes.len();
            ready += if group.pod_info.ready { group.nodes.len() } else { 0 };
        }
        if present == 0 {
            ready = number(status.ready_replicas.max(status.number_ready));
            present = number(status.replicas).max(ready);
        }
        let is_daemon = workload.kind == Kind::DaemonSet;
        let wanted =
            if is_daemon { number(status.desired_number_scheduled).max(present) } else { workload.replicas() as usize };
        Self { workload, wanted, present, ready, problems: Vec::new() }
    }

    /// The pods of one crash loop are each at another point of it, and still have one cause.
    fn add(&mut self, problem: PodProblem<'a>) {
        let is_same = |known: &&mut PodProblem| match problem.container {
            Some(container) => known.container_name() == container.name,
            None => known.kind == problem.kind,
        };
        let Some(known) = self.problems.iter_mut().find(is_same) else { return self.problems.push(problem) };
        let pods = known.pods + 1;
        if problem.kind < known.kind || problem.weight == Weight::Fault && known.weight != Weight::Fault {
            *known = problem;
        }
        known.pods = pods;
    }

    pub fn with(&self, problem_kind: PodProblemKind) -> impl Iterator<Item = &PodProblem<'a>> {
        self.problems.iter().filter(move |each| each.kind == problem_kind)
    }

    /// Whether its pods are known to be failing, and not only starting.
    pub(crate) fn is_failing(&self) -> bool {
        self.problems.iter().any(PodProblem::is_fault)
    }
}

fn unhealthy_pods<'a>(workload: &Workload, view: View<'a>) -> Vec<&'a PodOrJob> {
    let own = view.unhealthy(workload.kind, workload.namespace(), &workload.metadata.name);
    match workload.kind {
        Kind::CronJob => own
            .filter(|job| !job.is_finished)
            .flat_map(|job| view.unhealthy(Kind::Job, workload.namespace(), &job.id.name))
            .collect(),
        Kind::Job if workload.is_finished() => Vec::new(),
        _ => own.collect(),
    }
}
