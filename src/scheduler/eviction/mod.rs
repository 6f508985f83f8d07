//! What becomes of the pods of nodes that are drained or lost.
//!
//! The outcome can depend on the order of evictions and on the scheduler's choice among nodes. So it is played several
//! times, with other choices each time, and only what every play agrees on is sure.

mod budgets;
mod fate;
mod mover;
mod play;
mod room;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::fate::{Fate, Span};
use self::mover::Movers;
use self::play::Play;
use super::candidate::Candidate;
use super::placement::Stuck;
use crate::cluster::Cluster;
use crate::cluster::budget::Budget;
use crate::model::pod::Toleration;
use crate::model::workload::Workload;
use crate::model::{Kind, Object, ObjectRef};

/// Beyond the least, plays go on only while all of them together have taken less than `WORK`.
const PLAYS: std::ops::Range<u64> = 2..150;
const WORK: usize = 40_000_000;

#[derive(Clone, Default)]
pub struct Eviction {
    pub drained: BTreeSet<String>,
    pub lost: BTreeSet<String>,
    /// No node can be launched in these.
    pub lost_zones: Vec<String>,
    /// Pods that are deleted by name.
    pub deleted: BTreeSet<ObjectRef>,
}

/// What only the rules know.
pub trait Advisor {
    /// Why a new pod of the workload would not start, wherever it is placed.
    fn refusal(&self, workload: &Arc<Workload>) -> Option<String>;
    /// Those that a webhook is known to add.
    fn tolerations(&self, pod: &Candidate) -> Vec<Toleration>;
    fn explain(&self, stuck: &Stuck, pod: &Candidate) -> Vec<String>;
}

/// Of the workloads that lose a pod, or may.
pub type Fates = BTreeMap<ObjectRef, Fate>;

impl Eviction {
    pub fn fates(&self, cluster: &Cluster, advisor: &dyn Advisor) -> Fates {
        if self.drained.is_empty() && self.lost.is_empty() && self.deleted.is_empty() {
            return Fates::new();
        }
        let (start, work) = (self.cordoned(cluster), Budget::new(usize::MAX));
        let mut movers = Movers::new(self, cluster, &start, advisor, &work);
        let (displaced, mut plays) = (movers.displaced(), Vec::new());
        for seed in 0..PLAYS.end {
            if seed >= PLAYS.start && usize::MAX - work.left() > WORK {
                break;
            }
            plays.push(Play::new(&mut movers, seed).through(displaced.clone()));
        }
        let fates = fate::sum_up(movers.fates, &plays);
        fates.into_iter().map(|fate| (fate.workload.id(), fate)).collect()
    }

    /// The cluster before any pod has moved.
    fn cordoned(&self, cluster: &Cluster) -> Cluster {
        let mut start = cluster.clone();
        for (node, _) in self.drained.iter().filter_map(|name| cluster.pods.host(name)) {
            let mut node = node.clone();
            Arc::make_mut(&mut node).spec.unschedulable = true;
            start.insert(Object::Node(node));
        }
        for (node, _) in self.lost.iter().filter_map(|name| cluster.pods.host(name)) {
            start.remove(&ObjectRef::of(Kind::Node, &node.metadata));
            if let Some(mut pool) = node.pool().and_then(|name| start.node_pools().named(name)).cloned() {
                pool.status.resources.subtract(&node.status.capacity);
                start.insert(Object::NodePool(Arc::new(pool)));
            }
        }
        start
    }
}
