//! Everything that makes pods, in one shape. A Pod is a workload whose template is itself.

use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::access::ServiceAccount;
use super::container::status::ContainerStatus;
use super::declared::pods::PodSource;
use super::meta::{Condition, Named};
use super::pod::{ContainerAt, PodSpec, PodTemplate};
use super::storage::PersistentVolumeClaim;
use crate::values::port::IntOrString;
use crate::values::selector::Selector;
use crate::{FieldPath, Kind, Labels, Meta, ObjectRef, Resources, Shared, hash_of};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Workload {
    pub kind: Kind,
    pub metadata: Meta,
    pub spec: Shared<WorkloadSpec>,
    pub status: Shared<WorkloadStatus>,
    /// Set if it is one group of pods of a custom resource.
    pub source: Option<Arc<PodSource>>,
    /// A Pod's `nodeName`, without which alike Pods have one spec.
    node: String,
    /// A Pod's `podIP`, without which alike Pods have one status.
    pod_ip: CompactString,
}

/// The union of the workload kinds' specs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadSpec {
    pub template: PodTemplate,
    pub replicas: Option<i32>,
    pub selector: Option<Selector>,
    pub strategy: Strategy,
    pub paused: bool,
    pub progress_deadline_seconds: Option<i32>,
    pub parallelism: Option<i32>,
    pub completions: Option<i32>,
    pub suspend: bool,
    pub managed_by: String,
    pub ttl_seconds_after_finished: Option<i32>,
    pub update_strategy: Strategy,
    pub service_name: String,
    pub pod_management_policy: String,
    pub ordinals: Ordinals,
    pub volume_claim_templates: Vec<PersistentVolumeClaim>,
    /// The Deployment from which an Argo Rollout takes its template.
    pub workload_ref: Option<Named>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ordinals {
    pub start: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    #[serde(rename = "type")]
    pub name: String,
    pub rolling_update: RollingUpdate,
    /// Of an Argo Rollout.
    pub canary: Option<Box<RolloutServices>>,
    pub blue_green: Option<Box<RolloutServices>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutServices {
    pub canary_service: String,
    pub stable_service: String,
    pub active_service: String,
    pub preview_service: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    pub max_surge: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
    pub partition: i32,
}

/// The union of the workload kinds' statuses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub phase: String,
    /// Why the kubelet rejected or evicted a Pod.
    pub reason: String,
    pub message: crate::values::remark::Remark,
    pub conditions: Shared<Vec<Condition>>,
    /// An Argo Rollout writes it as text. Only `wait` reads this and the next field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<IntOrString>,
    #[serde(skip_serializing_if = "is_zero", alias = "numberAvailable")]
    pub available_replicas: i32,
    pub replicas: i32,
    pub ready_replicas: i32,
    pub updated_replicas: i32,
    pub desired_number_scheduled: i32,
    pub updated_number_scheduled: i32,
    pub number_ready: i32,
    pub succeeded: i32,
    #[serde(rename = "podIP")]
    pod_ip: CompactString,
    /// Not kept of a Pod that is well.
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
}

fn is_zero(number: &i32) -> bool {
    *number == 0
}

/// A ReplicationController's, whose selector is a plain map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicationSpec {
    pub template: PodTemplate,
    pub replicas: Option<i32>,
    pub selector: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CronSpec {
    pub suspend: bool,
    pub job_template: JobTemplate,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobTemplate {
    pub spec: WorkloadSpec,
}

/// A template that a StatefulSet or DaemonSet can be rolled back to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ControllerRevision {
    pub metadata: Meta,
    pub data: RevisionData,
    pub revision: i64,
}

/// By these a ReplicaSet says which revision of its Deployment or Rollout it is.
pub const REVISION_ANNOTATIONS: [&str; 2] = ["deployment.kubernetes.io/revision", "rollout.argoproj.io/revision"];
/// The value of one of these ends the name of the ReplicaSet or ControllerRevision that a pod was made from.
const REVISION_LABELS: [&str; 3] = ["pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash"];

/// The hash of the revision that a pod with these labels has.
pub fn revision_hash(pod_labels: &Labels) -> Option<&str> {
    REVISION_LABELS.iter().find_map(|label| pod_labels.value(label))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RevisionData {
    pub spec: RevisionSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RevisionSpec {
    pub template: PodTemplate,
}

/// A workload as it is written, where the kind decides the type of `spec`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct WorkloadInput<Spec: Default> {
    metadata: Meta,
    spec: Spec,
    status: WorkloadStatus,
}

impl WorkloadStatus {
    /// Whether a Pod has done its work, or is ready and has never been restarted.
    pub fn is_well(&self) -> bool {
        let mut containers = self.container_statuses.iter().chain(&self.init_container_statuses);
        self.phase == "Succeeded"
            || self.conditions.iter().any(|each| each.is("Ready", "True"))
                && containers.all(|each| each.last_state.terminated.is_none())
    }

    /// Drops what no rule reads of a Pod, and what would only make its snapshots differ.
    fn trim(&mut self) {
        self.observed_generation = None;
        let is_stuck_resizing =
            self.conditions.iter().any(|each| each.name == "PodResizePending" && each.reason == "Infeasible");
        if self.is_well() && !is_stuck_resizing {
            self.container_statuses = Vec::new();
            self.init_container_statuses = Vec::new();
            for each in self.conditions.iter_mut() {
                each.last_transition_time = None;
                each.observed_generation = None;
            }
        }
        let resized = self.container_statuses.iter_mut().filter(|_| !is_stuck_resizing);
        for each in resized.chain(&mut self.init_container_statuses) {
            each.allocated_resources = Resources::default();
        }
    }
}

impl Workload {
    pub fn empty(kind: Kind, metadata: Meta) -> Self {
        Self {
            kind,
            metadata,
            spec: Shared::default(),
            status: Shared::default(),
            source: None,
            node: String::new(),
            pod_ip: CompactString::default(),
        }
    }

    /// The API server stamps a Pod only after every mutation, so no webhook will change a stamped one.
    pub fn is_final(&self) -> bool {
        self.kind == Kind::Pod && self.metadata.creation_timestamp.is_some()
    }

    pub fn read<'de, D: serde::Deserializer<'de>>(kind: Kind, input: D) -> Result<Self, D::Error> {
        let mut node = String::new();
        let (metadata, spec, mut status) = match kind {
            Kind::Pod => {
                let WorkloadInput::<Shared<PodSpec>> { metadata, mut spec, mut status } =
                    WorkloadInput::deserialize(input)?;
                node = std::mem::take(&mut spec.node_name);
                status.trim();
                let labels = metadata.labels.clone();
                let annotations = metadata.annotations.clone();
                let template = PodTemplate { metadata: Meta { labels, annotations, ..Meta::default() }, spec };
                (metadata, WorkloadSpec { template, ..WorkloadSpec::default() }, status)
            }
            Kind::CronJob => {
                let WorkloadInput::<CronSpec> { metadata, spec, status } = WorkloadInput::deserialize(input)?;
                let job = spec.job_template.spec;
                (metadata, WorkloadSpec { suspend: spec.suspend || job.suspend, ..job }, status)
            }
            Kind::ReplicationController => {
                let WorkloadInput::<ReplicationSpec> { metadata, spec, status } = WorkloadInput::deserialize(input)?;
                let ReplicationSpec { template, replicas, selector } = spec;
                let selector = Some(Selector { match_labels: selector, ..Selector::default() });
                (metadata, WorkloadSpec { template, replicas, selector, ..WorkloadSpec::default() }, status)
            }
            _ => WorkloadInput::deserialize(input)
                .map(|WorkloadInput { metadata, spec, status }| (metadata, spec, status))?,
        };
        let pod_ip = std::mem::take(&mut status.pod_ip);
        Ok(Self { kind, metadata, spec: spec.into(), status: status.into(), source: None, node, pod_ip })
    }

    pub fn to_json(&self) -> serde_json::Result<serde_json::Value> {
        let Self { kind, metadata, node, pod_ip, .. } = self.clone();
        let status = WorkloadStatus { pod_ip, ..WorkloadStatus::clone(&self.status) };
        let mut spec = WorkloadSpec::clone(&self.spec);
        match kind {
            Kind::Pod => {
                spec.template.spec.node_name = node;
                serde_json::to_value(WorkloadInput { metadata, spec: spec.template.spec, status })
            }
            Kind::CronJob => {
                let spec = CronSpec { suspend: spec.suspend, job_template: JobTemplate { spec } };
                serde_json::to_value(WorkloadInput { metadata, spec, status })
            }
            Kind::ReplicationController => {
                let selector = spec.selector.unwrap_or_default().match_labels;
                let spec = ReplicationSpec { template: spec.template, replicas: spec.replicas, selector };
                serde_json::to_value(WorkloadInput { metadata, spec, status })
            }
            _ => serde_json::to_value(WorkloadInput { metadata, spec, status }),
        }
    }

    pub fn id(&self) -> ObjectRef {
        ObjectRef::of(self.kind, &self.metadata)
    }

    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    /// The node that its pods name, if any.
    pub fn node_name(&self) -> &str {
        if self.kind == Kind::Pod { &self.node } else { &self.pod().node_name }
    }

    pub fn pod_ip(&self) -> &str {
        &self.pod_ip
    }

    /// Takes a Pod off its node. A template keeps the one that it names.
    pub fn unbind(&mut self) {
        self.node.clear();
    }

    /// Lets it share what it has in common with others that are stored.
    pub fn intern(&mut self) {
        let template = &mut self.spec.template;
        template.metadata.labels.intern();
        if self.kind == Kind::Pod && !template.spec.volumes.is_empty() {
            template.spec.forget_token_suffix();
        }
        template.spec.intern_amounts();
        template.spec.intern();
        self.spec.intern();
        self.status.conditions.intern();
        self.status.intern();
    }

    pub fn pod(&self) -> &PodSpec {
        &self.spec.template.spec
    }

    /// The names of its pods' pull Secrets. Those that name none are given their ServiceAccount's.
    pub fn pull_secrets<'a>(&'a self, account: impl FnOnce() -> Option<&'a ServiceAccount>) -> Vec<String> {
        let own = &self.pod().image_pull_secrets;
        let account = (own.is_empty() && !self.is_final()).then(account).flatten();
        let names = account.map_or(own, |account| &account.image_pull_secrets).iter().map(|each| each.name.clone());
        names.filter(|name| !name.is_empty()).collect()
    }

    pub fn pod_labels(&self) -> &Labels {
        &self.spec.template.metadata.labels
    }

    /// How many pods it wants at once. A DaemonSet's count depends on the nodes, and reads as 1.
    pub fn replicas(&self) -> u32 {
        let wanted = match self.kind {
            _ if self.spec.suspend => 0,
            Kind::Job | Kind::CronJob => {
                self.spec.parallelism.unwrap_or(1).min(self.spec.completions.unwrap_or(i32::MAX))
            }
            _ => self.spec.replicas.unwrap_or(1),
        };
        wanted.try_into().unwrap_or(0)
    }

    /// How many of them must run at the same time. A Job's run in turn, unless they have names by which to meet.
    pub fn needed_at_once(&self) -> u32 {
        let takes_turns = self.is_like_a_job() && self.pod().subdomain.is_empty();
        if takes_turns { self.replicas().min(1) } else { self.replicas() }
    }

    /// Whether it is a Job that the Job controller leaves alone.
    pub fn is_managed_elsewhere(&self) -> bool {
        !matches!(self.spec.managed_by.as_str(), "" | "kubernetes.io/job-controller")
    }

    /// The name of the claim that a StatefulSet makes for its first pod.
    pub fn first_claim_of(&self, template: &PersistentVolumeClaim) -> String {
        self.claim_of(template, 0)
    }

    pub fn claim_of(&self, template: &PersistentVolumeClaim, replica: u32) -> String {
        let ordinal = i64::from(self.spec.ordinals.start) + i64::from(replica);
        format!("{}-{}-{ordinal}", template.metadata.name, self.metadata.name)
    }

    /// The volume of its pods that has this name, unless a StatefulSet's claim takes its place.
    pub fn volume(&self, name: &str) -> Option<&super::volume::Volume> {
        let is_claim = self.spec.volume_claim_templates.iter().any(|template| template.metadata.name == name);
        self.pod().volume(name).map(|(_, volume)| volume).filter(|_| !is_claim)
    }

    /// Whether its containers may end without being started again.
    pub fn runs_to_its_end(&self) -> bool {
        self.is_like_a_job() || matches!(self.pod().restart_policy.as_str(), "Never" | "OnFailure")
    }

    /// Whether its pods are meant to end, and not only allowed to.
    pub fn is_like_a_job(&self) -> bool {
        matches!(self.kind, Kind::Job | Kind::CronJob) || self.source.as_ref().is_some_and(|source| source.ends)
    }

    /// Whether its controller has seen its present spec. Until then, its status is about the one before.
    pub fn is_observed(&self) -> bool {
        let seen = match &self.status.observed_generation {
            Some(IntOrString::Int(number)) => i64::from(*number),
            // Old releases of Argo Rollouts write a hash, which tells nothing.
            Some(IntOrString::Text(text)) => text.parse().unwrap_or(i64::MAX),
            None => 0,
        };
        matches!(self.kind, Kind::Pod | Kind::Job | Kind::CronJob) || self.metadata.generation <= Some(seen)
    }

    /// Of a ReplicaSet, its number among the revisions of its owner.
    pub fn revision(&self) -> i64 {
        let written = REVISION_ANNOTATIONS.iter().find_map(|key| self.metadata.annotation(key));
        written.and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// Whether its status says that its present template works.
    pub fn is_up(&self) -> bool {
        let status = &self.status;
        let (wanted, updated, ready) = match self.kind {
            Kind::Pod => return self.has_condition("Ready"),
            Kind::Job => return status.succeeded > 0,
            Kind::DaemonSet => (status.desired_number_scheduled, status.updated_number_scheduled, status.number_ready),
            Kind::ReplicaSet | Kind::ReplicationController => (status.replicas, status.replicas, status.ready_replicas),
            _ => (status.replicas, status.updated_replicas, status.ready_replicas),
        };
        wanted > 0 && wanted == updated && wanted == ready
    }

    /// Whether its pods are meant to sit behind a Service. Jobs, bare Pods and hooks often share labels with those that are.
    pub fn serves(&self) -> bool {
        let is_long_lived = match &self.source {
            Some(source) => source.serves() && !self.runs_to_its_end(),
            None => Kind::SERVING.contains(&self.kind),
        };
        is_long_lived && !self.metadata.is_hook()
    }

    /// Whether it is a Pod that no controller would make again.
    pub fn is_bare(&self) -> bool {
        self.kind == Kind::Pod && self.metadata.owner().is_none_or(|owner| !owner.controller)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
            || self.has_condition("Complete")
            || self.has_condition("Failed")
    }

    pub fn has_condition(&self, name: &str) -> bool {
        self.status.conditions.iter().any(|condition| condition.is(name, "True"))
    }

    /// Whether it is a copy of another workload's template, such as a Deployment's ReplicaSet or its Pod.
    pub fn is_derived(&self) -> bool {
        self.metadata.owner().and_then(|owner| owner.known_kind()).is_some_and(|owner| match self.kind {
            Kind::Pod => {
                matches!(
                    owner,
                    Kind::ReplicaSet
                        | Kind::ReplicationController
                        | Kind::StatefulSet
                        | Kind::DaemonSet
                        | Kind::Job
                        | Kind::Node
                )
            }
            Kind::ReplicaSet => owner == Kind::Deployment,
            Kind::Job => owner == Kind::CronJob,
            _ => false,
        })
    }

    /// How many ports, resources, volumes, labels and scheduling constraints its pods have.
    pub fn constraint_count(&self) -> usize {
        let spec = self.pod();
        let affinity = &self.pod().affinity;
        let of_containers = spec
            .all_containers()
            .map(|(_, each)| each.ports.len() + each.resources.requests.len() + each.resources.limits.len());
        let node_terms = affinity
            .node_affinity
            .required
            .iter()
            .flat_map(|required| &required.node_selector_terms)
            .map(|term| term.match_expressions.len().max(1));
        let others = [
            spec.resources.as_ref().map_or(0, |own| own.requests.len() + own.limits.len()) + spec.overhead.len(),
            spec.volumes.len() + self.spec.volume_claim_templates.len(),
            spec.tolerations.len() + spec.node_selector.len() + spec.topology_spread_constraints.len(),
            affinity.pod_affinity.required.len() + affinity.pod_anti_affinity.required.len(),
            self.pod_labels().len(),
        ];
        of_containers.chain(node_terms).chain(others).sum()
    }

    /// The path of a field of the pod template, such as `spec.nodeSelector` or `metadata.labels`.
    pub fn field(&self, in_template: &str) -> FieldPath {
        let template = match self.kind {
            Kind::Pod => "",
            Kind::CronJob => "spec.jobTemplate.spec.template",
            _ => "spec.template",
        };
        FieldPath::of(template).then(in_template)
    }

    pub fn container_field(&self, (list, index): ContainerAt, in_container: &str) -> FieldPath {
        self.field("spec").key(list).index(index).then(in_container)
    }
}

impl PodTemplate {
    /// Equal for templates that the rules cannot tell apart, whichever controller copied them.
    pub fn fingerprint(&self) -> u64 {
        let labels: Vec<_> = self.metadata.labels.iter().filter(|(key, _)| *key != "pod-template-hash").collect();
        hash_of((labels, &self.metadata.annotations, &self.spec))
    }
}
