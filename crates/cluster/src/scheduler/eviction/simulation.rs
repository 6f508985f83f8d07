//! One way in which an eviction can go.

use std::sync::Arc;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use foregate_model::Kind;

use super::budgets::Budgets;
use super::displaced_pod::{DisplacedPod, DisplacedPods, Pod, PodPhase};
use super::eviction_result::RunTotals;
use super::free_capacity::{FreeCapacity, NewNodes, ScoringStrategy, Search};
use crate::Cluster;
use crate::pods::PodInfo;
use crate::scheduler::placement;
use crate::scheduler::reason::ReasonKind;
use crate::scheduler::rejection::NodeRejection;

/// The work of moving one pod in the cluster's maps, in the steps of `WorkLimit`.
const MOVE: usize = 300;

/// More pods than this that found no node are tried again only once nothing else moves.
const FEW_HOMELESS: usize = 50;

pub struct SimulationRun<'p, 'a> {
    displaced_pods: &'p mut DisplacedPods<'a>,
    cluster: Cluster,
    nodes: Vec<&'a str>,
    budgets: Budgets<'a>,
    all_totals: Vec<RunTotals>,
    rng: Rng,
    scoring: ScoringStrategy,
    /// Of a hundred evicted pods, how many are replaced before the next is evicted.
    eagerness: u8,
    queue: Vec<Pod<'a>>,
    /// Why each displaced pod last found no node.
    rejections: HashMap<usize, Vec<NodeRejection>>,
    /// Pods that count as running, on nodes that do not exist yet.
    on_new_nodes: HashSet<(usize, &'a str)>,
    has_preempted: bool,
}

impl<'p, 'a> SimulationRun<'p, 'a> {
    /// The first evicts all that it may before anything is replaced, which shows the deepest gap.
    pub fn new(displaced_pods: &'p mut DisplacedPods<'a>, seed: u64) -> Self {
        let nodes = displaced_pods
            .start
            .pods
            .hosts()
            .filter(|(_, host)| !host.is_fargate)
            .map(|(node, _)| node.name())
            .collect();
        let scoring = match seed % 5 {
            0 | 3 => ScoringStrategy::Emptiest,
            4 => ScoringStrategy::Fullest,
            _ => ScoringStrategy::Any,
        };
        let cluster = displaced_pods.start.clone();
        let budgets = displaced_pods.budgets.clone();
        let rng = Rng::with_seed(seed);
        let (all_totals, queue, rejections, on_new_nodes) = Default::default();
        let eagerness = (seed % 3) as u8 * 50;
        Self {
            displaced_pods,
            cluster,
            nodes,
            budgets,
            all_totals,
            rng,
            scoring,
            eagerness,
            queue,
            rejections,
            on_new_nodes,
            has_preempted: false,
        }
    }

    /// Goes on until no pod can be evicted or placed.
    pub fn through(mut self, displaced: Vec<Pod<'a>>) -> Vec<RunTotals> {
        for pod in displaced {
            if pod.phase == PodPhase::ToEvict { self.evict(pod) } else { self.queue.push(pod) }
        }
        let mut unplaced = Vec::new();
        let mut has_changed = false;
        loop {
            let has_moved = self.pass(&mut unplaced);
            has_changed |= has_moved;
            if !has_changed {
                break;
            } else if !has_moved || unplaced.len() < FEW_HOMELESS && self.rng.bool() {
                let hopeful: Vec<Pod> = unplaced.extract_if(.., |pod| self.may_yet_fit(&pod.displaced_pod)).collect();
                self.queue.extend(hopeful);
                has_changed = has_moved;
            }
        }
        for pod in unplaced.iter() {
            self.strand(pod);
        }
        for Pod { displaced_pod, .. } in std::mem::take(&mut self.queue) {
            self.totals(&displaced_pod, |totals| totals.blocked += 1);
            if let Some(eviction_result) = self
                .displaced_pods
                .eviction_results
                .get_mut(displaced_pod.eviction_result)
                .filter(|eviction_result| eviction_result.budget.is_empty())
            {
                eviction_result.budget = self.budgets.why_not(&displaced_pod.budgets);
            }
        }
        self.all_totals
    }

    /// Gives each pod of the queue a turn, and says whether any moved.
    fn pass(&mut self, unplaced: &mut Vec<Pod<'a>>) -> bool {
        let mut turns = std::mem::take(&mut self.queue);
        let mut refused = HashSet::default();
        let mut has_moved = false;
        self.rng.shuffle(&mut turns);
        while let Some(pod) = turns.pop() {
            match pod.phase {
                PodPhase::Unplaced if !refused.contains(&pod.displaced_pod.id) && self.place(&pod) => has_moved = true,
                PodPhase::Unplaced => {
                    refused.insert(pod.displaced_pod.id);
                    unplaced.push(pod);
                }
                _ if self.budgets.allow(&pod.displaced_pod.budgets, pod.displaced_pod.was_ready) => {
                    let waiting = self.queue.len();
                    self.evict(pod);
                    if self.rng.u8(..100) < self.eagerness {
                        turns.extend(self.queue.drain(waiting..));
                    }
                    has_moved = true;
                }
                _ => self.queue.push(pod),
            }
        }
        has_moved
    }

    fn totals(&mut self, displaced_pod: &DisplacedPod, change: impl FnOnce(&mut RunTotals)) {
        let known = self.all_totals.len();
        self.all_totals
            .extend(self.displaced_pods.eviction_results.iter().skip(known).map(super::EvictionResult::untouched));
        if let Some(totals) = self.all_totals.get_mut(displaced_pod.eviction_result) {
            change(totals);
            totals.fewest_ready = totals.fewest_ready.min(totals.ready);
        }
    }

    /// Its replacement, if it gets one, joins the queue.
    fn evict(&mut self, pod: Pod<'a>) {
        let namespace = &pod.displaced_pod.pod_info.namespace;
        let was_ready = self.cluster.pods.named(namespace, pod.name).is_some_and(|(_, pod_info, _)| pod_info.ready);
        self.displaced_pods.work.spend(MOVE);
        self.cluster.pods.remove_pod(namespace, pod.name);
        self.budgets.count(&pod.displaced_pod.budgets, -i64::from(was_ready));
        self.totals(&pod.displaced_pod, |totals| {
            (totals.evicted, totals.ready) = (totals.evicted + 1, totals.ready.saturating_sub(was_ready.into()));
        });
        if self
            .displaced_pods
            .eviction_results
            .get(pod.displaced_pod.eviction_result)
            .is_some_and(|eviction_result| !eviction_result.is_bare())
        {
            self.queue.push(Pod { phase: PodPhase::Unplaced, ..pod });
        }
    }

    fn place(&mut self, pod: &Pod<'a>) -> bool {
        let displaced_pod = &pod.displaced_pod;
        let DisplacedPods { start, work, eviction, lowest_priority, .. } = &*self.displaced_pods;
        let is_refused = self
            .displaced_pods
            .eviction_results
            .get(displaced_pod.eviction_result)
            .is_some_and(|eviction_result| eviction_result.refusal.is_some());
        let new = displaced_pod.pending_pod(start, work);
        if is_refused
            || new.workload.kind == Kind::DaemonSet
            || !new.spec.scheduling_gates.is_empty()
            || self.awaited(pod).is_some()
        {
            return false;
        }
        let was_on_fargate = || {
            let old = self.displaced_pods.before.pods.named(&displaced_pod.pod_info.namespace, pod.name);
            old.and_then(|(.., node)| self.displaced_pods.before.pods.node_info(node))
                .is_some_and(|(_, host)| host.is_fargate)
        };
        let search = Search {
            cluster: &self.cluster,
            nodes: &self.nodes,
            scoring: self.scoring,
            may_preempt: displaced_pod.pod_info.priority > *lowest_priority,
        };
        let (node, victims) = match new.workload.node_name() {
            name if self.cluster.pods.node_info(name).is_some() => (name.to_owned(), Vec::new()),
            name if !name.is_empty() => return false,
            _ if new.is_on_fargate() || was_on_fargate() => return self.add_node(pod, usize::MAX, "Fargate"),
            _ => match search.room_for(&new, &mut self.rng) {
                FreeCapacity::On { node, victims } => (node, victims),
                FreeCapacity::Nowhere(rejections) => {
                    let offer =
                        displaced_pod.new_nodes.get_or_init(|| NewNodes::ask(&new, &rejections, eviction, start));
                    self.rejections.insert(displaced_pod.id, rejections);
                    return self.add_node(pod, offer.pods, &offer.supplier);
                }
            },
        };
        for victim in victims.iter() {
            self.preempt(victim, &node);
        }
        self.displaced_pods.work.spend(MOVE);
        self.cluster.pods.place(pod.name, PodInfo::clone(&displaced_pod.pod_info), &node);
        self.start(displaced_pod);
        true
    }

    fn start(&mut self, displaced_pod: &DisplacedPod) {
        self.budgets.count(&displaced_pod.budgets, displaced_pod.pod_info.ready.into());
        self.totals(displaced_pod, |totals| totals.ready += usize::from(displaced_pod.pod_info.ready));
    }

    /// `most` is how many of its workload's pods can get one.
    fn add_node(&mut self, pod: &Pod<'a>, most: usize, supplier: &str) -> bool {
        if self.all_totals.get(pod.displaced_pod.eviction_result).map_or(0, |totals| totals.on_new_nodes) >= most {
            return false;
        }
        if let Some(eviction_result) = self.displaced_pods.eviction_results.get_mut(pod.displaced_pod.eviction_result) {
            supplier.clone_into(&mut eviction_result.supplier);
        }
        self.on_new_nodes.insert((pod.displaced_pod.eviction_result, pod.name));
        self.totals(&pod.displaced_pod, |totals| totals.on_new_nodes += 1);
        self.start(&pod.displaced_pod);
        true
    }

    fn preempt(&mut self, victim: &Arc<PodInfo>, node: &str) {
        let is_it = |(_, pod_info, on): &(&str, &PodInfo, &str)| std::ptr::eq(*pod_info, &**victim) && *on == node;
        let Some(name) = self.cluster.pods.named_in(&victim.namespace).find(is_it).map(|(name, ..)| name.to_owned())
        else {
            return;
        };
        self.has_preempted = true;
        match self.displaced_pods.named(&victim.namespace, &name).filter(|_| !victim.terminating) {
            Some(pod) => {
                self.queue.retain(|other| {
                    other.name != name || other.displaced_pod.eviction_result != pod.displaced_pod.eviction_result
                });
                self.totals(&pod.displaced_pod, |totals| totals.preempted += 1);
                self.evict(pod);
            }
            None => self.cluster.pods.remove_pod(&victim.namespace, &name),
        }
    }

    /// A StatefulSet makes a pod only once those before it are ready.
    fn awaited(&self, pod: &Pod) -> Option<String> {
        let set = &self.displaced_pods.eviction_results.get(pod.displaced_pod.eviction_result)?.workload;
        let (_, ordinal) = pod.name.rsplit_once('-')?;
        if set.kind != Kind::StatefulSet || set.spec.pod_management_policy == "Parallel" {
            return None;
        }
        let mut earlier = (set.spec.ordinals.start..ordinal.parse().ok()?)
            .rev()
            .take(100)
            .map(|ordinal| format!("{}-{ordinal}", set.metadata.name));
        earlier.find(|name| match self.cluster.pods.named(set.namespace(), name) {
            _ if self.on_new_nodes.contains(&(pod.displaced_pod.eviction_result, name)) => false,
            Some((_, pod_info, _)) => !pod_info.ready,
            None => self.displaced_pods.before.pods.named(set.namespace(), name).is_some(),
        })
    }

    /// Whether what other pods do could make room for it.
    fn may_yet_fit(&self, displaced_pod: &DisplacedPod) -> bool {
        let is_lasting = |rejection: &NodeRejection| {
            let stays_full = !self.has_preempted && !rejection.node.spec.unschedulable;
            rejection
                .reasons
                .iter()
                .any(|each| each.obstacle < ReasonKind::Full || each.obstacle == ReasonKind::Full && stays_full)
        };
        self.rejections.get(&displaced_pod.id).is_none_or(|rejections| !rejections.iter().all(is_lasting))
    }

    fn strand(&mut self, pod: &Pod<'a>) {
        let displaced_pod = &pod.displaced_pod;
        self.totals(displaced_pod, |totals| totals.unplaced += 1);
        let awaited = self.awaited(pod);
        let DisplacedPods { start, work, advisor, eviction_results, .. } = &mut *self.displaced_pods;
        let Some(eviction_result) = eviction_results.get_mut(displaced_pod.eviction_result) else { return };
        let new = displaced_pod.pending_pod(start, work);
        match (awaited, self.rejections.remove(&displaced_pod.id), displaced_pod.new_nodes.get()) {
            (None, Some(rejections), Some(offer)) if !eviction_result.has_rejections => {
                let fit_error = placement::fit_error(1, 0, [rejections, offer.rejections.clone()].concat(), None);
                eviction_result.obstacles = advisor.explain(&fit_error, &new);
                eviction_result.has_rejections = true;
                let foreign = if !new.has_default_scheduler() {
                    Some("its own scheduler may choose other nodes".to_owned())
                } else {
                    None
                };
                eviction_result.doubt = offer.doubt.clone().or(foreign);
            }
            _ if !eviction_result.obstacles.is_empty() => {}
            (Some(name), ..) => {
                eviction_result.obstacles =
                    vec![format!("its StatefulSet makes {} only once {name} is ready", pod.name)]
            }
            _ if !new.workload.node_name().is_empty() => {
                eviction_result.obstacles = vec![format!("its template names node {}", new.workload.node_name())]
            }
            _ => {}
        }
    }
}
