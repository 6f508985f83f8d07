//! What becomes of the pods of nodes that are drained, rolled or lost.
//!
//! The outcome can depend on the order of evictions and on the scheduler's choice among nodes. So it is simulated several
//! times, with other choices each time, and only what every run agrees on is sure.

mod budgets;
mod displaced_pod;
mod eviction_result;
mod free_capacity;
mod karpenter;
mod new_nodes;
mod platform;
mod simulation;
mod successor;
mod uncounted;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foregate_model::findings::sentence::Evidence;
use foregate_model::kinds::pod::Toleration;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Object, ObjectRef};

use self::displaced_pod::DisplacedPods;
pub use self::eviction_result::{CountRange, EvictionResult, Holder, Outage, Refusal};
use self::simulation::SimulationRun;
use self::successor::Successor;
pub use self::uncounted::Uncounted;
use super::pending_pod::PendingPod;
use super::placement::FitError;
use crate::Cluster;
use crate::work_limit::WorkLimit;

/// Beyond the least, runs go on only while all of them together have taken less than `WORK`.
const PLAYS: std::ops::Range<u64> = 2..150;
const WORK: usize = 40_000_000;

#[derive(Clone, Default)]
pub struct Eviction {
    pub drained: BTreeSet<String>,
    /// Each is replaced by a new node of the same shape.
    pub rolled: BTreeSet<String>,
    pub lost: BTreeSet<String>,
    /// No node can be launched in these.
    pub lost_zones: Vec<String>,
    /// Pods that are deleted by name.
    pub deleted: BTreeSet<ObjectRef>,
}

/// What only the rules know.
pub trait Advisor {
    /// Why a new pod of the workload would not start, wherever it is placed.
    fn refusal(&self, workload: &Arc<Workload>) -> Option<Refusal>;
    /// Those that a webhook is known to add.
    fn tolerations(&self, pod: &PendingPod) -> Vec<Toleration>;
    fn explain(&self, fit_error: &FitError, pod: &PendingPod) -> Vec<Evidence>;
}

/// Of the workloads that lose a pod, or may.
pub type EvictionResults = BTreeMap<ObjectRef, EvictionResult>;

impl Eviction {
    /// `cluster` is `original` without the objects that are deleted.
    pub fn eviction_results(&self, original: &Cluster, cluster: &Cluster, advisor: &dyn Advisor) -> EvictionResults {
        if self.drained.is_empty() && self.rolled.is_empty() && self.lost.is_empty() && self.deleted.is_empty() {
            return EvictionResults::new();
        }
        let start = self.cordoned(cluster);
        let work = WorkLimit::new(usize::MAX);
        let rolled = self.rolled.iter().filter_map(|name| cluster.pods.node_info(name));
        let successors: Vec<Successor> = rolled.map(|(node, _)| Successor::of(node)).collect();
        let mut displaced_pods = DisplacedPods::new(self, original, cluster, &start, advisor, &work);
        let displaced = displaced_pods.displaced();
        let mut runs = Vec::new();
        for seed in 0..PLAYS.end {
            if seed >= PLAYS.start && usize::MAX - work.left() > WORK {
                break;
            }
            runs.push(SimulationRun::new(&mut displaced_pods, seed).through(displaced.clone(), &successors));
        }
        let eviction_results = eviction_result::sum_up(displaced_pods.eviction_results, &runs);
        eviction_results.into_iter().map(|eviction_result| (eviction_result.workload.id(), eviction_result)).collect()
    }

    /// The cluster before any pod has moved.
    fn cordoned(&self, cluster: &Cluster) -> Cluster {
        let mut start = cluster.clone();
        for (node, _) in self.drained.union(&self.rolled).filter_map(|name| cluster.pods.node_info(name)) {
            let mut node = node.clone();
            Arc::make_mut(&mut node).spec.unschedulable = true;
            start.insert(Object::Node(node));
        }
        for (node, _) in self.lost.iter().filter_map(|name| cluster.pods.node_info(name)) {
            start.remove(&ObjectRef::of(Kind::Node, &node.metadata));
            if let Some(mut pool) = node.pool().and_then(|name| start.node_pools().named(name)).cloned() {
                pool.status.resources.subtract(&node.status.capacity);
                start.insert(Object::NodePool(Arc::new(pool)));
            }
        }
        start
    }
}
