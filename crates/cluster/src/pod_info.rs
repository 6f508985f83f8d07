//! What is kept of a running pod. Replicas are alike in all of it, so they share one copy.

use foregate_model::kinds::karpenter::DO_NOT_DISRUPT;
use foregate_model::kinds::pod::{HostPort, PodSpec, PodTerm};
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Labels, Quantity, Resources};

/// All that other pods can notice of a pod, apart from its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodInfo {
    pub namespace: String,
    pub labels: Labels,
    /// The workload that it belongs to: the Deployment rather than the ReplicaSet, or the Pod itself.
    pub workload: Option<(Kind, String)>,
    /// As the scheduler counts them, with one of `pods`.
    pub requests: Resources,
    pub limits: Resources,
    pub host_ports: Vec<HostPort>,
    pub anti_affinity: Vec<PodTerm>,
    pub claims: Vec<String>,
    pub priority: i32,
    pub quota_class: QuotaClass,
    pub terminating: bool,
    pub ready: bool,
    /// Karpenter does not evict it.
    pub is_protected: bool,
}

/// What a quota's scopes can tell about a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct QuotaClass {
    pub priority_class: String,
    pub has_deadline: bool,
    /// `None` if that depends on the version of Kubernetes.
    pub is_best_effort: Option<bool>,
    pub crosses_namespaces: bool,
}

impl QuotaClass {
    pub fn new(spec: &PodSpec, priority_class: &str, requests: &Resources, limits: &Resources) -> Self {
        let affinity = &spec.affinity;
        let mut terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
        let preferred = affinity.pod_affinity.preferred.iter().chain(&affinity.pod_anti_affinity.preferred);
        let mut preferred = preferred.map(|each| &each.pod_affinity_term);
        Self {
            priority_class: priority_class.to_owned(),
            has_deadline: spec.active_deadline_seconds.is_some(),
            is_best_effort: is_best_effort(spec, requests, limits),
            crosses_namespaces: terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
                || preferred.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some()),
        }
    }
}

fn is_best_effort(spec: &PodSpec, requests: &Resources, limits: &Resources) -> Option<bool> {
    let has_amounts = |requests: &Resources, limits: &Resources| {
        ["cpu", "memory"].iter().any(|name| requests.amount(name).is_positive() || limits.amount(name).is_positive())
    };
    if !has_amounts(requests, limits) {
        return Some(true);
    }
    match &spec.resources {
        // Kubernetes 1.34 then ignores the containers' amounts. Earlier versions do not, and a later one mends that.
        Some(own) if !has_amounts(&own.requests, &own.limits) => None,
        _ => Some(false),
    }
}

impl PodInfo {
    pub(crate) fn of(pod: &Workload) -> Self {
        let spec = pod.pod();
        // A stored pod has its defaults, but a hand-written one may give only limits.
        let requested: Vec<Resources> = (spec.all_containers())
            .map(|(_, container)| {
                // A resize that can never happen leaves the pod at the size that it has.
                let mut statuses =
                    pod.status.container_statuses.iter().filter(|each| !each.allocated_resources.is_empty());
                if let Some(kept) = statuses.find(|each| each.name == container.name) {
                    return kept.allocated_resources.clone();
                }
                let mut requests = container.resources.requests.clone();
                requests.fill_from(&container.resources.limits);
                requests
            })
            .collect();
        let with_overhead = |mut amounts: Resources, containers: Resources| {
            amounts.fill_from(&containers);
            amounts.add(&spec.overhead);
            amounts
        };
        let limits = spec.total(spec.all_containers().map(|(_, container)| &container.resources.limits));
        let requests = spec.total(requested.iter());
        let own = spec.pod_level_resources();
        let mut asked = requests.clone();
        asked.raise_to(&own.requests);
        Self {
            quota_class: QuotaClass::new(spec, &spec.priority_class_name, &asked, &limits),
            namespace: pod.metadata.namespace.clone(),
            labels: pod.metadata.labels.clone(),
            workload: workload_of(pod),
            requests: as_scheduled(with_overhead(own.requests, requests)),
            limits: with_overhead(own.limits, limits),
            host_ports: spec.host_ports(),
            anti_affinity: spec.affinity.pod_anti_affinity.required.clone(),
            claims: spec.claim_names().map(str::to_owned).collect(),
            priority: spec.priority.unwrap_or(0),
            terminating: pod.metadata.is_terminating(),
            ready: pod.has_condition("Ready"),
            is_protected: pod.metadata.annotation(DO_NOT_DISRUPT) == Some("true"),
        }
    }

    pub fn belongs_to(&self, workload: &Workload) -> bool {
        let Some((kind, name)) = &self.workload else { return false };
        let is_its = if workload.source.is_some() {
            // An operator may put any objects between a custom resource and its pods, but it names them after it.
            name.contains(&workload.metadata.name)
        } else {
            *kind == workload.kind && *name == workload.metadata.name
        };
        is_its && self.namespace == workload.metadata.namespace
    }

    /// Whether it is a DaemonSet's pod or a static one, which a drain leaves alone.
    pub(crate) fn belongs_to_its_node(&self) -> bool {
        matches!(self.workload, Some((Kind::DaemonSet | Kind::Node, _)))
    }

    pub fn is_daemon(&self) -> bool {
        matches!(self.workload, Some((Kind::DaemonSet, _)))
    }
}

/// Requests as the scheduler counts them: whole units of all but CPU, nothing for zero, and one pod.
pub fn as_scheduled(mut requests: Resources) -> Resources {
    requests.retain(|name, amount| {
        if name != "cpu" {
            *amount = Quantity::from_milli(amount.units().saturating_mul(1000));
        }
        amount.is_positive()
    });
    requests.insert("pods", Quantity::from_units(1));
    requests
}

pub(crate) fn workload_of(pod: &Workload) -> Option<(Kind, String)> {
    let Some(owner) = pod.metadata.owner().filter(|_| pod.is_derived()) else {
        return Some((Kind::Pod, pod.metadata.name.clone()));
    };
    // A ReplicaSet is named after its Deployment or Rollout and the hash that its pods are labelled with.
    let parents = [("pod-template-hash", Kind::Deployment), ("rollouts-pod-template-hash", Kind::Rollout)];
    let parent = parents.into_iter().find_map(|(label, kind)| {
        let name = owner.name.strip_suffix(pod.metadata.labels.value(label)?)?.strip_suffix('-')?;
        Some((kind, name.to_owned()))
    });
    parent.or_else(|| Some((owner.known_kind()?, owner.name.clone())))
}
