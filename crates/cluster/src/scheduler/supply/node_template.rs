//! The nodes that a NodePool or a node group could launch, and the one among them that suits a pod best.

use std::sync::Arc;

use foregate_model::kinds::node::{HOSTNAME, INSTANCE_TYPE, Node, Taint, ZONE};
use foregate_model::values::selector::Requirement;
use foregate_model::{Quantity, Resources};

use super::catalogue::{Attribute, INSTANCES, Instance, Reserve};
use crate::Cluster;
use crate::pods::NodeInfo;
use crate::scheduler::filters;
use crate::scheduler::filters::volumes;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};

/// No real node has this name, so a pod that wants a particular node is not helped by a new one.
const UNBORN: &str = "(a new node)";
/// How many combinations of affinity terms and volume topologies are tried.
const CHOICE_LIMIT: usize = 64;
const PLENTY: Quantity = Quantity::from_units(i64::MAX);

pub struct NodeTemplate {
    /// What is fixed or restricted about the nodes' labels.
    pub requirements: Vec<Requirement>,
    /// Whether the nodes may have a label that `requirements` does not mention.
    pub is_open: fn(&str) -> bool,
    pub taints: Vec<Taint>,
    /// Whether `requirements` narrow down EC2's instance types. If not, any size is possible.
    pub is_in_catalogue: bool,
    /// Whether the nodes may advertise a resource that the catalogue does not count.
    pub may_offer: fn(&str) -> bool,
    /// The resources that NodeOverlays add to an instance type.
    pub overlaid: Resources,
    /// The size of the root volume, if it is known.
    pub disk: Option<Quantity>,
    pub uses_instance_store: bool,
    pub reserve: Reserve,
    pub limits: Resources,
}

/// A node that does not exist, and what would keep the pod off it.
pub struct FutureNode {
    pub node: Arc<Node>,
    pub reasons: Vec<Reason>,
}

impl NodeTemplate {
    /// The node that comes nearest to taking the pod. It takes it if there are no reasons.
    pub fn best_for(&self, pod: &PendingPod, cluster: &Cluster) -> Option<FutureNode> {
        let mut best: Option<FutureNode> = None;
        for mut wishes in wishes(pod, cluster) {
            if self.is_in_catalogue {
                keep_to_region(&mut wishes, cluster);
            }
            // Each wish is tried against every instance type, and each of its values against the others.
            let values: usize = wishes.iter().map(|each| 1 + each.values.len()).sum();
            if !pod.work_limit.spend((INSTANCES.len() + values.saturating_mul(wishes.len())).saturating_mul(1 + values))
            {
                break;
            }
            let future = self.future_node(&wishes, pod, cluster);
            if future.reasons.is_empty() {
                return Some(future);
            } else if best
                .as_ref()
                .is_none_or(|best| Reason::distance(&future.reasons) < Reason::distance(&best.reasons))
            {
                best = Some(future);
            }
        }
        best
    }

    fn future_node(&self, wishes: &[Requirement], pod: &PendingPod, cluster: &Cluster) -> FutureNode {
        let mut node = Node::default();
        UNBORN.clone_into(&mut node.metadata.name);
        node.spec.taints.clone_from(&self.taints);
        let usual = [Requirement::new("kubernetes.io/os", "In", "linux")];
        for key in self.requirements.iter().chain(wishes).chain(&usual).map(|each| each.key.as_str()) {
            let own = || self.requirements.iter().filter(|each| canonical(&each.key) == canonical(key));
            let wished = || wishes.iter().filter(|each| canonical(&each.key) == canonical(key));
            if own().next().is_some() || (self.is_open)(canonical(key)) {
                let preferred = usual.iter().filter(|each| each.key == key);
                let value = pick(own().chain(wished()).chain(preferred))
                    .or_else(|| pick(own().chain(wished())))
                    .or_else(|| pick(own()));
                if let Some(value) = value.flatten() {
                    node.metadata.labels.insert(key, value);
                }
            }
        }
        node.metadata.labels.insert(HOSTNAME, UNBORN.to_owned());

        let daemons = daemon_load(&node, self.is_open, pod, cluster);
        let instance = self.instance(wishes, pod, &daemons);
        if let Some(instance) = instance {
            node.metadata.labels.retain(|key, _| Attribute::of_label(key).is_none());
            for key in wishes.iter().map(|each| each.key.as_str()).chain([INSTANCE_TYPE]) {
                let value = Attribute::of_label(key)
                    .filter(|_| (self.is_open)(canonical(key)))
                    .and_then(|attribute| instance.attribute(attribute));
                if let Some(value) = value {
                    node.metadata.labels.insert(key, value.to_owned());
                }
            }
        }
        let offered =
            pod.pod_info.requests.keys().filter_map(|name| Some((name, self.offered(instance, name, &daemons)?)));
        node.status.allocatable = offered.filter(|(_, amount)| amount.is_positive()).collect();

        let mut reasons = Vec::new();
        filters::node::check(pod, &node, cluster, &mut reasons);
        filters::resources::check(pod, &node, &NodeInfo::default(), cluster, &mut reasons);
        // The catalogue has spoken, so no device plugin will add what is missing.
        for reason in reasons.iter_mut().filter(|reason| reason.obstacle == ReasonKind::NotYetOffered) {
            reason.obstacle = ReasonKind::MissingResource;
        }
        volumes::Volumes::new(pod, cluster).check(&node, &mut reasons);
        let lacking = pod.topology_keys().find(|(_, key)| !node.labels().has(key));
        reasons.extend(lacking.map(|(index, _)| Reason::new(ReasonKind::TopologyLabel, index)));
        FutureNode { node: Arc::new(node), reasons }
    }

    /// What is left of a resource for the pod, or `None` if the node has none.
    fn offered(&self, instance: Option<&Instance>, resource: &str, daemons: &Resources) -> Option<Quantity> {
        let allocatable = match (resource, instance) {
            ("pods", _) => PLENTY,
            _ if self.overlaid.has(resource) => self.overlaid.amount(resource),
            ("ephemeral-storage", _) => match (self.disk, instance.filter(|_| self.uses_instance_store)) {
                (Some(_), None) if self.uses_instance_store => PLENTY,
                (Some(root), local) => {
                    let size =
                        root.max(Quantity::from_units(local.map_or(0, |instance| instance.disk_gb * 1_000_000_000)));
                    // The kubelet keeps 1 GiB, and evicts below a tenth of the disk.
                    if self.reserve == Reserve::Usual {
                        Quantity::from_milli(size.milli() / 10 * 9) - Quantity::from_mebibytes(1024)
                    } else {
                        size
                    }
                }
                (None, _) => PLENTY,
            },
            (_, Some(instance)) => {
                instance.allocatable(resource, self.reserve).or((self.may_offer)(resource).then_some(PLENTY))?
            }
            (_, None) => PLENTY,
        };
        Some(allocatable - daemons.amount(resource))
    }

    /// The type that fits the pod, or else comes nearest. `None` where the catalogue cannot say.
    fn instance(&self, wishes: &[Requirement], pod: &PendingPod, daemons: &Resources) -> Option<&'static Instance> {
        let about_instances = |all: &[Requirement]| -> Vec<(Attribute, Requirement)> {
            all.iter().filter_map(|each| Some((Attribute::of_label(&each.key)?, each.clone()))).collect()
        };
        let own = about_instances(&self.requirements);
        let wished = about_instances(wishes);
        let meets = |instance: &Instance, all: &[(Attribute, Requirement)]| {
            all.iter().all(|(attribute, each)| each.allows(instance.attribute(*attribute)))
        };
        let both = [own.as_slice(), wished.as_slice()].concat();
        if !self.is_in_catalogue {
            return None;
        }
        let lack = |instance: &Instance| -> f64 {
            let share = |(name, wanted): (&str, &Quantity)| {
                let offered = self.offered(Some(instance), name, daemons).unwrap_or_default();
                1.0 - (offered.milli() as f64 / wanted.milli() as f64).clamp(0.0, 1.0)
                    + f64::from(u8::from(offered < *wanted))
            };
            pod.pod_info.requests.iter().map(share).sum()
        };
        let suiting = || INSTANCES.iter().filter(|instance| meets(instance, &both));
        if let Some(fitting) = suiting().find(|instance| instance.is_within(&self.limits) && lack(instance) == 0.0) {
            return Some(fitting);
        } else if names_unknown_type(&both) {
            return None;
        }
        let nearest = |among: &mut dyn Iterator<Item = &'static Instance>| {
            among.map(|each| (lack(each), each)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, each)| each)
        };
        nearest(&mut suiting().filter(|instance| instance.is_within(&self.limits)))
            .or_else(|| nearest(&mut suiting()))
            .or_else(|| nearest(&mut INSTANCES.iter().filter(|instance| meets(instance, &own))))
    }
}

/// Whether the requirements allow a type, family or the like that is newer or older than the catalogue.
fn names_unknown_type(all: &[(Attribute, Requirement)]) -> bool {
    all.iter().filter(|(attribute, each)| *attribute != Attribute::Arch && each.operator == "In").any(
        |(attribute, each)| {
            let is_allowed =
                |value: &&String| all.iter().all(|(other, each)| other != attribute || each.allows(Some(value)));
            each.values
                .iter()
                .filter(is_allowed)
                .any(|value| INSTANCES.iter().all(|instance| instance.attribute(*attribute) != Some(value)))
        },
    )
}

/// The beta labels follow their successors.
fn canonical(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE,
        "failure-domain.beta.kubernetes.io/zone" | "topology.ebs.csi.aws.com/zone" => ZONE,
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        other => other,
    }
}

/// A value for one label, or its absence, that meets all the requirements on it.
fn pick<'a>(requirements: impl Iterator<Item = &'a Requirement> + Clone) -> Option<Option<String>> {
    let named = requirements.clone().flat_map(|each| &each.values);
    let beside_bounds = named
        .clone()
        .filter_map(|value| value.parse::<i64>().ok())
        .flat_map(|bound| [bound.saturating_add(1), bound.saturating_sub(1)]);
    let values = named.cloned().chain(beside_bounds.map(|number| number.to_string())).chain(["any".to_owned()]);
    [None]
        .into_iter()
        .chain(values.map(Some))
        .find(|value| requirements.clone().all(|each| each.allows(value.as_deref())))
}

/// Each set of node labels that would satisfy the pod: its selector, with one term of its affinity and of each volume.
fn wishes(pod: &PendingPod, cluster: &Cluster) -> Vec<Vec<Requirement>> {
    let present = pod.topology_keys().map(|(_, key)| Requirement {
        key: key.to_owned(),
        operator: "Exists".to_owned(),
        values: Vec::new(),
    });
    let mut choices = vec![pod.selector_requirements().chain(present).collect::<Vec<_>>()];
    let reaches = Vec::from_iter(volumes::reaches(pod, cluster).iter().map(volumes::Reach::nodes));
    for selector in pod.spec.affinity.node_affinity.required.iter().chain(&reaches) {
        let terms = selector.node_selector_terms.iter().map(|term| term.match_expressions.as_slice());
        let combined: Vec<_> = terms
            .flat_map(|term| choices.iter().map(move |chosen| [chosen, term].concat()))
            .take(CHOICE_LIMIT)
            .collect();
        if !combined.is_empty() {
            choices = combined;
        }
    }
    choices
}

/// A cluster's EC2 nodes are all in one region, whose name begins that of each of its zones.
fn keep_to_region(wishes: &mut [Requirement], cluster: &Cluster) {
    const REGION: &str = "topology.kubernetes.io/region";
    let is_of_place = |each: &&mut Requirement| each.operator == "In" && [ZONE, REGION].contains(&canonical(&each.key));
    for wish in wishes.iter_mut().filter(is_of_place) {
        let on_ec2 = cluster.pods.nodes().find(|node| node.spec.provider_id.starts_with("aws:"));
        if let Some(region) = on_ec2.and_then(|node| node.labels().value(REGION)) {
            wish.values.retain(|place| place.starts_with(region));
        }
    }
}

/// What the DaemonSets that are sure to run on a node request. Those that depend on its type are left out.
fn daemon_load(node: &Node, is_open: fn(&str) -> bool, pod: &PendingPod, cluster: &Cluster) -> Resources {
    let mut node = node.clone();
    node.metadata.labels.retain(|key, _| Attribute::of_label(key).is_none());
    let is_undecided =
        |key: &str| Attribute::of_label(key).is_some() || is_open(canonical(key)) && !node.labels().has(key);
    let is_sure = |daemon: &PendingPod| {
        let terms = daemon.spec.affinity.node_affinity.required.iter().flat_map(|each| &each.node_selector_terms);
        !terms.flat_map(|term| &term.match_expressions).any(|each| is_undecided(&each.key))
    };
    let mut load = Resources::default();
    for daemon in cluster
        .daemon_sets()
        .filter(|daemon| !pod.pod_info.belongs_to(daemon))
        .map(|daemon| PendingPod::new(daemon, cluster, pod.work_limit))
        .filter(is_sure)
    {
        if filters::node::matches_labels(&daemon, &node) && filters::node::untolerated(&daemon, &node).next().is_none()
        {
            load.add(&daemon.pod_info.requests);
        }
    }
    load
}

pub fn is_location_label(key: &str) -> bool {
    matches!(key, "topology.kubernetes.io/zone" | "topology.kubernetes.io/region" | "topology.k8s.aws/zone-id")
}
