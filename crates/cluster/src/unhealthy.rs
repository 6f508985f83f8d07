//! The statuses of the pods that are not well, and of CronJobs' Jobs, and the pods that Jobs have left behind.
//! Of the rest, `pods` has all that is needed.

use std::sync::Arc;

use foregate_model::kinds::container::status::ContainerStatus;
use foregate_model::kinds::pod::ReadinessGate;
use foregate_model::kinds::workload::{Workload, WorkloadStatus, revision_hash};
use foregate_model::{Kind, Labels, ObjectRef, Shared, hash_of};
use imbl::OrdMap;
use jiff::Timestamp;

use crate::pod_info::workload_of;

/// A Pod or a Job, without its spec.
pub struct PodOrJob {
    pub id: ObjectRef,
    /// As `PodInfo::workload`, or a Job's CronJob.
    pub workload: (Kind, String),
    /// The name of its ReplicaSet, or of whatever else owns it.
    pub owner: String,
    /// Empty if its controller keeps no revisions.
    pub revision_hash: String,
    pub node: String,
    pub created: Option<Timestamp>,
    pub is_finished: bool,
    pub gates: Vec<ReadinessGate>,
    pub claims: Vec<String>,
    pub status: Shared<WorkloadStatus>,
}

impl PodOrJob {
    /// In the order in which they start.
    pub fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }
}

/// A pod of a Job that has ended. It uses nothing, but a budget still selects it.
pub(crate) struct FinishedPod {
    pub job: String,
    pub labels: Labels,
    pub node: String,
}

#[derive(Clone, Default)]
pub struct UnhealthyPods {
    /// By the hashes of its workload and of itself.
    instances: OrdMap<(u64, u64), Arc<PodOrJob>>,
    workloads: OrdMap<u64, u64>,
    /// By namespace and name.
    finished: OrdMap<(String, String), Arc<FinishedPod>>,
    is_unwanted: bool,
}

impl UnhealthyPods {
    /// One that stays empty, for a server that only admits: no review reads a status.
    pub fn unwanted() -> Self {
        Self { is_unwanted: true, ..Self::default() }
    }

    /// Newest first.
    pub fn of(&self, kind: Kind, namespace: &str, name: &str) -> Vec<&PodOrJob> {
        let workload = hash_of((kind, namespace, name));
        let own = self.instances.range((workload, 0)..=(workload, u64::MAX));
        let mut found: Vec<&PodOrJob> = own.map(|(_, each)| each.as_ref()).collect();
        found.sort_by_key(|each| (std::cmp::Reverse(each.created), &each.id.name));
        found
    }

    pub fn get(&self, id: &ObjectRef) -> Option<&PodOrJob> {
        let own = hash_of((id.kind, id.namespace.as_str(), id.name.as_str()));
        self.instances.get(&(*self.workloads.get(&own)?, own)).map(Arc::as_ref)
    }

    pub(crate) fn finished_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a FinishedPod> {
        let from_there = self.finished.range((namespace.to_owned(), String::new())..);
        from_there.take_while(move |((own, _), _)| own == namespace).map(|(_, pod)| pod.as_ref())
    }

    pub(crate) fn ids(&self, kind: Kind) -> impl Iterator<Item = ObjectRef> {
        let finished = self.finished.keys().map(|(namespace, name)| ObjectRef::new(Kind::Pod, namespace, name));
        let succeeded = finished.filter(move |id| kind == Kind::Pod && self.get(id).is_none());
        self.instances.values().filter(move |each| each.id.kind == kind).map(|each| each.id.clone()).chain(succeeded)
    }

    pub(crate) fn insert(&mut self, instance: &Workload) {
        if self.is_unwanted {
            return;
        }
        let meta = &instance.metadata;
        let status = &instance.status;
        self.remove(instance.kind, &meta.namespace, &meta.name);
        if instance.kind == Kind::Pod
            && instance.is_finished()
            && let Some((Kind::Job, job)) = workload_of(instance)
        {
            let pod = FinishedPod { job, labels: meta.labels.clone(), node: instance.node_name().to_owned() };
            self.finished.insert((meta.namespace.clone(), meta.name.clone()), Arc::new(pod));
        }
        let workload = match instance.kind {
            // A Pod that was written by hand has no status to tell of.
            Kind::Pod if meta.is_terminating() || status.phase.is_empty() || status.is_well() => None,
            Kind::Pod => workload_of(instance),
            _ => meta.owner().filter(|_| instance.is_derived()).map(|owner| (Kind::CronJob, owner.name.clone())),
        };
        let Some((kind, name)) = workload else { return };
        let own = hash_of((instance.kind, instance.namespace(), meta.name.as_str()));
        let workload = hash_of((kind, instance.namespace(), name.as_str()));
        let kept = PodOrJob {
            id: instance.id(),
            workload: (kind, name),
            owner: meta.owner().map(|owner| owner.name.clone()).unwrap_or_default(),
            revision_hash: revision_hash(&meta.labels).unwrap_or_default().to_owned(),
            node: instance.node_name().to_owned(),
            created: meta.creation_timestamp,
            is_finished: instance.is_finished(),
            gates: instance.pod().readiness_gates.clone(),
            claims: instance.pod().claim_names().map(str::to_owned).collect(),
            status: status.clone(),
        };
        self.workloads.insert(own, workload);
        self.instances.insert((workload, own), Arc::new(kept));
    }

    pub fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        if kind == Kind::Pod && !self.finished.is_empty() {
            self.finished.remove(&(namespace.to_owned(), name.to_owned()));
        }
        let own = hash_of((kind, namespace, name));
        if let Some(workload) = self.workloads.get(&own).copied() {
            self.workloads.remove(&own);
            self.instances.remove(&(workload, own));
        }
    }
}
