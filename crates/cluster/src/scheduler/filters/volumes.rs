//! Where a pod's volumes can be attached. A claim that is absent or can never bind is the reference rules' matter.

use foregate_model::kinds::node::{Node, ZONE};
use foregate_model::kinds::storage::{PersistentVolume, PersistentVolumeClaim};
use foregate_model::values::selector::{NodeSelector, NodeTerm, Requirement};
use foregate_model::values::text::list;

use crate::Cluster;
use crate::indexes::IndexKey;
use crate::pods::PodInfo;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};

/// The nodes that one claim can be used on.
pub struct Reach<'a> {
    pub claim: &'a PersistentVolumeClaim,
    /// The volume's position in the pod; `None` for a StatefulSet's claim template.
    pub volume_index: Option<usize>,
    cluster: &'a Cluster,
    /// All but those of its free volumes that have `places`, which may be very many and are looked up by node.
    listed: NodeSelector,
    /// The claim is not bound yet, so a volume that is created later could widen this.
    pub awaits_volume: bool,
}

impl Reach<'_> {
    pub fn nodes(&self) -> NodeSelector {
        let mut volumes: Vec<_> = self.cluster.volumes_for(self.claim).take_while(|_| self.awaits_volume).collect();
        volumes.retain(|volume| is_placed(volume));
        volumes.sort_by_key(|volume| &volume.metadata.name);
        let terms = volumes.into_iter().filter_map(volume_terms).flatten();
        NodeSelector { node_selector_terms: terms.chain(self.listed.node_selector_terms.clone()).collect() }
    }

    fn includes(&self, node: &Node) -> bool {
        let claim = self.claim;
        let cluster = self.cluster;
        let has_free_volume = || {
            let index_keys = node
                .labels()
                .iter()
                .map(|(key, value)| IndexKey::of_free_volume(cluster.storage_class_name(claim), Some((key, value))));
            let mut terms =
                index_keys.flat_map(|index_key| cluster.suitable(claim, index_key)).filter_map(volume_terms).flatten();
            terms.any(|term| term.matches(node.name(), node.labels()))
        };
        self.listed.matches(node.name(), node.labels())
            || self.awaits_volume && !is_reserved(claim, cluster) && has_free_volume()
    }

    /// The labels of its nodes, in words.
    pub fn place(&self) -> String {
        let nodes = self.nodes();
        let terms =
            nodes.node_selector_terms.iter().map(|term| list(term.match_expressions.iter().chain(&term.match_fields)));
        terms.take(3).collect::<Vec<_>>().join(" or ")
    }
}

pub struct Volumes<'a> {
    namespace: &'a str,
    reaches: Vec<Reach<'a>>,
    /// Each ReadWriteOncePod claim, with its volume's position and the number of pods that use it.
    exclusive: Vec<(usize, &'a str, i32)>,
}

impl<'a> Volumes<'a> {
    pub fn new(pod: &PendingPod<'a>, cluster: &'a Cluster) -> Self {
        let namespace = pod.workload.namespace();
        let users = |claim: &str| {
            let groups = cluster
                .pods
                .groups_in(namespace)
                .filter(|group| group.pod_info.claims.iter().any(|each| each == claim));
            groups.flat_map(|group| &group.nodes).filter(|node| cluster.pods.node_info(node).is_some()).map(|_| 1).sum()
        };
        let exclusive = pod.spec.volumes.iter().enumerate().filter_map(|(index, volume)| {
            let name = volume.persistent_volume_claim.as_ref()?.claim_name.as_str();
            if !cluster.claims().get(namespace, name)?.has_mode("ReadWriteOncePod") {
                return None;
            }
            Some((index, name, users(name)))
        });
        Self { namespace, reaches: reaches(pod, cluster), exclusive: exclusive.collect() }
    }

    /// Accounts for a pod arriving (1) or leaving (-1).
    pub fn count(&mut self, other: &PodInfo, change: i32) {
        for (_, claim, users) in &mut self.exclusive {
            if other.namespace == self.namespace && other.claims.iter().any(|each| each == claim) {
                *users += change;
            }
        }
    }

    pub fn check(&self, node: &Node, reasons: &mut Vec<Reason>) {
        if let Some(index) = self.reaches.iter().position(|reach| !reach.includes(node)) {
            reasons.push(Reason::new(ReasonKind::Volume, index));
        }
        if let Some((index, ..)) = self.exclusive.iter().find(|(.., users)| *users > 0) {
            reasons.push(Reason::new(ReasonKind::ClaimInUse, *index));
        }
    }
}

/// The reach of each claim that cannot be used everywhere.
pub fn reaches<'a>(pod: &PendingPod<'a>, cluster: &'a Cluster) -> Vec<Reach<'a>> {
    let templates = &pod.workload.spec.volume_claim_templates;
    let from_volumes = pod
        .spec
        .volumes
        .iter()
        .enumerate()
        .filter(|(_, volume)| templates.iter().all(|each| each.metadata.name != volume.name));
    let from_volumes =
        from_volumes.filter_map(|(index, volume)| match (&volume.persistent_volume_claim, &volume.ephemeral) {
            (Some(source), _) => {
                Some((Some(index), cluster.claims().get(pod.workload.namespace(), &source.claim_name)?))
            }
            (_, Some(ephemeral)) => Some((Some(index), &ephemeral.volume_claim_template)),
            _ => None,
        });
    // Each replica of a StatefulSet that has run keeps a volume of its own, so no one reach holds for all.
    let is_new = |template: &&PersistentVolumeClaim| {
        let first = pod.workload.first_claim_of(template);
        cluster.claims().get(pod.workload.namespace(), &first).is_none()
            && cluster.storage_class_of(template).is_some_and(|class| class.provisions())
    };
    let claims = from_volumes.chain(templates.iter().filter(is_new).map(|template| (None, template)));
    let reach = |(volume_index, claim): (Option<usize>, &'a PersistentVolumeClaim)| {
        let listed = NodeSelector { node_selector_terms: terms(claim, cluster)? };
        Some(Reach { claim, volume_index, cluster, listed, awaits_volume: claim.spec.volume_name.is_empty() })
    };
    claims.filter_map(reach).collect()
}

/// `None` if the claim can be used on any node, or if nothing can be said.
fn terms(claim: &PersistentVolumeClaim, cluster: &Cluster) -> Option<Vec<NodeTerm>> {
    if !claim.spec.volume_name.is_empty() {
        return volume_terms(cluster.volumes().named(&claim.spec.volume_name)?);
    }
    let class = cluster.storage_class_of(claim).filter(|class| class.waits_for_pod())?;
    if class.provisions() && class.allowed_topologies.is_empty() {
        return None;
    }
    let provisioned = class.allowed_topologies.iter().filter(|_| class.provisions()).map(|topology| {
        let as_in = |each: &Requirement| Requirement { operator: "In".to_owned(), ..each.clone() };
        NodeTerm {
            match_expressions: topology.match_label_expressions.iter().map(as_in).collect(),
            ..NodeTerm::default()
        }
    });
    let mut volumes: Vec<&PersistentVolume> = if is_reserved(claim, cluster) {
        cluster.volumes_for(claim).collect()
    } else {
        cluster.suitable(claim, IndexKey::of_free_volume(cluster.storage_class_name(claim), None)).collect()
    };
    volumes.sort_by_key(|volume| &volume.metadata.name);
    let existing: Vec<Vec<NodeTerm>> = volumes.into_iter().map(volume_terms).collect::<Option<_>>()?;
    let terms: Vec<NodeTerm> = existing.into_iter().flatten().chain(provisioned).collect();
    Some(terms).filter(|terms| !terms.is_empty() || cluster.volumes_for(claim).any(is_placed))
}

fn is_placed(volume: &PersistentVolume) -> bool {
    volume.spec.claim_ref.is_none() && volume.places().is_some()
}

fn is_reserved(claim: &PersistentVolumeClaim, cluster: &Cluster) -> bool {
    cluster.volumes_for(claim).next().is_some_and(|volume| volume.spec.claim_ref.is_some())
}

/// The scheduler reads the term of an in-tree cloud disk as its CSI driver would have written it.
fn migrated(mut term: NodeTerm, volume: &PersistentVolume) -> Option<NodeTerm> {
    const IN_TREE: [&str; 5] = ["awsElasticBlockStore", "gcePersistentDisk", "azureDisk", "cinder", "vsphereVolume"];
    let mut is_changed = false;
    for each in &mut term.match_expressions {
        if let Some(name) = each.key.strip_prefix("failure-domain.beta.kubernetes.io/") {
            each.key = format!("topology.kubernetes.io/{name}");
            is_changed = true;
        }
    }
    if !is_changed || !IN_TREE.iter().any(|name| volume.spec.other.has(name)) {
        return None;
    }
    Some(term)
}

/// A volume's node affinity, or the zone labels that came before it.
fn volume_terms(volume: &PersistentVolume) -> Option<Vec<NodeTerm>> {
    if let Some(required) = &volume.spec.node_affinity.required {
        // The scheduler matches these against labels alone.
        let by_labels = |term: &NodeTerm| NodeTerm { match_fields: Vec::new(), ..term.clone() };
        let terms = &required.node_selector_terms;
        if terms.iter().any(|term| term.match_expressions.is_empty() && !term.match_fields.is_empty()) {
            return None;
        }
        let migrated = terms.iter().filter_map(|term| migrated(by_labels(term), volume));
        return Some(terms.iter().map(by_labels).chain(migrated).collect());
    }
    let zones =
        [ZONE, "failure-domain.beta.kubernetes.io/zone"].iter().find_map(|key| volume.metadata.labels.value(key))?;
    let term = |operator: &str, values: Vec<String>| NodeTerm {
        match_expressions: vec![Requirement { key: ZONE.to_owned(), operator: operator.to_owned(), values }],
        ..NodeTerm::default()
    };
    Some(vec![term("In", zones.split("__").map(str::to_owned).collect()), term("DoesNotExist", Vec::new())])
}
