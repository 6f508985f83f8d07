//! Places a workload's replicas, and sorts the nodes that refuse them by how near they came.

use std::sync::Arc;

use super::candidate::{Candidate, REPLICA_LIMIT};
use super::departed;
use super::filters::node::{matches_labels, untolerated};
use super::miss::{Miss, record, room};
use super::reason::Obstacle;
use super::supply::{self, Supply};
use super::trial::Trial;
use crate::cluster::Cluster;
use crate::cluster::pods::Host;
use crate::model::Kind;
use crate::model::node::Node;

/// After this many tries of a node the simulation gives up, and reports nothing.
const TRY_LIMIT: usize = 50_000;

/// Some or all of a workload's pods have nowhere to go.
pub struct Stuck {
    pub wanted: u32,
    pub placed: u32,
    /// Nearest first. Empty if there is no node at all.
    pub misses: Vec<Miss>,
    /// Why there may be capacity that cannot be seen.
    pub doubt: Option<String>,
}

impl Stuck {
    pub fn nearest(&self) -> Option<&Miss> {
        self.misses.first()
    }

    /// Whether no node could take even one pod, whatever else leaves or recovers.
    pub fn is_permanent(&self) -> bool {
        self.placed == 0 && self.nearest().is_some_and(Miss::is_permanent)
    }
}

/// Fargate's nodes each belong to one pod, and are never spare capacity.
fn hosts(cluster: &Cluster) -> impl Iterator<Item = (&Arc<Node>, &Host)> {
    cluster.pods.hosts().filter(|(_, host)| !host.is_fargate)
}

/// What a simulation came to.
pub struct Attempt<'a> {
    /// The node of each pod that found one.
    pub placed: Vec<&'a Node>,
    /// Why the next pod has none; `None` if all found one, or might by preemption or a luckier order.
    pub misses: Option<Vec<Miss>>,
}

/// Puts up to `wanted` pods on the existing nodes.
pub fn attempt<'a>(mut trial: Trial<'a>, cluster: &'a Cluster, wanted: u32) -> Attempt<'a> {
    let (mut placed, mut reasons, mut misses, mut tries) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let wanted = if trial.first_choice_matters() { 1 } else { wanted.clamp(1, REPLICA_LIMIT) as usize };
    // A pod placed late in one pass can open a spread domain that the pass has left behind.
    loop {
        let (before, mut could_preempt) = (placed.len(), false);
        misses.clear();
        for (node, host) in hosts(cluster) {
            let here = trial.place(node, host, wanted - placed.len(), &mut reasons);
            placed.extend(std::iter::repeat_n(node.as_ref(), here));
            if placed.len() == wanted {
                return Attempt { placed, misses: None };
            }
            could_preempt = could_preempt || trial.could_preempt(node, host, &reasons);
            record(&mut misses, node, &reasons);
            tries += 1;
        }
        if placed.len() == before {
            return Attempt { placed, misses: Some(misses).filter(|_| !could_preempt) };
        } else if tries > TRY_LIMIT {
            return Attempt { placed, misses: None };
        }
    }
}

/// `None` if every pod can run, now or on nodes that would be added for it.
pub fn place<'a>(pod: &'a Candidate<'a>, cluster: &'a Cluster) -> Option<Stuck> {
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
        && pod.shape.anti_affinity.is_empty()
        && has_pods()
        && attempt(Trial::new(pod, cluster), cluster, wanted).misses.is_none()
    {
        return None;
    }
    conclude(pod, cluster, attempt(Trial::replacing(pod, cluster), cluster, wanted), wanted)
}

/// Asks the autoscalers about what an attempt left over.
pub fn conclude(pod: &Candidate, cluster: &Cluster, attempt: Attempt, wanted: u32) -> Option<Stuck> {
    let mut misses = attempt.misses?;
    let placed = u32::try_from(attempt.placed.len()).unwrap_or(u32::MAX);
    let Supply::Cannot { pods, misses: unborn, doubt } =
        supply::ask(pod, wanted.saturating_sub(placed), cluster, &misses)
    else {
        return None;
    };
    misses.extend(unborn);
    misses.extend(departed::miss(pod, cluster));
    Some(stuck(wanted, placed.saturating_add(pods), misses, doubt))
}

pub(super) fn stuck(wanted: u32, placed: u32, mut misses: Vec<Miss>, doubt: Option<String>) -> Stuck {
    misses.sort_by(|a, b| a.distance().cmp(&b.distance()).then_with(|| room(&b.reasons).cmp(room(&a.reasons))));
    Stuck { wanted, placed, misses, doubt }
}

/// A DaemonSet wants one pod on each node that its selector and tolerations admit, and wants none elsewhere.
fn place_daemons<'a>(pod: &'a Candidate<'a>, cluster: &'a Cluster) -> Option<Stuck> {
    let mut trial = Trial::replacing(pod, cluster);
    let (mut wanted, mut placed, mut reasons, mut misses, mut fenced) = (0, 0, Vec::new(), Vec::new(), Vec::new());
    let template = pod.as_template();
    for (node, host) in hosts(cluster).filter(|(node, _)| matches_labels(&template, node) && node.not_ready().is_none())
    {
        trial.check(node, host, &mut reasons);
        if untolerated(&template, node).next().is_some() {
            reasons.retain(|reason| reason.obstacle == Obstacle::Taint);
            record(&mut fenced, node, &reasons);
            continue;
        }
        wanted += 1;
        if reasons.is_empty() || trial.could_preempt(node, host, &reasons) {
            placed += 1;
        } else {
            record(&mut misses, node, &reasons);
        }
    }
    if wanted == 0 && !fenced.is_empty() && fenced.iter().all(Miss::is_permanent) {
        let doubt = "a DaemonSet that matches no node is harmless if it is meant for nodes yet to come";
        return Some(stuck(0, 0, fenced, Some(doubt.to_owned())));
    }
    (!misses.is_empty()).then(|| stuck(wanted, placed, misses, supply::other_shapes(cluster)))
}

/// The nodes on which a DaemonSet's pod would run.
pub fn daemon_nodes<'a>(pod: &'a Candidate<'a>, cluster: &'a Cluster) -> impl Iterator<Item = &'a Arc<Node>> {
    let (trial, mut reasons) = (Trial::replacing(pod, cluster), Vec::new());
    hosts(cluster).filter_map(move |(node, host)| {
        trial.check(node, host, &mut reasons);
        reasons.is_empty().then_some(node)
    })
}
