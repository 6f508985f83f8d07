//! The nodes that a pod could ever be given, however full or unwell they are now.

use super::candidate::Candidate;
use super::miss::Miss;
use super::supply;
use super::trial::Trial;
use crate::cluster::Cluster;
use crate::model::node::Node;

#[derive(Default)]
pub struct Landing<'a> {
    pub nodes: Vec<&'a Node>,
    /// An imagined node of each pool, and of each empty group, that would take the pod.
    pub new_nodes: Vec<Miss>,
    /// Why there may be still other nodes.
    pub unseen: Option<String>,
}

impl<'a> Landing<'a> {
    pub fn is_nowhere(&self) -> bool {
        self.nodes.is_empty() && self.new_nodes.is_empty() && self.unseen.is_none()
    }

    pub fn of(pod: &Candidate, cluster: &'a Cluster) -> Self {
        if !pod.workload.node_name().is_empty() {
            let named = cluster.pods.host(pod.workload.node_name()).map(|(node, _)| node.as_ref());
            return Self { nodes: Vec::from_iter(named), ..Self::default() };
        } else if pod.is_on_fargate() {
            return Self::default();
        }
        let (trial, mut reasons) = (Trial::new(pod, cluster), Vec::new());
        let open = cluster.pods.hosts().filter(|(node, host)| {
            trial.check(node, host, &mut reasons);
            !host.is_fargate && reasons.iter().all(|reason| !reason.obstacle.is_permanent())
        });
        let nodes = open.map(|(node, _)| node.as_ref()).collect();
        let foreign = (!pod.has_default_scheduler()).then(|| "its own scheduler may choose other nodes".to_owned());
        let unseen = foreign.or_else(|| supply::unseen_capacity(cluster, &[]));
        Self { nodes, new_nodes: supply::new_nodes(pod, cluster), unseen }
    }
}
