//! Topology spread constraints that must be met.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use foregate_model::kinds::node::Node;
use foregate_model::kinds::pod::Spread as SpreadConstraint;
use foregate_model::values::selector::{Requirement, Selector};

use super::node::{matches_labels, untolerated};
use crate::Cluster;
use crate::pods::{Group, PodInfo};
use crate::scheduler::pending_pod::{PendingPod, REPLICA_LIMIT};
use crate::scheduler::reason::{Reason, ReasonKind};

struct Constraint<'a> {
    index: usize,
    written: &'a SpreadConstraint,
    selector: Option<Selector>,
    /// 1 if the pod counts towards its own constraint.
    own: i32,
    /// How many domains count, or enough of them to be sure that one stays empty.
    domains: usize,
    /// Only the domains that hold pods.
    pods_in: HashMap<&'a str, i32>,
    /// How many domains hold each number of pods, which keeps the minimum at hand.
    domains_with: BTreeMap<i32, usize>,
}

pub struct Spread<'a> {
    pod: &'a PendingPod<'a>,
    constraints: Vec<Constraint<'a>>,
}

impl<'a> Spread<'a> {
    pub fn new(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Self {
        let hard = pod.spec.topology_spread_constraints.iter().enumerate().filter(|(_, written)| written.is_hard());
        let mut state = Self {
            pod,
            constraints: hard.map(|(index, written)| Constraint::new(index, written, &pod.pod_info)).collect(),
        };
        if state.constraints.is_empty() {
            return state;
        }
        let selectors = state.constraints.iter().flat_map(|each| &each.selector).filter(|each| !each.is_empty());
        let groups = selectors.flat_map(|selector| cluster.pods.groups_selected(&pod.pod_info.namespace, selector));
        let mut groups: Vec<&Group> = groups.take_while(|_| pod.work_limit.spend(pod.weight)).collect();
        groups.sort_unstable_by_key(|group| std::ptr::from_ref(*group));
        groups.dedup_by_key(|group| std::ptr::from_ref(*group));
        for group in groups {
            if state.constraints.iter().any(|constraint| constraint.counts(&group.pod_info)) {
                for (node, _) in group.nodes.iter().filter_map(|name| cluster.pods.node_info(name)) {
                    state.count(&group.pod_info, node, 1);
                }
            }
        }
        let counts: Vec<usize> =
            state.constraints.iter().map(|constraint| state.count_domains(constraint, cluster)).collect();
        for (constraint, domains) in state.constraints.iter_mut().zip(counts) {
            constraint.domains = domains;
        }
        state
    }

    /// Stops at the first few nodes in the usual cases: all the zones have been seen, or more hosts than there are pods.
    fn count_domains(&self, constraint: &Constraint, cluster: &Cluster) -> usize {
        let key = &constraint.written.topology_key;
        let occupied = constraint.pods_in.len() + self.pod.workload.replicas().min(REPLICA_LIMIT) as usize;
        let enough = (occupied + 2).max(constraint.min_domains()).min(cluster.pods.values_of_label(key));
        let mut seen = HashSet::default();
        let mut nodes = cluster
            .pods
            .nodes()
            .take_while(|_| self.pod.work_limit.spend(self.pod.weight))
            .filter(|node| self.has_every_key(node) && constraint.includes(self.pod, node));
        while seen.len() < enough
            && let Some(node) = nodes.next()
        {
            seen.insert(node.labels().value(key));
        }
        seen.len()
    }

    fn has_every_key(&self, node: &Node) -> bool {
        self.constraints.iter().all(|constraint| node.labels().has(&constraint.written.topology_key))
    }

    /// Accounts for a pod arriving on a node (1) or leaving it (-1).
    pub fn count(&mut self, other: &PodInfo, node: &'a Node, change: i32) {
        if other.namespace != self.pod.pod_info.namespace
            || !self.pod.work_limit.spend(self.constraints.len() * self.pod.weight)
            || !self.has_every_key(node)
        {
            return;
        }
        for constraint in self.constraints.iter_mut().filter(|each| each.counts(other) && each.includes(self.pod, node))
        {
            let Some(domain) = node.labels().value(&constraint.written.topology_key) else { continue };
            let pods = constraint.pods_in.remove(domain).unwrap_or(0);
            match constraint.domains_with.get_mut(&pods) {
                Some(domains) if *domains > 1 => *domains -= 1,
                _ => drop(constraint.domains_with.remove(&pods)),
            }
            if pods + change > 0 {
                constraint.pods_in.insert(domain, pods + change);
                *constraint.domains_with.entry(pods + change).or_default() += 1;
            }
        }
    }

    /// A missing label's `index` comes after those of the pod's affinity terms.
    pub fn check(&self, node: &Node, reasons: &mut Vec<Reason>) {
        for constraint in &self.constraints {
            match node.labels().value(&constraint.written.topology_key) {
                None => reasons.push(Reason::new(
                    ReasonKind::TopologyLabel,
                    self.pod.spec.affinity.pod_affinity.required.len() + constraint.index,
                )),
                Some(domain) if constraint.is_exceeded_in(domain) => {
                    reasons.push(Reason::new(ReasonKind::Spread, constraint.index))
                }
                Some(_) => {}
            }
        }
    }
}

impl<'a> Constraint<'a> {
    fn new(index: usize, written: &'a SpreadConstraint, pod: &PodInfo) -> Self {
        let mut selector = written.label_selector.clone();
        if let Some(selector) = &mut selector {
            let present = written
                .match_label_keys
                .iter()
                .filter_map(|key| Some(Requirement::new(key, "In", pod.labels.value(key)?)));
            selector.match_expressions.extend(present);
        }
        let own = selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels)).into();
        Self { index, written, selector, own, domains: 0, pods_in: HashMap::default(), domains_with: BTreeMap::new() }
    }

    /// Unlike everywhere else, an empty selector counts no pod here.
    fn counts(&self, other: &PodInfo) -> bool {
        !other.terminating
            && self.selector.as_ref().is_some_and(|selector| !selector.is_empty() && selector.matches(&other.labels))
    }

    fn includes(&self, pod: &PendingPod, node: &Node) -> bool {
        (self.written.node_affinity_policy == "Ignore" || matches_labels(pod, node))
            && (self.written.node_taints_policy != "Honor" || untolerated(pod, node).next().is_none())
    }

    fn min_domains(&self) -> usize {
        self.written.min_domains.and_then(|least| least.try_into().ok()).unwrap_or(1)
    }

    fn is_exceeded_in(&self, domain: &str) -> bool {
        let has_empty_domain = self.domains > self.pods_in.len() || self.domains < self.min_domains();
        let fewest = self.domains_with.keys().next().filter(|_| !has_empty_domain).copied().unwrap_or(0);
        self.pods_in.get(domain).copied().unwrap_or(0) + self.own - fewest > self.written.max_skew
    }
}
