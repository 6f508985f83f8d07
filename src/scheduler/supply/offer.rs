//! What one pool or group can do for a pod.

use super::blueprint::Blueprint;
use super::catalogue::Reserve;
use crate::cluster::Cluster;
use crate::scheduler::candidate::Candidate;
use crate::scheduler::miss::{Miss, Source};
use crate::scheduler::reason::Obstacle;

/// The best that one pool or group can do. The miss has no reasons if it can take all the pods.
pub struct Offer {
    pub miss: Miss,
    pub pods: u32,
    /// The pod fits if the system keeps less of the node than usual.
    pub is_borderline: bool,
}

pub fn offer(blueprint: &mut Blueprint, source: Source, pod: &Candidate, cluster: &Cluster) -> Option<Offer> {
    let best = blueprint.best_for(pod, cluster)?;
    let only_size = !best.reasons.is_empty() && best.reasons.iter().all(|reason| reason.obstacle == Obstacle::TooLarge);
    let is_borderline = only_size && blueprint.reserve == Reserve::Usual && {
        blueprint.reserve = Reserve::Least;
        blueprint.best_for(pod, cluster).is_some_and(|generous| generous.reasons.is_empty())
    };
    let pods = if best.reasons.is_empty() { u32::MAX } else { 0 };
    Some(Offer {
        miss: Miss { source, node: best.node, reasons: best.reasons, count: 1, remark: None },
        pods,
        is_borderline,
    })
}
