//! The Pod that a template will become once its controller and the API server have filled it in.

use std::sync::Arc;

use foregate_model::kinds::container::Requirements;
use foregate_model::kinds::eksctl::FargateProfile;
use foregate_model::kinds::node::{COMPUTE_TYPE, Taint};
use foregate_model::kinds::pod::{PodSpec, PodTerm, Toleration};
use foregate_model::kinds::policy::LimitItem;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::quantity::is_extended;
use foregate_model::values::selector::Requirement;
use foregate_model::{Kind, Labels, Resources};

use crate::Cluster;
use crate::pods::{PodInfo, QuotaClass, as_scheduled};
use crate::work_limit::WorkLimit;

pub const FARGATE_PROFILE_LABEL: &str = "eks.amazonaws.com/fargate-profile";
const FARGATE_SCHEDULER: &str = "fargate-scheduler";
/// From this minor version, pod-level requests get their defaults after the LimitRanges have had their say.
pub const LATE_POD_DEFAULTS: u32 = 37;
/// Replicas beyond this many are not simulated.
pub const REPLICA_LIMIT: u32 = 1_000;

#[derive(Clone)]
pub struct PendingPod<'a> {
    pub workload: &'a Workload,
    pub spec: &'a PodSpec,
    pub pod_info: Arc<PodInfo>,
    /// Each container's resources with all defaults, in the order of `PodSpec::all_containers`.
    pub containers: Vec<Requirements>,
    /// The pod-level resources with their defaults.
    pub pod_level: Requirements,
    /// The whole pod's requests before the scheduler's rounding, as quotas count them.
    pub requests: Resources,
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
    pub(crate) may_preempt: bool,
    /// The profile through which Fargate will claim the pod.
    pub fargate: Option<&'a FargateProfile>,
    pub work_limit: &'a WorkLimit,
    /// The work of trying one node.
    pub weight: usize,
}

impl<'a> PendingPod<'a> {
    pub fn new(workload: &'a Workload, cluster: &'a Cluster, work_limit: &'a WorkLimit) -> Self {
        let spec = workload.pod();
        let weight = 16 + 2 * workload.constraint_count();
        work_limit.spend(weight);
        let (containers, pod_level) = resources(workload, cluster);
        let Requirements { mut requests, mut limits, .. } = pod_level.clone();
        requests.fill_from(&spec.total(containers.iter().map(|each| &each.requests)));
        limits.fill_from(&spec.total(containers.iter().map(|each| &each.limits)));
        let mut node_selector = spec.node_selector.clone();
        let mut tolerations = spec.tolerations.clone();
        let runtime = cluster.runtime_classes().named(&spec.runtime_class_name);
        if let Some(runtime) = runtime {
            for (key, value) in runtime.scheduling.node_selector.iter() {
                node_selector.insert(key, value.clone());
            }
            tolerations.extend_from_slice(&runtime.scheduling.tolerations);
        }
        let class = match spec.priority_class_name.as_str() {
            "" => cluster.priority_classes().all().filter(|class| class.global_default).min_by_key(|class| class.value),
            name => cluster.priority_classes().named(name),
        };
        let quota_class = QuotaClass::new(
            spec,
            class.map_or(&spec.priority_class_name, |class| &class.metadata.name),
            &requests,
            &limits,
        );
        let overhead = runtime.map_or(&spec.overhead, |runtime| &runtime.overhead.pod_fixed);
        requests.add(overhead);
        limits
            .add(&overhead.iter().filter(|(name, _)| limits.has(name)).map(|(name, amount)| (name, *amount)).collect());
        // A DaemonSet's controller picks nodes from the template, before any plugin has seen a pod.
        if workload.kind != Kind::DaemonSet && requests.keys().any(is_extended) && tolerates_extended_resources(cluster)
        {
            tolerations.extend(
                requests
                    .keys()
                    .filter(|name| is_extended(name))
                    .map(|name| Toleration::of(&Taint::new(name, "", "NoSchedule"))),
            );
        }

        let labels = labels(workload);
        let pod_info = PodInfo {
            namespace: workload.namespace().to_owned(),
            workload: Some((workload.kind, workload.metadata.name.clone())),
            requests: as_scheduled(requests.clone()),
            limits,
            host_ports: spec.host_ports(),
            anti_affinity: spec
                .affinity
                .pod_anti_affinity
                .required
                .iter()
                .map(|term| with_label_keys(term, &labels))
                .collect(),
            claims: spec.claim_names().map(str::to_owned).collect(),
            priority: class.map(|class| class.value).or(spec.priority).unwrap_or(0),
            quota_class,
            labels,
            ..PodInfo::default()
        };
        Self {
            workload,
            spec,
            pod_info: Arc::new(pod_info),
            containers,
            pod_level,
            requests,
            node_selector,
            tolerations,
            may_preempt: class.map_or(&spec.preemption_policy, |class| &class.preemption_policy) != "Never",
            fargate: fargate_profile(workload, cluster),
            work_limit,
            weight,
        }
    }

    /// As a DaemonSet's controller sees it, without what a RuntimeClass adds to the pod.
    pub fn as_template(&self) -> Self {
        Self {
            node_selector: self.spec.node_selector.clone(),
            tolerations: self.spec.tolerations.clone(),
            ..self.clone()
        }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint)) || self.tolerates_by_default(taint)
    }

    fn tolerates_by_default(&self, taint: &Taint) -> bool {
        let daemon = self.workload.kind == Kind::DaemonSet;
        match taint.key.strip_prefix("node.kubernetes.io/") {
            Some("not-ready" | "unreachable") => taint.effect == "NoExecute",
            Some("disk-pressure" | "memory-pressure" | "pid-pressure" | "unschedulable") => {
                daemon && taint.effect == "NoSchedule"
            }
            Some("network-unavailable") => daemon && self.spec.host_network,
            _ => false,
        }
    }

    pub fn is_on_fargate(&self) -> bool {
        self.fargate.is_some() || self.spec.scheduler_name == FARGATE_SCHEDULER
    }

    pub fn has_default_scheduler(&self) -> bool {
        matches!(self.spec.scheduler_name.as_str(), "" | "default-scheduler") && self.fargate.is_none()
    }

    /// The labels that spreading and pod affinity need, each with the index that its `TopologyLabel` reason has.
    pub(crate) fn topology_keys(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let affinity = self.spec.affinity.pod_affinity.required.iter().map(|term| Some(term.topology_key.as_str()));
        let spreading = self
            .spec
            .topology_spread_constraints
            .iter()
            .map(|each| if each.is_hard() { Some(each.topology_key.as_str()) } else { None });
        affinity.chain(spreading).enumerate().filter_map(|(index, key)| Some((index, key?)))
    }

    /// The node selector as requirements.
    pub fn selector_requirements(&self) -> impl Iterator<Item = Requirement> {
        self.node_selector.iter().map(|(key, value)| Requirement::new(key, "In", value))
    }
}

/// Whether the API server runs the ExtendedResourceToleration plugin.
fn tolerates_extended_resources(cluster: &Cluster) -> bool {
    cluster.is_eks() || cluster.version.as_ref().is_some_and(|version| version.contains("-gke."))
}

/// Each container's resources, and the pod's own. The order of the steps is the API server's.
fn resources(workload: &Workload, cluster: &Cluster) -> (Vec<Requirements>, Requirements) {
    let spec = workload.pod();
    let mut containers: Vec<Requirements> = spec.all_containers().map(|(_, each)| each.resources.clone()).collect();
    for each in containers.iter_mut() {
        each.requests.fill_from(&each.limits);
    }

    let pod_level = |containers: &[Requirements]| {
        let mut own = spec.pod_level_resources();
        if !own.limits.is_empty() {
            let mut from_containers = spec.total(containers.iter().map(|each| &each.requests));
            from_containers.retain(|name, _| name == "cpu" || name == "memory");
            own.requests.fill_from(&from_containers);
            own.requests.fill_from(&own.limits);
        }
        own
    };
    let early = pod_level(&containers);

    let items = cluster.limit_ranges().in_namespace(workload.namespace()).flat_map(|range| &range.spec.limits);
    for defaults in items.filter(|item| item.applies_to == "Container").map(container_defaults) {
        for container in &mut containers {
            container.limits.fill_from(&defaults.limits);
            container.requests.fill_from(&defaults.requests);
        }
    }
    let is_late = !early.limits.is_empty() && *cluster.possible_versions().start() >= LATE_POD_DEFAULTS;
    let own = if is_late { pod_level(&containers) } else { early };
    (containers, own)
}

/// What a LimitRange gives a container, with the defaults that the LimitRange itself gets when it is stored.
pub fn container_defaults(item: &LimitItem) -> Requirements {
    let mut limits = item.default.clone();
    let mut requests = item.default_request.clone();
    limits.fill_from(&item.max);
    requests.fill_from(&limits);
    requests.fill_from(&item.min);
    Requirements { requests, limits, has_null: false }
}

/// The template's labels and those that its controller adds. A new revision's hash equals no existing one.
fn labels(workload: &Workload) -> Labels {
    let mut labels = workload.pod_labels().clone();
    let (keys, value): (&[&str], &str) = match workload.kind {
        Kind::Deployment => (&["pod-template-hash"], "(new)"),
        Kind::StatefulSet | Kind::DaemonSet => (&["controller-revision-hash"], "(new)"),
        Kind::Job | Kind::CronJob => (&["job-name", "batch.kubernetes.io/job-name"], &workload.metadata.name),
        _ => (&[], ""),
    };
    for key in keys.iter() {
        labels.insert(*key, value.to_owned());
    }
    labels
}

/// Folds `matchLabelKeys` and `mismatchLabelKeys` into a term's selector.
pub(crate) fn with_label_keys(term: &PodTerm, labels: &Labels) -> PodTerm {
    let mut term = term.clone();
    if let Some(selector) = &mut term.label_selector {
        for (keys, operator) in [(&term.match_label_keys, "In"), (&term.mismatch_label_keys, "NotIn")] {
            let present = keys.iter().filter_map(|key| Some(Requirement::new(key, operator, labels.value(key)?)));
            selector.match_expressions.extend(present);
        }
    }
    term
}

/// Of several matching profiles, the one that the pod names wins, or else the first by name.
fn fargate_profile<'a>(workload: &Workload, cluster: &'a Cluster) -> Option<&'a FargateProfile> {
    let template = &workload.spec.template.metadata;
    let opted_out = template.annotation(COMPUTE_TYPE) == Some("ec2");
    if opted_out || workload.kind == Kind::DaemonSet || !workload.node_name().is_empty() {
        return None;
    }
    let named = template.labels.value(FARGATE_PROFILE_LABEL);
    let labels = std::cell::LazyCell::new(|| workload.labels_of_new_pod());
    let matching = cluster.fargate_profiles().filter(|profile| profile.matches(workload.namespace(), &labels));
    matching.min_by_key(|profile| (named != Some(profile.name.as_str()), &profile.name))
}
