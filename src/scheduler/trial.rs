//! Tries one pod against a cluster in which pods can be taken away and put down, without touching the cluster.

use std::sync::Arc;

use foldhash::HashMap;

use super::candidate::Candidate;
use super::filters;
use super::filters::affinity::Affinity;
use super::filters::attachments::Attachments;
use super::filters::spread::Spread;
use super::filters::volumes::Volumes;
use super::reason::{Obstacle, Reason};
use crate::cluster::Cluster;
use crate::cluster::pods::{Host, Shape};
use crate::model::Quantity;
use crate::model::node::Node;

pub struct Trial<'a> {
    pod: &'a Candidate<'a>,
    cluster: &'a Cluster,
    affinity: Affinity<'a>,
    spread: Spread<'a>,
    volumes: Volumes<'a>,
    attachments: Attachments<'a>,
    /// The nodes whose load differs from the cluster's.
    changed: HashMap<&'a str, Host>,
}

impl<'a> Trial<'a> {
    /// A trial among all the cluster's pods.
    pub fn new(pod: &'a Candidate<'a>, cluster: &'a Cluster) -> Self {
        let (affinity, spread, volumes) =
            (Affinity::new(pod, cluster), Spread::new(pod, cluster), Volumes::new(pod, cluster));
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
    pub fn replacing(pod: &'a Candidate<'a>, cluster: &'a Cluster) -> Self {
        let mut trial = Self::new(pod, cluster);
        for group in cluster.pods.groups_of(pod.workload) {
            for (node, host) in group.nodes.iter().filter_map(|name| cluster.pods.host(name)) {
                trial.take_away(&group.shape, node, host);
            }
        }
        trial
    }

    /// Replaces `reasons` with everything that keeps the pod off a node.
    pub fn check(&self, node: &Node, host: &Host, reasons: &mut Vec<Reason>) {
        reasons.clear();
        if !self.pod.budget.spend(self.pod.weight) {
            // Any refusal ends the loops, and the answer is then thrown away.
            return reasons.push(Reason::new(Obstacle::NotReady, 0));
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
    pub fn place(&mut self, node: &'a Node, host: &Host, wanted: usize, reasons: &mut Vec<Reason>) -> usize {
        for placed in 0..wanted {
            self.check(node, host, reasons);
            if !reasons.is_empty() {
                return placed;
            } else if placed + 1 == wanted || placed == 0 && self.holds(wanted, node, host) {
                break;
            }
            self.put_down(&self.pod.shape, node, host);
        }
        wanted
    }

    /// Whether a node that takes one pod is sure to take so many, since they vie for nothing but resources.
    fn holds(&self, pods: usize, node: &Node, host: &Host) -> bool {
        let (shape, spec, load) = (&self.pod.shape, self.pod.spec, self.load(node, host));
        let fits = |(name, each): (&str, &Quantity)| {
            let free = node.allocatable().amount(name) - load.requested.amount(name);
            each.milli().saturating_mul(pods as i128) <= free.milli()
        };
        (shape.anti_affinity.is_empty() && shape.host_ports.is_empty() && shape.claims.is_empty())
            && (spec.topology_spread_constraints.is_empty() && self.attachments.is_empty())
            && shape.requests.iter().all(fits)
    }

    /// Whether evicting the node's pods of lower priority would remove `reasons`.
    pub fn could_preempt(&mut self, node: &'a Node, host: &Host, reasons: &[Reason]) -> bool {
        let helps = |reason: &Reason| reason.obstacle >= Obstacle::Full && reason.obstacle != Obstacle::PodAffinity;
        if !self.pod.may_preempt || !reasons.iter().all(helps) {
            return false;
        }
        let victims = self.load(node, host).pods_below(self.pod.shape.priority);
        if victims.is_empty() {
            return false;
        }
        let mut remaining = Vec::new();
        victims.iter().for_each(|victim| self.take_away(victim, node, host));
        self.check(node, host, &mut remaining);
        victims.iter().for_each(|victim| self.put_down(victim, node, host));
        remaining.is_empty()
    }

    /// The fewest of a node's `lesser` pods that must go, sparing them in their order.
    pub fn victims(&mut self, node: &'a Node, host: &Host, mut lesser: Vec<Arc<Shape>>) -> Vec<Arc<Shape>> {
        let mut reasons = Vec::new();
        lesser.iter().for_each(|other| self.take_away(other, node, host));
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
    pub fn first_choice_matters(&self) -> bool {
        self.affinity.is_first_of_its_kind()
    }

    fn load<'h>(&'h self, node: &Node, host: &'h Host) -> &'h Host {
        if self.changed.is_empty() { host } else { self.changed.get(node.name()).unwrap_or(host) }
    }

    fn put_down(&mut self, shape: &Arc<Shape>, node: &'a Node, host: &Host) {
        self.changed.entry(node.name()).or_insert_with(|| host.clone()).add(shape.clone());
        self.count(shape, node, 1);
    }

    fn take_away(&mut self, shape: &Arc<Shape>, node: &'a Node, host: &Host) {
        self.changed.entry(node.name()).or_insert_with(|| host.clone()).remove(shape);
        self.count(shape, node, -1);
    }

    fn count(&mut self, shape: &Shape, node: &'a Node, change: i32) {
        if !self.pod.budget.spend(self.pod.weight) {
            return;
        }
        self.affinity.count(shape, node, change);
        self.spread.count(shape, node, change);
        self.volumes.count(shape, change);
    }
}
