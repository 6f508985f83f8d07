//! Places a workload's replicas, and sorts the nodes that refuse them by how near they came.

use std::sync::Arc;

use foregate_model::Kind;
use foregate_model::kinds::node::Node;

use super::filter_state::FilterState;
use super::filters::node::{matches_labels, untolerated};
use super::pending_pod::{PendingPod, REPLICA_LIMIT};
use super::reason::{Reason, ReasonKind};
use super::rejection::{NodeRejection, record, room};
use super::supply::Supply;
use super::{removed_nodes, supply};
use crate::Cluster;
use crate::pods::NodeInfo;

/// After this many tries of a node the simulation gives up, and reports nothing.
const TRY_LIMIT: usize = 50_000;

/// Some or all of a workload's pods have nowhere to go.
pub struct FitError {
    pub wanted: u32,
    pub placed: u32,
    /// Nearest first. Empty if there is no node at all.
    pub rejections: Vec<NodeRejection>,
    /// Why there may be capacity that cannot be seen.
    pub doubt: Option<String>,
}

impl FitError {
    pub fn nearest(&self) -> Option<&NodeRejection> {
        self.rejections.first()
    }

    /// Whether every node is short of the same thing, and none has more of it than `reason` says.
    pub fn no_node_has_more(&self, reason: &Reason) -> bool {
        self.rejections.iter().all(|rejection| {
            let same =
                rejection.reasons.iter().find(|own| (own.obstacle, own.index) == (reason.obstacle, reason.index));
            same.is_some_and(|same| rejection.amounts(same).1 <= reason.available)
        })
    }

    /// Whether no node could take even one pod, whatever else leaves or recovers.
    pub fn is_permanent(&self) -> bool {
        self.placed == 0 && self.nearest().is_some_and(NodeRejection::is_permanent)
    }
}

/// Fargate's nodes each belong to one pod, and are never spare capacity.
fn hosts(cluster: &Cluster) -> impl Iterator<Item = (&Arc<Node>, &NodeInfo)> {
    cluster.pods.hosts().filter(|(_, host)| !host.is_fargate)
}

/// What a simulation came to.
pub struct Attempt<'a> {
    /// The node of each pod that found one.
    pub placed: Vec<&'a Node>,
    /// Why the next pod has none; `None` if all found one, or might by preemption or a luckier order.
    pub rejections: Option<Vec<NodeRejection>>,
}

/// Puts up to `wanted` pods on the existing nodes.
pub fn attempt<'a>(mut filter_state: FilterState<'a>, cluster: &'a Cluster, wanted: u32) -> Attempt<'a> {
    let mut placed = Vec::new();
    let mut reasons = Vec::new();
    let mut rejections = Vec::new();
    let mut tries = 0;
    let wanted = if filter_state.first_choice_matters() { 1 } else { wanted.clamp(1, REPLICA_LIMIT) as usize };
    // A pod placed late in one pass can open a spread domain that the pass has left behind.
    loop {
        let before = placed.len();
        let mut could_preempt = false;
        rejections.clear();
        for (node, host) in hosts(cluster) {
            let here = filter_state.place(node, host, wanted - placed.len(), &mut reasons);
            placed.extend(std::iter::repeat_n(node.as_ref(), here));
            if placed.len() == wanted {
                return Attempt { placed, rejections: None };
            }
            could_preempt = could_preempt || filter_state.could_preempt(node, host, &reasons);
            record(&mut rejections, node, &reasons);
            tries += 1;
        }
        if placed.len() == before {
            return Attempt { placed, rejections: Some(rejections).filter(|_| !could_preempt) };
        } else if tries > TRY_LIMIT {
            return Attempt { placed, rejections: None };
        }
    }
}

/// `None` if every pod can run, now or on nodes that would be added for it.
pub fn place<'a>(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Option<FitError> {
    if pod.workload.kind == Kind::DaemonSet {
        return place_daemons(pod, cluster);
    }
    let wanted = pod.workload.needed_at_once().max(1);
    // Usually there is room even beside the present pods, which spares working out what they would free. Taking pods
    // away can only hurt a pod that is placed by where others are.
    let ignores_others =
        pod.spec.affinity.pod_affinity.required.is_empty() && pod.spec.topology_spread_constraints.is_empty();
    let has_pods = || cluster.pods.groups_of(pod.workload).next().is_some();
    if ignores_others
        && pod.pod_info.anti_affinity.is_empty()
        && has_pods()
        && attempt(FilterState::new(pod, cluster), cluster, wanted).rejections.is_none()
    {
        return None;
    }
    conclude(pod, cluster, attempt(FilterState::replacing(pod, cluster), cluster, wanted), wanted)
}

/// Asks the autoscalers about what an attempt left over.
pub fn conclude(pod: &PendingPod, cluster: &Cluster, attempt: Attempt, wanted: u32) -> Option<FitError> {
    let mut rejections = attempt.rejections?;
    let placed = u32::try_from(attempt.placed.len()).unwrap_or(u32::MAX);
    let Supply::Cannot { pods, rejections: of_new_nodes, doubt } =
        supply::ask(pod, wanted.saturating_sub(placed), cluster, &rejections)
    else {
        return None;
    };
    rejections.extend(of_new_nodes);
    rejections.extend(removed_nodes::rejection(pod, cluster));
    Some(fit_error(wanted, placed.saturating_add(pods), rejections, doubt))
}

pub(super) fn fit_error(
    wanted: u32,
    placed: u32,
    mut rejections: Vec<NodeRejection>,
    doubt: Option<String>,
) -> FitError {
    rejections.sort_by(|a, b| a.distance().cmp(&b.distance()).then_with(|| room(&b.reasons).cmp(room(&a.reasons))));
    FitError { wanted, placed, rejections, doubt }
}

/// A DaemonSet wants one pod on each node that its selector and tolerations admit, and wants none elsewhere.
fn place_daemons<'a>(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> Option<FitError> {
    let mut filter_state = FilterState::replacing(pod, cluster);
    let mut wanted = 0;
    let mut placed = 0;
    let mut reasons = Vec::new();
    let mut rejections = Vec::new();
    let mut fenced = Vec::new();
    let template = pod.as_template();
    for (node, host) in hosts(cluster).filter(|(node, _)| matches_labels(&template, node) && node.not_ready().is_none())
    {
        filter_state.check(node, host, &mut reasons);
        if untolerated(&template, node).next().is_some() {
            reasons.retain(|reason| reason.obstacle == ReasonKind::Taint);
            record(&mut fenced, node, &reasons);
            continue;
        }
        wanted += 1;
        if reasons.is_empty() || filter_state.could_preempt(node, host, &reasons) {
            placed += 1;
        } else {
            record(&mut rejections, node, &reasons);
        }
    }
    if wanted == 0 && !fenced.is_empty() && fenced.iter().all(NodeRejection::is_permanent) {
        let doubt = "a DaemonSet that matches no node is harmless if it is meant for nodes yet to come";
        return Some(fit_error(0, 0, fenced, Some(doubt.to_owned())));
    }
    if rejections.is_empty() {
        return None;
    }
    Some(fit_error(wanted, placed, rejections, supply::other_shapes(cluster)))
}

/// The nodes on which a DaemonSet's pod would run.
pub(crate) fn daemon_nodes<'a>(pod: &'a PendingPod<'a>, cluster: &'a Cluster) -> impl Iterator<Item = &'a Arc<Node>> {
    let filter_state = FilterState::replacing(pod, cluster);
    let mut reasons = Vec::new();
    hosts(cluster).filter_map(move |(node, host)| {
        filter_state.check(node, host, &mut reasons);
        if reasons.is_empty() { Some(node) } else { None }
    })
}
