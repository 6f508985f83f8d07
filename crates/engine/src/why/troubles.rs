//! Which workloads and containers of an answer are worth reading more about.

use foregate_cluster::Cluster;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Object, ObjectRef};

use super::trace::SHOWN;
use super::{Answer, State};
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;

pub struct CrashedContainer {
    pub pod: ObjectRef,
    pub name: String,
    /// It runs again, so the run that ended is the one before.
    pub is_previous: bool,
}

impl Answer {
    /// The workloads on the way that are not well.
    pub fn failing_workloads<'a>(&self, cluster: &'a Cluster) -> Vec<&'a Workload> {
        let unwell = self.links.iter().filter(|link| link.state != State::Ok).map(|link| &link.object);
        let stored = unwell.filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        stored.filter_map(Object::as_workload).take(SHOWN).collect()
    }

    /// Of each failing workload, the newest container that has ended and should not have.
    pub fn crashed_containers(&self, cluster: &Cluster) -> Vec<CrashedContainer> {
        self.failing_workloads(cluster).into_iter().filter_map(|workload| crashed_in(workload, cluster)).collect()
    }

    /// Those with a pod that has no node.
    pub fn pending_workloads<'a>(&self, cluster: &'a Cluster) -> Vec<&'a Workload> {
        let is_pending = |workload: &&Workload| {
            cluster.with_view(|view| Health::of(workload, view).with(PodProblemKind::Unschedulable).next().is_some())
        };
        self.failing_workloads(cluster).into_iter().filter(is_pending).collect()
    }
}

fn crashed_in(workload: &Workload, cluster: &Cluster) -> Option<CrashedContainer> {
    let namespace = workload.namespace();
    let mut pods = cluster.unhealthy.of(workload.kind, namespace, &workload.metadata.name);
    if workload.kind == Kind::CronJob {
        pods = pods.iter().flat_map(|job| cluster.unhealthy.of(Kind::Job, namespace, &job.id.name)).collect();
    }
    for pod in pods {
        for container in pod.containers() {
            let Some(end) = container.last_end() else { continue };
            let has_crashed = end.exit_code != 0 || container.restart_count > 0 && !container.ready;
            if has_crashed && !end.never_ran() {
                let is_previous = container.state.running.is_some();
                return Some(CrashedContainer { pod: pod.id.clone(), name: container.name.clone(), is_previous });
            }
        }
    }
    None
}
