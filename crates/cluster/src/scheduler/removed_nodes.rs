//! A node that has just left may come back: a reclaimed spot instance is replaced by its group.

use super::filter_state::FilterState;
use super::pending_pod::PendingPod;
use super::reason::{Reason, ReasonKind};
use super::rejection::{NodeRejection, Source};
use crate::Cluster;
use crate::pods::NodeInfo;

/// The latest node to have left that could have taken the pod.
pub fn rejection(pod: &PendingPod, cluster: &Cluster) -> Option<NodeRejection> {
    let mut removed_nodes = cluster.removed_nodes.recent(cluster.as_of).peekable();
    removed_nodes.peek()?;
    let filter_state = FilterState::replacing(pod, cluster);
    let empty = NodeInfo::default();
    let mut reasons = Vec::new();
    let (left, node) = removed_nodes.find(|(_, node)| {
        filter_state.check(node, &empty, &mut reasons);
        !reasons.iter().any(|reason| reason.obstacle.is_permanent()) && cluster.pods.node_info(node.name()).is_none()
    })?;
    let mut rejection =
        NodeRejection::new(Source::RemovedNode, node.clone(), vec![Reason::new(ReasonKind::RemovedNode, 0)]);
    rejection.remark = Some(format!("left the cluster {} min ago", cluster.as_of.duration_since(left).as_mins()));
    Some(rejection)
}
