//! Filters on the node alone: labels, taints, cordons and health.

use foregate_model::kinds::node::{Node, Taint, is_cloud_label};
use foregate_model::values::selector::{NodeTerm, Requirement};

use crate::Cluster;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};

/// The `index` of a `NotReady` reason that comes from the Ready condition rather than from a taint.
pub(crate) const FROM_CONDITION: usize = usize::MAX;

pub fn matches_labels(pod: &PendingPod, node: &Node) -> bool {
    node.labels().includes(&pod.node_selector)
        && pod
            .spec
            .affinity
            .node_affinity
            .required
            .as_ref()
            .is_none_or(|required| required.matches(node.name(), node.labels()))
}

pub fn untolerated<'a>(pod: &PendingPod, node: &'a Node) -> impl Iterator<Item = (usize, &'a Taint)> {
    node.spec.taints.iter().enumerate().filter(|(_, taint)| taint.repels() && !pod.tolerates(taint))
}

pub fn check(pod: &PendingPod, node: &Node, cluster: &Cluster, reasons: &mut Vec<Reason>) {
    if !matches_labels(pod, node) {
        reasons.push(Reason::new(ReasonKind::Selector, 0));
    }
    let implied = |key| !pod.tolerates(&Taint::new(key, "", "NoSchedule"));
    // In a cluster file, a condition may stand without the taint that a controller would add for it.
    let is_down = node.not_ready().is_some_and(|ready| {
        implied(if ready.status == "False" { "node.kubernetes.io/not-ready" } else { "node.kubernetes.io/unreachable" })
    });
    if is_down {
        reasons.push(Reason::new(ReasonKind::NotReady, FROM_CONDITION));
    }
    if node.spec.unschedulable && implied("node.kubernetes.io/unschedulable") {
        reasons.push(Reason::new(ReasonKind::Cordoned, 0));
    }
    for (index, taint) in untolerated(pod, node) {
        if !taint.is_transient() && !is_startup_taint(taint, node, cluster) {
            reasons.push(Reason::new(ReasonKind::Taint, index));
        } else if !(is_down || node.spec.unschedulable && taint.key == "node.kubernetes.io/unschedulable") {
            reasons.push(Reason::new(ReasonKind::NotReady, index));
        }
    }
}

/// Takes back the reasons that a new node's cloud labels may remove. It refuses the pod for now all the same.
pub(crate) fn allow_for_cloud_labels(pod: &PendingPod, node: &Node, reasons: &mut Vec<Reason>) {
    let may_come = |key: &str| is_cloud_label(key) && !node.labels().has(key);
    let may_hold = |each: &Requirement| may_come(&each.key) || each.holds_for(node.labels());
    let may_match = |term: &NodeTerm| {
        term.match_expressions.iter().all(may_hold)
            && term.match_fields.iter().all(|each| each.allows(Some(node.name())))
    };
    let required = pod.spec.affinity.node_affinity.required.as_ref();
    let may_be_selected = pod.selector_requirements().all(|each| may_hold(&each))
        && required.is_none_or(|required| required.node_selector_terms.iter().any(may_match));
    let may_have_domains = pod.topology_keys().all(|(_, key)| may_come(key) || node.labels().has(key));
    reasons.retain(|reason| match reason.obstacle {
        ReasonKind::Selector => !may_be_selected,
        ReasonKind::TopologyLabel => !may_have_domains,
        obstacle => obstacle != ReasonKind::Volume,
    });
    if reasons.is_empty() {
        reasons.push(Reason::new(ReasonKind::NotReady, FROM_CONDITION));
    }
}

fn is_startup_taint(taint: &Taint, node: &Node, cluster: &Cluster) -> bool {
    let pool = node.pool().and_then(|name| cluster.node_pools().named(name));
    pool.is_some_and(|pool| pool.spec.template.spec.startup_taints.iter().any(|startup| startup.key == taint.key))
}
