//! Whether Fargate takes a pod, and whether anything else could.

use foregate_cluster::View;
use foregate_model::kinds::workload::Workload;

use super::placement::scheduling;

pub(crate) fn is_claimed(workload: &Workload, view: View) -> bool {
    scheduling::pending_pod(workload, view).is_on_fargate()
}

/// Whether EC2 nodes may appear, as far as can be told.
pub(crate) fn may_add_nodes(view: View) -> bool {
    !view.node_pools().is_empty()
        || view.autoscaler_statuses().next().is_some()
        || view.eks_configs().all().any(|config| {
            !config.managed_node_groups.is_empty()
                || !config.node_groups.is_empty()
                || config.auto_mode_config.enabled
                || config.karpenter.is_some()
                || config.node_groups_unread.is_some()
        })
}
