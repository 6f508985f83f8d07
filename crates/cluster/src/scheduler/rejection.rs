//! Nodes that refuse a pod, grouped by their reasons.

use std::sync::Arc;

use foregate_model::kinds::node::Node;
use foregate_model::{ObjectRef, Quantity};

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
    /// The rest of the group. They may differ from `node` in their labels and in how much they have.
    pub others: Vec<Arc<Node>>,
    /// For each reason, the least and the most that a node of the group has.
    amounts: Vec<(Quantity, Quantity)>,
    /// What a pool's own settings have to do with it.
    pub remark: Option<String>,
}

impl NodeRejection {
    pub fn new(source: Source, node: Arc<Node>, reasons: Vec<Reason>) -> Self {
        Self { source, node, reasons, others: Vec::new(), amounts: Vec::new(), remark: None }
    }

    pub fn count(&self) -> usize {
        1 + self.others.len()
    }

    /// The least and the most that a node of the group has of what one of its reasons is about.
    pub fn amounts(&self, reason: &Reason) -> (Quantity, Quantity) {
        let of_group = self.reasons.iter().zip(&self.amounts).find(|(own, _)| *own == reason);
        of_group.map_or((reason.available, reason.available), |(_, amounts)| *amounts)
    }

    fn add(&mut self, node: &Arc<Node>, reasons: &[Reason]) {
        if self.others.is_empty() {
            self.amounts = self.reasons.iter().map(|reason| (reason.available, reason.available)).collect();
        }
        for ((least, most), reason) in self.amounts.iter_mut().zip(reasons) {
            *least = reason.available.min(*least);
            *most = reason.available.max(*most);
        }
        let mut other = node.clone();
        if room(reasons).gt(room(&self.reasons)) {
            std::mem::swap(&mut self.node, &mut other);
            self.reasons = reasons.to_vec();
        }
        self.others.push(other);
    }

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
    let new = || NodeRejection::new(Source::Existing, node.clone(), reasons.to_vec());
    if let Some(rejection) = rejections.iter_mut().find(|rejection| rejection.is_like(node, reasons)) {
        rejection.add(node, reasons);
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
