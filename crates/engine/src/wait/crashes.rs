//! Tells a program that will go on crashing from one that crashes while something that it needs comes up.

use std::collections::BTreeMap;

use foregate_cluster::unhealthy::PodOrJob;
use foregate_cluster::{Cluster, View};
use foregate_model::kinds::container::status::ContainerStatus;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::remark::Cause;
use foregate_model::{Kind, ObjectRef};
use jiff::{SignedDuration, Timestamp};

use crate::analysis::health::problem::{PodProblem, PodProblemKind};
use crate::analysis::health::{Health, LONG};
use crate::analysis::service_calls::ServiceCall;

/// After this many restarts the kubelet pauses for minutes, so a further run is not waited for.
const MANY_RESTARTS: u32 = 5;
/// A run that is reported this soon after a neighbour came up may have begun before the neighbour's Service worked.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub struct Crashes {
    /// For each crashing workload.
    seen: BTreeMap<ObjectRef, Seen>,
}

#[derive(Default)]
struct Seen {
    /// When a neighbour was last seen to start or to recover.
    improved: Option<Timestamp>,
    /// Of the workload and of each neighbour that crashes: its restarts at that time.
    restarts: BTreeMap<ObjectRef, u32>,
}

impl Crashes {
    /// Whether it has crashed in a run that began after all that it may need was up.
    ///
    /// A neighbour that crashes too must have had such a run as well, since it may be about to recover.
    pub fn has_had_its_chance(&mut self, workload: &Workload, cluster: &Cluster, view: View) -> bool {
        let mut is_any_starting = false;
        let mut crashing: BTreeMap<ObjectRef, &ContainerStatus> = BTreeMap::new();
        for each in neighbours(workload, view).into_iter().chain([workload]) {
            let health = Health::of(each, view);
            match health.problems.iter().find(|problem| is_crash(problem)).and_then(|problem| problem.container) {
                Some(container) => drop(crashing.insert(each.id(), container)),
                None => is_any_starting |= is_starting(&health, cluster),
            }
        }
        let seen = self.seen.entry(workload.id()).or_default();
        let has_any_recovered = seen.restarts.keys().any(|id| !crashing.contains_key(id));
        if is_any_starting || has_any_recovered {
            seen.improved = Some(cluster.as_of);
        }
        if seen.improved.is_some_and(|at| cluster.as_of.duration_since(at) <= SETTLING) {
            seen.restarts = crashing.iter().map(|(id, container)| (id.clone(), container.restart_count)).collect();
            return false;
        }
        let mut have_all_failed = true;
        for (id, container) in crashing {
            let restarts = container.restart_count;
            let before = *seen.restarts.entry(id).or_insert(if restarts < MANY_RESTARTS { restarts } else { 0 });
            have_all_failed &= ended_runs(container) > before.saturating_add(1);
        }
        have_all_failed
    }
}

pub fn is_crash(problem: &PodProblem) -> bool {
    use PodProblemKind::{CannotStart, CrashLoop, Killed, OutOfMemory};
    let has_run = problem.container.and_then(ContainerStatus::last_end).is_some_and(|end| !end.never_ran());
    let is_hook = problem.kind == CannotStart && problem.has(Cause::PostStartHook);
    matches!(problem.kind, CrashLoop | Killed | OutOfMemory) || is_hook && has_run
}

pub fn ended_runs(container: &ContainerStatus) -> u32 {
    container.restart_count.saturating_add(u32::from(container.state.running.is_none()))
}

/// The other workloads of its namespace, and those that its settings name. One that only calls it cannot cure it.
fn neighbours<'a>(workload: &'a Workload, view: View<'a>) -> Vec<&'a Workload> {
    let mut all = called_by(workload, view);
    for other in view.workloads_in(workload.namespace()) {
        let is_client = || called_by(other, view).iter().any(|each| each.id() == workload.id());
        if other.kind != Kind::CronJob && !other.is_finished() && !is_client() {
            all.push(other);
        }
    }
    all.retain(|each| each.id() != workload.id());
    all
}

fn called_by<'a>(client: &'a Workload, view: View<'a>) -> Vec<&'a Workload> {
    let services = ServiceCall::all_of(client, view).into_iter().filter_map(|call| call.service(view).found());
    let selecting = services.filter(|service| service.selects_pods());
    selecting.flat_map(|service| view.workloads_matching(&service.metadata.namespace, &service.spec.selector)).collect()
}

/// Whether it has a new pod that may yet become ready, or is a new Job that is still running.
fn is_starting(health: &Health, cluster: &Cluster) -> bool {
    let workload = health.workload;
    let is_new = |created: Option<Timestamp>| created.is_some_and(|at| cluster.as_of.duration_since(at) < LONG);
    let is_hopeless = |problem: &PodProblem| {
        matches!(problem.kind, PodProblemKind::ImagePull | PodProblemKind::CannotStart | PodProblemKind::Rejected)
    };
    if health.problems.iter().any(is_hopeless) {
        return false;
    }
    if workload.kind == Kind::Job {
        return is_new(workload.metadata.creation_timestamp);
    }
    let pods = cluster.unhealthy.of(workload.kind, workload.namespace(), &workload.metadata.name);
    let is_ready = |pod: &PodOrJob| pod.status.conditions.iter().any(|each| each.is("Ready", "True"));
    pods.iter().any(|pod| !pod.is_finished && !is_ready(pod) && is_new(pod.created))
}
