//! Filters on the node alone: labels, taints, cordons and health.

use crate::cluster::Cluster;
use crate::model::node::{Node, Taint};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::reason::{Obstacle, Reason};

/// The `index` of a `NotReady` reason that comes from the Ready condition rather than from a taint.
pub const FROM_CONDITION: usize = usize::MAX;

pub fn matches_labels(pod: &Candidate, node: &Node) -> bool {
    node.labels().includes(&pod.node_selector)
        && pod
            .spec
            .affinity
            .node_affinity
            .required
            .as_ref()
            .is_none_or(|required| required.matches(node.name(), node.labels()))
}

pub fn untolerated<'a>(pod: &Candidate, node: &'a Node) -> impl Iterator<Item = (usize, &'a Taint)> {
    node.spec.taints.iter().enumerate().filter(|(_, taint)| taint.repels() && !pod.tolerates(taint))
}

pub fn check(pod: &Candidate, node: &Node, cluster: &Cluster, reasons: &mut Vec<Reason>) {
    if !matches_labels(pod, node) {
        reasons.push(Reason::new(Obstacle::Selector, 0));
    }
    let implied = |key| !pod.tolerates(&Taint::new(key, "", "NoSchedule"));
    // In a cluster file, a condition may stand without the taint that a controller would add for it.
    let is_down = node.not_ready().is_some_and(|ready| {
        implied(if ready.status == "False" { "node.kubernetes.io/not-ready" } else { "node.kubernetes.io/unreachable" })
    });
    if is_down {
        reasons.push(Reason::new(Obstacle::NotReady, FROM_CONDITION));
    }
    if node.spec.unschedulable && implied("node.kubernetes.io/unschedulable") {
        reasons.push(Reason::new(Obstacle::Cordoned, 0));
    }
    for (index, taint) in untolerated(pod, node) {
        if !taint.is_transient() && !is_startup_taint(taint, node, cluster) {
            reasons.push(Reason::new(Obstacle::Taint, index));
        } else if !(is_down || node.spec.unschedulable && taint.key == "node.kubernetes.io/unschedulable") {
            reasons.push(Reason::new(Obstacle::NotReady, index));
        }
    }
}

fn is_startup_taint(taint: &Taint, node: &Node, cluster: &Cluster) -> bool {
    let pool = node.labels().value("karpenter.sh/nodepool").and_then(|name| cluster.node_pools().named(name));
    pool.is_some_and(|pool| pool.spec.template.spec.startup_taints.iter().any(|startup| startup.key == taint.key))
}
