//! Nodes that refuse a pod, grouped by their reasons.

use std::sync::Arc;

use foregate_model::ObjectRef;
use foregate_model::kinds::node::Node;

use super::reason::{Reason, ReasonKind};

/// Only this many different sets of reasons are kept, the nearest.
const MISS_LIMIT: usize = 64;

/// Where a node is, or would come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Existing,
    /// It left a short while ago.
    RemovedNode,
    Pool(ObjectRef),
    Group(String),
}

/// Nodes that refuse the pod for the same reasons.
#[derive(Clone)]
pub struct NodeRejection {
    pub source: Source,
    /// The one that comes nearest. For a pool or a group it is a template node.
    pub node: Arc<Node>,
    pub reasons: Vec<Reason>,
    pub count: usize,
    /// What a pool's own settings have to do with it.
    pub remark: Option<String>,
}

impl NodeRejection {
    pub fn has(&self, obstacle: ReasonKind) -> bool {
        self.reason(obstacle).is_some()
    }

    pub fn reason(&self, obstacle: ReasonKind) -> Option<&Reason> {
        self.reasons.iter().find(|reason| reason.obstacle == obstacle)
    }

    pub fn is_permanent(&self) -> bool {
        self.reasons.iter().any(|reason| reason.obstacle.is_permanent())
    }

    pub fn distance(&self) -> u32 {
        Reason::distance(&self.reasons)
    }

    fn is_like(&self, node: &Node, reasons: &[Reason]) -> bool {
        let alike = |(mine, theirs): (&Reason, &Reason)| match mine.obstacle {
            _ if mine.obstacle != theirs.obstacle => false,
            ReasonKind::Taint => self.node.spec.taints.get(mine.index) == node.spec.taints.get(theirs.index),
            _ => mine.index == theirs.index,
        };
        self.reasons.len() == reasons.len() && self.reasons.iter().zip(reasons).all(alike)
    }
}

/// Orders alike nodes by what they have of the resources that are short.
pub fn room(reasons: &[Reason]) -> impl Iterator<Item = i128> {
    reasons.iter().map(|reason| reason.available.milli())
}

pub fn record(rejections: &mut Vec<NodeRejection>, node: &Arc<Node>, reasons: &[Reason]) {
    let is_full = rejections.len() >= MISS_LIMIT;
    let new = || NodeRejection {
        source: Source::Existing,
        node: node.clone(),
        reasons: reasons.to_vec(),
        count: 1,
        remark: None,
    };
    if let Some(rejection) = rejections.iter_mut().find(|rejection| rejection.is_like(node, reasons)) {
        rejection.count += 1;
        if room(reasons).gt(room(&rejection.reasons)) {
            *rejection = NodeRejection { count: rejection.count, ..new() };
        }
    } else if let Some(farthest) =
        rejections.iter_mut().filter(|_| is_full).max_by_key(|rejection| rejection.distance())
    {
        let new = new();
        if new.distance() < farthest.distance() {
            *farthest = new;
        }
    } else {
        rejections.push(new());
    }
}
