//! Where one replacement can go: on a node that has room, in place of lesser pods, or on a new node.

use std::cmp::Reverse;
use std::sync::Arc;

use fastrand::Rng;
use foregate_model::kinds::node::{HOSTNAME, Node, ZONE};
use foregate_model::values::selector::{NodeSelector, NodeTerm, Requirement};

use super::Eviction;
use crate::Cluster;
use crate::pods::{NodeInfo, PodInfo};
use crate::scheduler::filter_state::FilterState;
use crate::scheduler::filters::volumes;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::{Reason, ReasonKind};
use crate::scheduler::rejection::{NodeRejection, Source};
use crate::scheduler::supply::Supply;
use crate::scheduler::{rejection, supply};

/// Like the scheduler, in a large cluster it chooses among a few nodes.
const SAMPLED: usize = 12;
const FEW_NODES: usize = 50;

/// Which of the nodes that fit is taken. Preferences that we do not read can make it any.
#[derive(Clone, Copy)]
pub enum ScoringStrategy {
    Emptiest,
    Any,
    Fullest,
}

pub enum FreeCapacity {
    On { node: String, victims: Vec<Arc<PodInfo>> },
    Nowhere(Vec<NodeRejection>),
}

pub struct Search<'s> {
    pub cluster: &'s Cluster,
    pub nodes: &'s [&'s str],
    pub scoring: ScoringStrategy,
    pub may_preempt: bool,
}

/// What the autoscalers can do for some alike pods.
pub struct NewNodes {
    pub pods: usize,
    pub supplier: String,
    pub rejections: Vec<NodeRejection>,
    pub doubt: Option<String>,
}

impl Search<'_> {
    pub fn room_for(&self, pod: &PendingPod, rng: &mut Rng) -> FreeCapacity {
        let pods = &self.cluster.pods;
        let mut filter_state = FilterState::new(pod, self.cluster);
        let mut reasons = Vec::new();
        let sample = (0..SAMPLED)
            .filter(|_| self.nodes.len() > FEW_NODES)
            .filter_map(|_| pods.node_info(rng.choice(self.nodes)?));
        let mut open: Vec<(&Arc<Node>, &NodeInfo)> = sample.collect();
        open.retain(|(node, host)| {
            filter_state.check(node, host, &mut reasons);
            reasons.is_empty()
        });
        let mut rejections = Vec::new();
        let mut crowded = Vec::new();
        if open.is_empty() {
            for (node, host) in pods.hosts().filter(|(_, host)| !host.is_fargate) {
                filter_state.check(node, host, &mut reasons);
                if reasons.is_empty() {
                    open.push((node, host));
                } else if self.may_preempt
                    && crowded.len() < FEW_NODES
                    && filter_state.could_preempt(node, host, &reasons)
                {
                    crowded.push((node, host));
                } else {
                    rejection::record(&mut rejections, node, &reasons);
                }
                if open.len() >= FEW_NODES {
                    break;
                }
            }
        }
        rng.shuffle(&mut open);
        let chosen = match self.scoring {
            ScoringStrategy::Emptiest => open.iter().min_by_key(|(node, host)| load(node, host)),
            ScoringStrategy::Any => open.first(),
            ScoringStrategy::Fullest => open.iter().max_by_key(|(node, host)| load(node, host)),
        };
        if let Some((node, _)) = chosen {
            return FreeCapacity::On { node: node.name().to_owned(), victims: Vec::new() };
        }
        let Some((node, host)) = rng.choice(crowded) else { return FreeCapacity::Nowhere(rejections) };
        let mut lesser: Vec<Arc<PodInfo>> = host.pods_below(pod.pod_info.priority);
        rng.shuffle(&mut lesser);
        // The scheduler spares the pods that a budget guards before those of a higher priority.
        if self.cluster.budgets().is_empty() || rng.bool() {
            lesser.sort_by_key(|each| Reverse(each.priority));
        }
        FreeCapacity::On { node: node.name().to_owned(), victims: filter_state.victims(node, host, lesser) }
    }
}

/// In thousandths, of CPU and memory together.
fn load(node: &Node, host: &NodeInfo) -> i128 {
    let share = |name| {
        host.requested.amount(name).milli().saturating_mul(1000).checked_div(node.allocatable().amount(name).milli())
    };
    ["cpu", "memory"].into_iter().filter_map(share).fold(0, i128::saturating_add)
}

impl NewNodes {
    pub fn ask(pod: &PendingPod, rejections: &[NodeRejection], eviction: &Eviction, cluster: &Cluster) -> Self {
        let none = Self { pods: 0, supplier: String::new(), rejections: Vec::new(), doubt: None };
        let fills_the_other_zones = !eviction.lost_zones.is_empty()
            && !rejections.is_empty()
            && rejections
                .iter()
                .all(|rejection| rejection.reasons.iter().any(|reason| is_wider_than_a_node(reason, pod)));
        if fills_the_other_zones || is_tied_to_a_node(pod, cluster) {
            return none;
        }
        let mut spec = pod.spec.clone();
        if !eviction.lost_zones.is_empty() {
            let elsewhere =
                Requirement { key: ZONE.to_owned(), operator: "NotIn".to_owned(), values: eviction.lost_zones.clone() };
            let anywhere = || NodeSelector { node_selector_terms: vec![NodeTerm::default()] };
            let terms = &mut spec.affinity.node_affinity.required.get_or_insert_with(anywhere).node_selector_terms;
            for term in terms.iter_mut() {
                term.match_expressions.push(elsewhere.clone());
            }
        }
        let pod = PendingPod { spec: &spec, ..pod.clone() };
        let (pods, rejections, doubt) = match supply::ask(&pod, pod.workload.replicas().max(1), cluster, rejections) {
            Supply::Can => (usize::MAX, Vec::new(), None),
            Supply::Cannot { pods, rejections, doubt } => (pods as usize, rejections, doubt),
        };
        let source = if pods > 0 { supply::new_nodes(&pod, cluster).into_iter().next() } else { None };
        let supplier = match source.map(|rejection| rejection.source) {
            Some(Source::Pool(pool)) => pool.to_string(),
            Some(Source::Group(name)) => format!("node group {name}"),
            _ => "the autoscaler".to_owned(),
        };
        // Its status still counts the lost nodes, and names no shapes.
        let may_replace = eviction.lost_zones.is_empty()
            && !eviction.lost.is_empty()
            && cluster.autoscaler_statuses().next().is_some();
        let doubt = doubt.or(may_replace.then(|| "Cluster Autoscaler's group may replace the lost node".to_owned()));
        Self { pods, supplier, rejections, doubt }
    }
}

fn is_wider_than_a_node(reason: &Reason, pod: &PendingPod) -> bool {
    let key = match reason.obstacle {
        ReasonKind::AntiAffinity => pod.pod_info.anti_affinity.get(reason.index).map(|term| &term.topology_key),
        ReasonKind::Spread => pod
            .spec
            .topology_spread_constraints
            .get(reason.index)
            .filter(|each| each.min_domains.is_some())
            .map(|each| &each.topology_key),
        _ => None,
    };
    key.is_some_and(|key| key != HOSTNAME)
}

/// No new node has the name that its selector or its volume asks for.
fn is_tied_to_a_node(pod: &PendingPod, cluster: &Cluster) -> bool {
    let is_name =
        |key: &str| ["hostname", "/node", "/nodename", "/nodeid", "metadata.name"].iter().any(|end| key.ends_with(end));
    let names_one = |term: &NodeTerm| {
        term.match_expressions.iter().chain(&term.match_fields).any(|each| each.operator == "In" && is_name(&each.key))
    };
    let reaches = Vec::from_iter(volumes::reaches(pod, cluster).iter().map(volumes::Reach::nodes));
    let mut selectors = pod.spec.affinity.node_affinity.required.iter().chain(&reaches);
    pod.node_selector.keys().any(is_name) || selectors.any(|each| each.node_selector_terms.iter().all(names_one))
}
