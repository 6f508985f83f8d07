//! The nodes that a watch has lately seen leave.

use std::sync::Arc;

use foregate_model::kinds::node::Node;
use imbl::Vector;
use jiff::{SignedDuration, Timestamp};

const REMEMBERED_FOR: SignedDuration = SignedDuration::from_hours(1);
const LIMIT: usize = 1_000;

/// Latest first, each with the time at which it left.
#[derive(Clone, Default)]
pub struct RemovedNodes(Vector<(Timestamp, Arc<Node>)>);

impl RemovedNodes {
    /// A node of Fargate or Karpenter is never replaced as such, so their profiles and pools speak for them.
    pub fn insert(&mut self, node: &Arc<Node>, now: Timestamp) {
        if !node.is_fargate() && !node.labels().has("karpenter.sh/nodepool") {
            self.0.push_front((now, node.clone()));
            let kept = self.recent(now).count().min(LIMIT);
            self.0 = self.0.take(kept);
        }
    }

    pub fn recent(&self, now: Timestamp) -> impl Iterator<Item = (Timestamp, &Arc<Node>)> {
        self.0
            .iter()
            .map(|(left, node)| (*left, node))
            .take_while(move |(left, _)| now.duration_since(*left) < REMEMBERED_FOR)
    }
}
