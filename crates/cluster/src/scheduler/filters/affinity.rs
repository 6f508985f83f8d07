//! Pod affinity and anti-affinity, in both directions.

use foldhash::HashMap;
use foregate_model::Kind;
use foregate_model::kinds::node::Node;
use foregate_model::kinds::pod::PodTerm;

use crate::Cluster;
use crate::pods::{Group, PodInfo};
use crate::scheduler::pending_pod::{PendingPod, with_label_keys};
use crate::scheduler::reason::{Reason, ReasonKind};

/// How many pods of some sort each topology domain holds, by label key and then value.
#[derive(Default)]
struct Domains(HashMap<String, HashMap<String, i32>>);

impl Domains {
    fn count(&mut self, key: &str, node: &Node, change: i32) {
        let Some(value) = node.labels().value(key) else { return };
        if !self.0.contains_key(key) {
            self.0.insert(key.to_owned(), HashMap::default());
        }
        let Some(values) = self.0.get_mut(key) else { return };
        match values.get_mut(value) {
            Some(count) => *count += change,
            None => drop(values.insert(value.to_owned(), change)),
        }
    }

    fn has(&self, key: &str, node: &Node) -> bool {
        node.labels().value(key).and_then(|value| self.0.get(key)?.get(value)).is_some_and(|count| *count > 0)
    }

    fn is_empty(&self) -> bool {
        self.0.values().flat_map(HashMap::values).all(|count| *count <= 0)
    }
}

pub struct Affinity<'a> {
    cluster: &'a Cluster,
    pod: &'a PodInfo,
    terms: Vec<PodTerm>,
    wanted: Domains,
    avoided: Domains,
    /// The domains of pods whose own anti-affinity selects this one.
    repelling: Domains,
}

/// Whether a term that `owner` carries selects the pod `other`.
pub fn selects(term: &PodTerm, owner: &PodInfo, other: &PodInfo, cluster: &Cluster) -> bool {
    term.label_selector.as_ref().is_some_and(|selector| selector.matches(&other.labels))
        && covers(term, owner, &other.namespace, cluster)
}

fn covers(term: &PodTerm, owner: &PodInfo, namespace: &str, cluster: &Cluster) -> bool {
    match &term.namespace_selector {
        None if term.namespaces.is_empty() => namespace == owner.namespace,
        selector => {
            term.namespaces.iter().any(|listed| listed == namespace)
                || selector.as_ref().is_some_and(|selector| cluster.namespace_matches(namespace, selector))
        }
    }
}

impl<'a> Affinity<'a> {
    pub fn new(pod: &'a PendingPod, cluster: &'a Cluster) -> Self {
        let pod_info = pod.pod_info.as_ref();
        let written = pod.spec.affinity.pod_affinity.required.iter().filter(|_| cluster.knowledge.knows(Kind::Pod));
        let terms: Vec<PodTerm> = written.map(|term| with_label_keys(term, &pod_info.labels)).collect();
        let mut state = Self {
            cluster,
            pod: pod_info,
            terms,
            wanted: Domains::default(),
            avoided: Domains::default(),
            repelling: Domains::default(),
        };
        let affords = || pod.work_limit.spend(pod.weight / 4);
        let nodes = |group: &'a Group| {
            group
                .nodes
                .iter()
                .take_while(|_| affords())
                .filter_map(|name| cluster.pods.node_info(name))
                .map(|(node, _)| node)
        };

        for group in cluster
            .pods
            .repelling(pod_info)
            .take_while(|group| pod.work_limit.spend(8 * group.pod_info.anti_affinity.len()))
        {
            if group.pod_info.anti_affinity.iter().any(|term| selects(term, &group.pod_info, pod_info, cluster)) {
                for node in nodes(group) {
                    state.count_their_terms(&group.pod_info, node, 1);
                }
            }
        }
        let mut selected: Vec<&Group> = Vec::new();
        for term in state.terms.iter().chain(&pod_info.anti_affinity) {
            let Some(selector) = &term.label_selector else { continue };
            let is_local = term.namespace_selector.is_none() && term.namespaces.is_empty();
            let others = cluster.pods.namespaces().take_while(|_| !is_local && affords());
            let namespaces = others.filter(|namespace| covers(term, pod_info, namespace, cluster));
            for namespace in namespaces.chain(is_local.then_some(pod_info.namespace.as_str())) {
                let groups = cluster.pods.groups_selected(namespace, selector).into_iter().take_while(|_| affords());
                selected.extend(groups.filter(|group| selector.matches(&group.pod_info.labels)));
            }
        }
        selected.sort_unstable_by_key(|group| std::ptr::from_ref(*group));
        selected.dedup_by_key(|group| std::ptr::from_ref(*group));
        for group in selected {
            for node in nodes(group) {
                state.count_our_terms(&group.pod_info, node, 1);
            }
        }
        state
    }

    /// Accounts for a pod arriving on a node (1) or leaving it (-1).
    pub fn count(&mut self, other: &PodInfo, node: &Node, change: i32) {
        self.count_our_terms(other, node, change);
        self.count_their_terms(other, node, change);
    }

    fn count_our_terms(&mut self, other: &PodInfo, node: &Node, change: i32) {
        // Affinity wants one pod that meets every term, not one pod for each.
        if self.wants(other) {
            for term in self.terms.iter() {
                self.wanted.count(&term.topology_key, node, change);
            }
        }
        for term in self.pod.anti_affinity.iter().filter(|term| selects(term, self.pod, other, self.cluster)) {
            self.avoided.count(&term.topology_key, node, change);
        }
    }

    fn count_their_terms(&mut self, other: &PodInfo, node: &Node, change: i32) {
        for term in other.anti_affinity.iter().filter(|term| selects(term, other, self.pod, self.cluster)) {
            self.repelling.count(&term.topology_key, node, change);
        }
    }

    fn wants(&self, other: &PodInfo) -> bool {
        self.terms.iter().all(|term| selects(term, self.pod, other, self.cluster))
    }

    /// The first of a set of pods that want each other may go anywhere.
    pub(crate) fn is_first_of_its_kind(&self) -> bool {
        !self.terms.is_empty() && self.wants(self.pod) && self.wanted.is_empty()
    }

    pub fn check(&self, node: &Node, reasons: &mut Vec<Reason>) {
        for (index, term) in self.terms.iter().enumerate() {
            if !node.labels().has(&term.topology_key) {
                reasons.push(Reason::new(ReasonKind::TopologyLabel, index));
            } else if !self.wanted.has(&term.topology_key, node) && !self.is_first_of_its_kind() {
                reasons.push(Reason::new(ReasonKind::PodAffinity, index));
            }
        }
        if let Some(index) = self.pod.anti_affinity.iter().position(|term| self.avoided.has(&term.topology_key, node)) {
            reasons.push(Reason::new(ReasonKind::AntiAffinity, index));
        } else if self.repelling.0.keys().any(|key| self.repelling.has(key, node)) {
            reasons.push(Reason::new(ReasonKind::Repelled, 0));
        }
    }
}
