//! Where one replacement can go: on a node that has room, in place of lesser pods, or on a new node.

use std::cmp::Reverse;
use std::sync::Arc;

use fastrand::Rng;

use super::Eviction;
use crate::cluster::Cluster;
use crate::cluster::pods::{Host, Shape};
use crate::model::node::{HOSTNAME, Node, ZONE};
use crate::model::selector::{NodeSelector, NodeTerm, Requirement};
use crate::scheduler::candidate::Candidate;
use crate::scheduler::filters::volumes;
use crate::scheduler::miss::{self, Miss, Source};
use crate::scheduler::reason::{Obstacle, Reason};
use crate::scheduler::supply::{self, Supply};
use crate::scheduler::trial::Trial;

/// Like the scheduler, in a large cluster it chooses among a few nodes.
const SAMPLED: usize = 12;
const FEW_NODES: usize = 50;

/// Which of the nodes that fit is taken. Preferences that we do not read can make it any.
#[derive(Clone, Copy)]
pub enum Taste {
    Emptiest,
    Any,
    Fullest,
}

pub enum Room {
    On { node: String, victims: Vec<Arc<Shape>> },
    Nowhere(Vec<Miss>),
}

pub struct Search<'s> {
    pub cluster: &'s Cluster,
    pub nodes: &'s [&'s str],
    pub taste: Taste,
    pub may_preempt: bool,
}

/// What the autoscalers can do for some alike pods.
pub struct NewNodes {
    pub pods: usize,
    pub supplier: String,
    pub misses: Vec<Miss>,
    pub doubt: Option<String>,
}

impl Search<'_> {
    pub fn room_for(&self, pod: &Candidate, rng: &mut Rng) -> Room {
        let (pods, mut trial, mut reasons) = (&self.cluster.pods, Trial::new(pod, self.cluster), Vec::new());
        let sample =
            (0..SAMPLED).filter(|_| self.nodes.len() > FEW_NODES).filter_map(|_| pods.host(rng.choice(self.nodes)?));
        let mut open: Vec<(&Arc<Node>, &Host)> = sample.collect();
        open.retain(|(node, host)| {
            trial.check(node, host, &mut reasons);
            reasons.is_empty()
        });
        let (mut misses, mut crowded) = (Vec::new(), Vec::new());
        if open.is_empty() {
            for (node, host) in pods.hosts().filter(|(_, host)| !host.is_fargate) {
                trial.check(node, host, &mut reasons);
                if reasons.is_empty() {
                    open.push((node, host));
                } else if self.may_preempt && crowded.len() < FEW_NODES && trial.could_preempt(node, host, &reasons) {
                    crowded.push((node, host));
                } else {
                    miss::record(&mut misses, node, &reasons);
                }
                if open.len() >= FEW_NODES {
                    break;
                }
            }
        }
        rng.shuffle(&mut open);
        let chosen = match self.taste {
            Taste::Emptiest => open.iter().min_by_key(|(node, host)| load(node, host)),
            Taste::Any => open.first(),
            Taste::Fullest => open.iter().max_by_key(|(node, host)| load(node, host)),
        };
        if let Some((node, _)) = chosen {
            return Room::On { node: node.name().to_owned(), victims: Vec::new() };
        }
        let Some((node, host)) = rng.choice(crowded) else { return Room::Nowhere(misses) };
        let mut lesser: Vec<Arc<Shape>> = host.pods_below(pod.shape.priority);
        rng.shuffle(&mut lesser);
        // The scheduler spares the pods that a budget guards before those of a higher priority.
        if self.cluster.budgets().is_empty() || rng.bool() {
            lesser.sort_by_key(|each| Reverse(each.priority));
        }
        Room::On { node: node.name().to_owned(), victims: trial.victims(node, host, lesser) }
    }
}

/// In thousandths, of CPU and memory together.
fn load(node: &Node, host: &Host) -> i128 {
    let share = |name| {
        host.requested.amount(name).milli().saturating_mul(1000).checked_div(node.allocatable().amount(name).milli())
    };
    ["cpu", "memory"].into_iter().filter_map(share).fold(0, i128::saturating_add)
}

impl NewNodes {
    pub fn ask(pod: &Candidate, misses: &[Miss], eviction: &Eviction, cluster: &Cluster) -> Self {
        let none = Self { pods: 0, supplier: String::new(), misses: Vec::new(), doubt: None };
        let fills_the_other_zones = !eviction.lost_zones.is_empty()
            && !misses.is_empty()
            && misses.iter().all(|miss| miss.reasons.iter().any(|reason| is_wider_than_a_node(reason, pod)));
        if fills_the_other_zones || is_tied_to_a_node(pod, cluster) {
            return none;
        }
        let mut spec = pod.spec.clone();
        if !eviction.lost_zones.is_empty() {
            let elsewhere =
                Requirement { key: ZONE.to_owned(), operator: "NotIn".to_owned(), values: eviction.lost_zones.clone() };
            let anywhere = || NodeSelector { node_selector_terms: vec![NodeTerm::default()] };
            let terms = &mut spec.affinity.node_affinity.required.get_or_insert_with(anywhere).node_selector_terms;
            terms.iter_mut().for_each(|term| term.match_expressions.push(elsewhere.clone()));
        }
        let pod = Candidate { spec: &spec, ..pod.clone() };
        let (pods, misses, doubt) = match supply::ask(&pod, pod.workload.replicas().max(1), cluster, misses) {
            Supply::Can => (usize::MAX, Vec::new(), None),
            Supply::Cannot { pods, misses, doubt } => (pods as usize, misses, doubt),
        };
        let source = (pods > 0).then(|| supply::new_nodes(&pod, cluster).into_iter().next()).flatten();
        let supplier = match source.map(|miss| miss.source) {
            Some(Source::Pool(pool)) => pool.to_string(),
            Some(Source::Group(name)) => format!("node group {name}"),
            _ => "the autoscaler".to_owned(),
        };
        // Its status still counts the lost nodes, and names no shapes.
        let may_replace = eviction.lost_zones.is_empty()
            && !eviction.lost.is_empty()
            && cluster.autoscaler_statuses().next().is_some();
        let doubt = doubt.or(may_replace.then(|| "Cluster Autoscaler's group may replace the lost node".to_owned()));
        Self { pods, supplier, misses, doubt }
    }
}

fn is_wider_than_a_node(reason: &Reason, pod: &Candidate) -> bool {
    let key = match reason.obstacle {
        Obstacle::AntiAffinity => pod.shape.anti_affinity.get(reason.index).map(|term| &term.topology_key),
        Obstacle::Spread => pod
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
fn is_tied_to_a_node(pod: &Candidate, cluster: &Cluster) -> bool {
    let is_name =
        |key: &str| ["hostname", "/node", "/nodename", "/nodeid", "metadata.name"].iter().any(|end| key.ends_with(end));
    let names_one = |term: &NodeTerm| {
        term.match_expressions.iter().chain(&term.match_fields).any(|each| each.operator == "In" && is_name(&each.key))
    };
    let reaches = Vec::from_iter(volumes::reaches(pod, cluster).iter().map(volumes::Reach::nodes));
    let mut selectors = pod.spec.affinity.node_affinity.required.iter().chain(&reaches);
    pod.node_selector.keys().any(is_name) || selectors.any(|each| each.node_selector_terms.iter().all(names_one))
}
