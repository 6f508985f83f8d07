//! What has become of a workload's pods, as their statuses and Events show it.

pub mod complaint;
mod container;
pub mod endpoints;
mod pod;
pub mod targets;
pub mod trouble;

use jiff::SignedDuration;

use self::complaint::RECENT;
pub use self::pod::why_unbound;
use self::trouble::{Ailment, Trouble};
use crate::cluster::View;
use crate::cluster::ailing::Instance;
use crate::model::workload::Workload;
use crate::model::{Kind, Weight};

/// Time enough for a node, a load balancer or a slow program to start.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(5);
/// A Deployment's own default deadline.
pub const LONG: SignedDuration = SignedDuration::from_mins(10);
/// How many of a workload's ailing pods are looked at, newest first.
const EXAMINED: usize = 500;

pub struct Health<'a> {
    pub workload: &'a Workload,
    pub wanted: usize,
    /// Those that are neither finished nor going away.
    pub present: usize,
    pub ready: usize,
    /// One for each container in trouble, and for each thing that holds up whole pods.
    pub troubles: Vec<Trouble<'a>>,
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
            ailing_pods(workload, view).into_iter().partition(|pod| pod.is_finished);
        // Pods of an earlier template are on their way out, once there are others.
        if workload.kind == Kind::Deployment && live.iter().any(|pod| !view.is_outdated(pod, workload)) {
            live.retain(|pod| !view.is_outdated(pod, workload));
        }
        for pod in live.iter().take(EXAMINED) {
            let own: Vec<Trouble> =
                pod.containers().filter_map(|each| container::trouble_of(each, pod, situation)).collect();
            let whole = own.is_empty().then(|| pod::trouble_of(pod, situation)).flatten();
            own.into_iter().chain(whole).for_each(|trouble| health.add(trouble));
        }
        let is_replaced = live.iter().any(|pod| pod.containers().next().is_some()) || health.ready >= health.wanted;
        let is_recent = |pod: &Instance| workload.kind == Kind::Pod || view.clock().since(pod.created) < RECENT;
        for pod in finished.iter().filter(|pod| !is_replaced && !pod.status.reason.is_empty() && is_recent(pod)) {
            health.add(Trouble::new(Ailment::Rejected, pod, &format!("{}: {}", pod.status.reason, pod.status.message)));
        }
        let is_telling = |each: &Trouble| each.weight == Weight::Fault && each.ailment < Ailment::Slow;
        if health.troubles.iter().any(is_telling) {
            health.troubles.retain(|each| each.ailment < Ailment::Slow);
        }
        health
    }

    /// Without its troubles. Where no pod is to be seen, its status gives the numbers.
    pub fn counted(workload: &'a Workload, view: View<'a>) -> Self {
        let (status, number) = (&workload.status, |count: i32| usize::try_from(count).unwrap_or(0));
        let (mut present, mut ready) = (0, 0);
        for group in view.pods_of(workload).filter(|group| !group.shape.terminating) {
            present += group.nodes.len();
            ready += if group.shape.ready { group.nodes.len() } else { 0 };
        }
        if present == 0 {
            ready = number(status.ready_replicas.max(status.number_ready));
            present = number(status.replicas).max(ready);
        }
        let is_daemon = workload.kind == Kind::DaemonSet;
        let wanted =
            if is_daemon { number(status.desired_number_scheduled).max(present) } else { workload.replicas() as usize };
        Self { workload, wanted, present, ready, troubles: Vec::new() }
    }

    /// The pods of one crash loop are each at another point of it, and still have one cause.
    fn add(&mut self, trouble: Trouble<'a>) {
        let is_same = |known: &&mut Trouble| match trouble.container {
            Some(container) => known.container_name() == container.name,
            None => known.ailment == trouble.ailment,
        };
        let Some(known) = self.troubles.iter_mut().find(is_same) else { return self.troubles.push(trouble) };
        let pods = known.pods + 1;
        if trouble.ailment < known.ailment || trouble.weight == Weight::Fault && known.weight != Weight::Fault {
            *known = trouble;
        }
        known.pods = pods;
    }

    pub fn with(&self, ailment: Ailment) -> impl Iterator<Item = &Trouble<'a>> {
        self.troubles.iter().filter(move |each| each.ailment == ailment)
    }

    /// Whether its pods are known to be failing, and not only starting.
    pub fn is_failing(&self) -> bool {
        self.troubles.iter().any(Trouble::is_fault)
    }
}

fn ailing_pods<'a>(workload: &Workload, view: View<'a>) -> Vec<&'a Instance> {
    let own = view.ailing(workload.kind, workload.namespace(), &workload.metadata.name);
    match workload.kind {
        Kind::CronJob => own
            .filter(|job| !job.is_finished)
            .flat_map(|job| view.ailing(Kind::Job, workload.namespace(), &job.id.name))
            .collect(),
        Kind::Job if workload.is_finished() => Vec::new(),
        _ => own.collect(),
    }
}
