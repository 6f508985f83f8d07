//! The nodes that a pod could ever be given, however full or unwell they are now.

use foregate_model::kinds::node::Node;

use super::filter_state::FilterState;
use super::pending_pod::PendingPod;
use super::rejection::NodeRejection;
use super::supply;
use crate::Cluster;

#[derive(Default)]
pub struct EligibleNodes<'a> {
    pub nodes: Vec<&'a Node>,
    /// A template node of each pool, and of each empty group, that would take the pod.
    pub new_nodes: Vec<NodeRejection>,
    /// Why there may be still other nodes.
    pub unseen: Option<String>,
}

impl<'a> EligibleNodes<'a> {
    pub fn is_nowhere(&self) -> bool {
        self.nodes.is_empty() && self.new_nodes.is_empty() && self.unseen.is_none()
    }

    pub fn of(pod: &PendingPod, cluster: &'a Cluster) -> Self {
        if !pod.workload.node_name().is_empty() {
            let named = cluster.pods.node_info(pod.workload.node_name()).map(|(node, _)| node.as_ref());
            return Self { nodes: Vec::from_iter(named), ..Self::default() };
        } else if pod.is_on_fargate() {
            return Self::default();
        }
        let filter_state = FilterState::new(pod, cluster);
        let mut reasons = Vec::new();
        let open = cluster.pods.hosts().filter(|(node, host)| {
            filter_state.check(node, host, &mut reasons);
            !host.is_fargate && reasons.iter().all(|reason| !reason.obstacle.is_permanent())
        });
        let nodes = open.map(|(node, _)| node.as_ref()).collect();
        let foreign = if !pod.has_default_scheduler() {
            Some("its own scheduler may choose other nodes".to_owned())
        } else {
            None
        };
        let unseen = foreign.or_else(|| supply::unseen_capacity(cluster, &[]));
        Self { nodes, new_nodes: supply::new_nodes(pod, cluster), unseen }
    }
}
