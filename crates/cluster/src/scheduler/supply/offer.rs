//! What one pool or group can do for a pod.

use super::catalogue::Reserve;
use super::node_template::NodeTemplate;
use crate::Cluster;
use crate::scheduler::pending_pod::PendingPod;
use crate::scheduler::reason::ReasonKind;
use crate::scheduler::rejection::{NodeRejection, Source};

/// The best that one pool or group can do. The miss has no reasons if it can take all the pods.
pub struct Offer {
    pub rejection: NodeRejection,
    pub pods: u32,
    /// The pod fits if the system keeps less of the node than usual.
    pub is_borderline: bool,
}

pub fn offer(node_template: &mut NodeTemplate, source: Source, pod: &PendingPod, cluster: &Cluster) -> Option<Offer> {
    let best = node_template.best_for(pod, cluster)?;
    let only_size =
        !best.reasons.is_empty() && best.reasons.iter().all(|reason| reason.obstacle == ReasonKind::TooLarge);
    let is_borderline = only_size && node_template.reserve == Reserve::Usual && {
        node_template.reserve = Reserve::Least;
        node_template.best_for(pod, cluster).is_some_and(|generous| generous.reasons.is_empty())
    };
    let pods = if best.reasons.is_empty() { u32::MAX } else { 0 };
    Some(Offer { rejection: NodeRejection::new(source, best.node, best.reasons), pods, is_borderline })
}
