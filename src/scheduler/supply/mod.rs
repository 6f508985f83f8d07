//! Nodes that do not exist yet.

use super::candidate::Candidate;
use super::placement::Miss;
use crate::cluster::Cluster;

pub enum Supply {
    Can,
    Cannot { misses: Vec<Miss>, doubt: Option<String> },
}

/// Whether something would add a node for a pod that the existing nodes refuse.
pub fn ask(_pod: &Candidate, cluster: &Cluster, _existing: &[Miss]) -> Supply {
    if other_shapes(cluster).is_some() { Supply::Can } else { Supply::Cannot { misses: Vec::new(), doubt: None } }
}

/// Says so if nodes unlike the present ones may appear.
pub fn other_shapes(cluster: &Cluster) -> Option<String> {
    let groups =
        cluster.eks_configs.all().any(|each| !each.node_groups.is_empty() || !each.managed_node_groups.is_empty());
    (groups || !cluster.node_pools.is_empty() || cluster.autoscaler_statuses().next().is_some())
        .then(|| "an autoscaler may add nodes of another shape".to_owned())
}
