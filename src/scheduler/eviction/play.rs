//! One way in which an eviction can go.

use std::sync::Arc;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};

use super::budgets::Budgets;
use super::fate::Tally;
use super::mover::{Mover, Movers, Pod, Stage};
use super::room::{NewNodes, Room, Search, Taste};
use crate::cluster::Cluster;
use crate::cluster::pods::Shape;
use crate::model::Kind;
use crate::scheduler::miss::Miss;
use crate::scheduler::placement;
use crate::scheduler::reason::Obstacle;

/// The work of moving one pod in the cluster's maps, in the budget's units.
const MOVE: usize = 300;

/// More pods than this that found no node are tried again only once nothing else moves.
const FEW_HOMELESS: usize = 50;

pub struct Play<'p, 'a> {
    movers: &'p mut Movers<'a>,
    cluster: Cluster,
    nodes: Vec<&'a str>,
    budgets: Budgets<'a>,
    tallies: Vec<Tally>,
    rng: Rng,
    taste: Taste,
    /// Of a hundred evicted pods, how many are replaced before the next is evicted.
    eagerness: u8,
    queue: Vec<Pod<'a>>,
    /// Why each mover last found no node.
    misses: HashMap<usize, Vec<Miss>>,
    /// Pods that count as running, on nodes that do not exist yet.
    on_new_nodes: HashSet<(usize, &'a str)>,
    has_preempted: bool,
}

impl<'p, 'a> Play<'p, 'a> {
    /// The first evicts all that it may before anything is replaced, which shows the deepest gap.
    pub fn new(movers: &'p mut Movers<'a>, seed: u64) -> Self {
        let nodes =
            movers.start.pods.hosts().filter(|(_, host)| !host.is_fargate).map(|(node, _)| node.name()).collect();
        let taste = match seed % 5 {
            0 | 3 => Taste::Emptiest,
            4 => Taste::Fullest,
            _ => Taste::Any,
        };
        let (cluster, budgets, rng) = (movers.start.clone(), movers.budgets.clone(), Rng::with_seed(seed));
        let (tallies, queue, misses, on_new_nodes) = Default::default();
        let eagerness = (seed % 3) as u8 * 50;
        Self {
            movers,
            cluster,
            nodes,
            budgets,
            tallies,
            rng,
            taste,
            eagerness,
            queue,
            misses,
            on_new_nodes,
            has_preempted: false,
        }
    }

    /// Goes on until no pod can be evicted or placed.
    pub fn through(mut self, displaced: Vec<Pod<'a>>) -> Vec<Tally> {
        for pod in displaced {
            if pod.stage == Stage::Doomed { self.evict(pod) } else { self.queue.push(pod) }
        }
        let (mut homeless, mut has_changed) = (Vec::new(), false);
        loop {
            let has_moved = self.pass(&mut homeless);
            has_changed |= has_moved;
            if !has_changed {
                break;
            } else if !has_moved || homeless.len() < FEW_HOMELESS && self.rng.bool() {
                let hopeful: Vec<Pod> = homeless.extract_if(.., |pod| self.may_yet_fit(&pod.mover)).collect();
                self.queue.extend(hopeful);
                has_changed = has_moved;
            }
        }
        homeless.iter().for_each(|pod| self.strand(pod));
        for Pod { mover, .. } in std::mem::take(&mut self.queue) {
            self.tally(&mover, |tally| tally.blocked += 1);
            if let Some(fate) = self.movers.fates.get_mut(mover.fate).filter(|fate| fate.budget.is_empty()) {
                fate.budget = self.budgets.why_not(&mover.budgets);
            }
        }
        self.tallies
    }

    /// Gives each pod of the queue a turn, and says whether any moved.
    fn pass(&mut self, homeless: &mut Vec<Pod<'a>>) -> bool {
        let (mut turns, mut refused, mut has_moved) = (std::mem::take(&mut self.queue), HashSet::default(), false);
        self.rng.shuffle(&mut turns);
        while let Some(pod) = turns.pop() {
            match pod.stage {
                Stage::Unplaced if !refused.contains(&pod.mover.id) && self.place(&pod) => has_moved = true,
                Stage::Unplaced => {
                    refused.insert(pod.mover.id);
                    homeless.push(pod);
                }
                _ if self.budgets.allow(&pod.mover.budgets, pod.mover.was_ready) => {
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

    fn tally(&mut self, mover: &Mover, change: impl FnOnce(&mut Tally)) {
        let known = self.tallies.len();
        self.tallies.extend(self.movers.fates.iter().skip(known).map(super::Fate::untouched));
        if let Some(tally) = self.tallies.get_mut(mover.fate) {
            change(tally);
            tally.fewest_ready = tally.fewest_ready.min(tally.ready);
        }
    }

    /// Its replacement, if it gets one, joins the queue.
    fn evict(&mut self, pod: Pod<'a>) {
        let namespace = &pod.mover.shape.namespace;
        let was_ready = self.cluster.pods.named(namespace, pod.name).is_some_and(|(_, shape, _)| shape.ready);
        self.movers.work.spend(MOVE);
        self.cluster.pods.remove_pod(namespace, pod.name);
        self.budgets.count(&pod.mover.budgets, -i64::from(was_ready));
        self.tally(&pod.mover, |tally| {
            (tally.evicted, tally.ready) = (tally.evicted + 1, tally.ready.saturating_sub(was_ready.into()));
        });
        if self.movers.fates.get(pod.mover.fate).is_some_and(|fate| !fate.is_bare()) {
            self.queue.push(Pod { stage: Stage::Unplaced, ..pod });
        }
    }

    fn place(&mut self, pod: &Pod<'a>) -> bool {
        let (mover, Movers { start, work, eviction, lowest_priority, .. }) = (&pod.mover, &*self.movers);
        let is_refused = self.movers.fates.get(mover.fate).is_some_and(|fate| fate.refusal.is_some());
        let new = mover.candidate(start, work);
        if is_refused
            || new.workload.kind == Kind::DaemonSet
            || !new.spec.scheduling_gates.is_empty()
            || self.awaited(pod).is_some()
        {
            return false;
        }
        let was_on_fargate = || {
            let old = self.movers.before.pods.named(&mover.shape.namespace, pod.name);
            old.and_then(|(.., node)| self.movers.before.pods.host(node)).is_some_and(|(_, host)| host.is_fargate)
        };
        let search = Search {
            cluster: &self.cluster,
            nodes: &self.nodes,
            taste: self.taste,
            may_preempt: mover.shape.priority > *lowest_priority,
        };
        let (node, victims) = match new.workload.node_name() {
            name if self.cluster.pods.host(name).is_some() => (name.to_owned(), Vec::new()),
            name if !name.is_empty() => return false,
            _ if new.is_on_fargate() || was_on_fargate() => return self.add_node(pod, usize::MAX, "Fargate"),
            _ => match search.room_for(&new, &mut self.rng) {
                Room::On { node, victims } => (node, victims),
                Room::Nowhere(misses) => {
                    let offer = mover.new_nodes.get_or_init(|| NewNodes::ask(&new, &misses, eviction, start));
                    self.misses.insert(mover.id, misses);
                    return self.add_node(pod, offer.pods, &offer.supplier);
                }
            },
        };
        victims.iter().for_each(|victim| self.preempt(victim, &node));
        self.movers.work.spend(MOVE);
        self.cluster.pods.place(pod.name, Shape::clone(&mover.shape), &node);
        self.start(mover);
        true
    }

    fn start(&mut self, mover: &Mover) {
        self.budgets.count(&mover.budgets, mover.shape.ready.into());
        self.tally(mover, |tally| tally.ready += usize::from(mover.shape.ready));
    }

    /// `most` is how many of its workload's pods can get one.
    fn add_node(&mut self, pod: &Pod<'a>, most: usize, supplier: &str) -> bool {
        if self.tallies.get(pod.mover.fate).map_or(0, |tally| tally.on_new_nodes) >= most {
            return false;
        }
        self.movers.fates.get_mut(pod.mover.fate).into_iter().for_each(|fate| supplier.clone_into(&mut fate.supplier));
        self.on_new_nodes.insert((pod.mover.fate, pod.name));
        self.tally(&pod.mover, |tally| tally.on_new_nodes += 1);
        self.start(&pod.mover);
        true
    }

    fn preempt(&mut self, victim: &Arc<Shape>, node: &str) {
        let is_it = |(_, shape, on): &(&str, &Shape, &str)| std::ptr::eq(*shape, &**victim) && *on == node;
        let Some(name) = self.cluster.pods.named_in(&victim.namespace).find(is_it).map(|(name, ..)| name.to_owned())
        else {
            return;
        };
        self.has_preempted = true;
        match self.movers.named(&victim.namespace, &name).filter(|_| !victim.terminating) {
            Some(pod) => {
                self.queue.retain(|other| other.name != name || other.mover.fate != pod.mover.fate);
                self.tally(&pod.mover, |tally| tally.preempted += 1);
                self.evict(pod);
            }
            None => self.cluster.pods.remove_pod(&victim.namespace, &name),
        }
    }

    /// A StatefulSet makes a pod only once those before it are ready.
    fn awaited(&self, pod: &Pod) -> Option<String> {
        let set = &self.movers.fates.get(pod.mover.fate)?.workload;
        let (_, ordinal) = pod
            .name
            .rsplit_once('-')
            .filter(|_| set.kind == Kind::StatefulSet && set.spec.pod_management_policy != "Parallel")?;
        let mut earlier = (set.spec.ordinals.start..ordinal.parse().ok()?)
            .rev()
            .take(100)
            .map(|ordinal| format!("{}-{ordinal}", set.metadata.name));
        earlier.find(|name| match self.cluster.pods.named(set.namespace(), name) {
            _ if self.on_new_nodes.contains(&(pod.mover.fate, name)) => false,
            Some((_, shape, _)) => !shape.ready,
            None => self.movers.before.pods.named(set.namespace(), name).is_some(),
        })
    }

    /// Whether what other pods do could make room for it.
    fn may_yet_fit(&self, mover: &Mover) -> bool {
        let is_lasting = |miss: &Miss| {
            let stays_full = !self.has_preempted && !miss.node.spec.unschedulable;
            miss.reasons
                .iter()
                .any(|each| each.obstacle < Obstacle::Full || each.obstacle == Obstacle::Full && stays_full)
        };
        self.misses.get(&mover.id).is_none_or(|misses| !misses.iter().all(is_lasting))
    }

    fn strand(&mut self, pod: &Pod<'a>) {
        let mover = &pod.mover;
        self.tally(mover, |tally| tally.unplaced += 1);
        let (awaited, Movers { start, work, advisor, fates, .. }) = (self.awaited(pod), &mut *self.movers);
        let Some(fate) = fates.get_mut(mover.fate) else { return };
        let new = mover.candidate(start, work);
        match (awaited, self.misses.remove(&mover.id), mover.new_nodes.get()) {
            (None, Some(misses), Some(offer)) if !fate.has_misses => {
                let stuck = placement::stuck(1, 0, [misses, offer.misses.clone()].concat(), None);
                (fate.obstacles, fate.has_misses) = (advisor.explain(&stuck, &new), true);
                let foreign =
                    (!new.has_default_scheduler()).then(|| "its own scheduler may choose other nodes".to_owned());
                fate.doubt = offer.doubt.clone().or(foreign);
            }
            _ if !fate.obstacles.is_empty() => {}
            (Some(name), ..) => {
                fate.obstacles = vec![format!("its StatefulSet makes {} only once {name} is ready", pod.name)]
            }
            _ if !new.workload.node_name().is_empty() => {
                fate.obstacles = vec![format!("its template names node {}", new.workload.node_name())]
            }
            _ => {}
        }
    }
}
