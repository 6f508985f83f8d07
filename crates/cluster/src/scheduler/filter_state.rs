//! Tries one pod against a cluster in which pods can be taken away and put down, without touching the cluster.

use std::sync::Arc;

use foldhash::HashMap;
use foregate_model::Quantity;
use foregate_model::kinds::node::Node;

use super::filters;
use super::filters::affinity::Affinity;
use super::filters::attachments::Attachments;
use super::filters::spread::Spread;
use super::filters::volumes::Volumes;
use super::pending_pod::PendingPod;
use super::reason::{Reason, ReasonKind};
use crate::Cluster;
use crate::pods::{NodeInfo, PodInfo};

pub struct FilterState<'a> {
    pod: &'a PendingPod<'a>,
    cluster: &'a Cluster,
    affinity: Affinity<'a>,
    spread: Spread<'a>,
    volumes: Volumes<'a>,
    attachments: Attachments<'a>,
    /// The nodes whose load differs from the cluster's.
    changed: HashMap<&'a str, NodeInfo>,
}

impl<'a> FilterState<'a> {
    /// A trial among all the cluster's pods.
    pub fn new(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Self {
        let affinity = Affinity::new(pod, cluster);
        let spread = Spread::new(pod, cluster);
        let volumes = Volumes::new(pod, cluster);
        Self {
            pod,
            cluster,
            affinity,
            spread,
            volumes,
            attachments: Attachments::new(pod, cluster),
            changed: HashMap::default(),
        }
    }

    /// A trial in which the workload's present pods have made way.
    pub fn replacing(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Self {
        let mut filter_state = Self::new(pod, cluster);
        for group in cluster.pods.groups_of(pod.workload) {
            for (node, host) in group.nodes.iter().filter_map(|name| cluster.pods.node_info(name)) {
                filter_state.take_away(&group.pod_info, node, host);
            }
        }
        filter_state
    }

    /// Replaces `reasons` with everything that keeps the pod off a node.
    pub fn check(&self, node: &Node, host: &NodeInfo, reasons: &mut Vec<Reason>) {
        reasons.clear();
        if !self.pod.work_limit.spend(self.pod.weight) {
            // Any refusal ends the loops, and the answer is then thrown away.
            return reasons.push(Reason::new(ReasonKind::NotReady, 0));
        }
        filters::node::check(self.pod, node, self.cluster, reasons);
        filters::resources::check(self.pod, node, self.load(node, host), self.cluster, reasons);
        self.volumes.check(node, reasons);
        self.attachments.check(node, self.load(node, host), reasons);
        self.affinity.check(node, reasons);
        self.spread.check(node, reasons);
        if !reasons.is_empty() && node.awaits_cloud_labels() {
            filters::node::allow_for_cloud_labels(self.pod, node, reasons);
        }
    }

    /// Puts up to `wanted` pods on a node, and says how many. If they are fewer, `reasons` says why.
    /// The last of all is not recorded, so the trial ends with it.
    pub fn place(&mut self, node: &'a Node, host: &NodeInfo, wanted: usize, reasons: &mut Vec<Reason>) -> usize {
        for placed in 0..wanted {
            self.check(node, host, reasons);
            if !reasons.is_empty() {
                return placed;
            } else if placed + 1 == wanted || placed == 0 && self.holds(wanted, node, host) {
                break;
            }
            self.put_down(&self.pod.pod_info, node, host);
        }
        wanted
    }

    /// Whether a node that takes one pod is sure to take so many, since they vie for nothing but resources.
    fn holds(&self, pods: usize, node: &Node, host: &NodeInfo) -> bool {
        let pod_info = &self.pod.pod_info;
        let spec = self.pod.spec;
        let load = self.load(node, host);
        let fits = |(name, each): (&str, &Quantity)| {
            let free = node.allocatable().amount(name) - load.requested.amount(name);
            each.milli().saturating_mul(pods as i128) <= free.milli()
        };
        (pod_info.anti_affinity.is_empty() && pod_info.host_ports.is_empty() && pod_info.claims.is_empty())
            && (spec.topology_spread_constraints.is_empty() && self.attachments.is_empty())
            && pod_info.requests.iter().all(fits)
    }

    /// Whether evicting the node's pods of lower priority would remove `reasons`.
    pub(crate) fn could_preempt(&mut self, node: &'a Node, host: &NodeInfo, reasons: &[Reason]) -> bool {
        let helps = |reason: &Reason| reason.obstacle >= ReasonKind::Full && reason.obstacle != ReasonKind::PodAffinity;
        if !self.pod.may_preempt || !reasons.iter().all(helps) {
            return false;
        }
        let victims = self.load(node, host).pods_below(self.pod.pod_info.priority);
        if victims.is_empty() {
            return false;
        }
        let mut remaining = Vec::new();
        for victim in victims.iter() {
            self.take_away(victim, node, host);
        }
        self.check(node, host, &mut remaining);
        for victim in victims.iter() {
            self.put_down(victim, node, host);
        }
        remaining.is_empty()
    }

    /// The fewest of a node's `lesser` pods that must go, sparing them in their order.
    pub fn victims(&mut self, node: &'a Node, host: &NodeInfo, mut lesser: Vec<Arc<PodInfo>>) -> Vec<Arc<PodInfo>> {
        let mut reasons = Vec::new();
        for other in lesser.iter() {
            self.take_away(other, node, host);
        }
        lesser.retain(|other| {
            self.put_down(other, node, host);
            self.check(node, host, &mut reasons);
            if !reasons.is_empty() {
                self.take_away(other, node, host);
            }
            !reasons.is_empty()
        });
        lesser
    }

    /// Whether the node chosen for the first replica decides where the others may go.
    pub(crate) fn first_choice_matters(&self) -> bool {
        self.affinity.is_first_of_its_kind()
    }

    fn load<'h>(&'h self, node: &Node, host: &'h NodeInfo) -> &'h NodeInfo {
        if self.changed.is_empty() { host } else { self.changed.get(node.name()).unwrap_or(host) }
    }

    fn put_down(&mut self, pod_info: &Arc<PodInfo>, node: &'a Node, host: &NodeInfo) {
        self.changed.entry(node.name()).or_insert_with(|| host.clone()).add(pod_info.clone());
        self.count(pod_info, node, 1);
    }

    fn take_away(&mut self, pod_info: &Arc<PodInfo>, node: &'a Node, host: &NodeInfo) {
        self.changed.entry(node.name()).or_insert_with(|| host.clone()).remove(pod_info);
        self.count(pod_info, node, -1);
    }

    fn count(&mut self, pod_info: &PodInfo, node: &'a Node, change: i32) {
        if !self.pod.work_limit.spend(self.pod.weight) {
            return;
        }
        self.affinity.count(pod_info, node, change);
        self.spread.count(pod_info, node, change);
        self.volumes.count(pod_info, change);
    }
}
