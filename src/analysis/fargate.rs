//! Whether Fargate takes a pod, and whether anything else could.

use crate::cluster::Cluster;
use crate::model::workload::Workload;
use crate::scheduler::candidate::Candidate;

pub fn is_claimed(workload: &Workload, cluster: &Cluster) -> bool {
    Candidate::new(workload, cluster).is_on_fargate()
}

/// Whether EC2 nodes may appear, as far as can be told.
pub fn may_add_nodes(cluster: &Cluster) -> bool {
    !cluster.node_pools().is_empty()
        || cluster.autoscaler_statuses().next().is_some()
        || cluster.eks_configs().all().any(|config| {
            !config.managed_node_groups.is_empty()
                || !config.node_groups.is_empty()
                || config.auto_mode_config.enabled
                || config.karpenter.is_some()
                || config.node_groups_unread.is_some()
        })
}
