//! Which pods Fargate takes, and whether anything else could run the rest.

use crate::cluster::Cluster;
use crate::model::workload::Workload;
use crate::model::{Basis, Finding, Kind};
use crate::rules::schedule::outlook::dormancy;
use crate::rules::{Context, Pods};
use crate::scheduler::candidate::Candidate;

/// What would keep a pod from running on Fargate, were it claimed.
pub type Faults = fn(&Pods, &Cluster) -> Vec<Finding>;

/// Reports the faults of a pod that Fargate takes. There is no way back to EC2 for such a pod.
pub fn if_claimed(pods: &Pods, context: &mut Context, faults: Faults) {
    if !pods.candidate().is_on_fargate() {
        return;
    }
    for mut finding in faults(pods, context.cluster) {
        if let Some(profile) = pods.candidate().fargate {
            finding = finding
                .evidence(format!(
                    "Fargate profile {} takes the pod, and there is no falling back to EC2",
                    profile.name
                ))
                .rests_on([Basis::all(Kind::ClusterConfig, "")])
                .doubted(context.cluster.why_unknown(Kind::ClusterConfig));
        }
        context.report(finding.doubted(dormancy(pods)));
    }
}

pub fn pending(field: crate::model::FieldPath, why: impl std::fmt::Display) -> Finding {
    Finding::fails(field, format!("will stay Pending: {why}")).stops_pods()
}

pub const OR_EC2: &str = "or run the pod on EC2 by keeping it out of the profile";

pub fn is_claimed(workload: &Workload, cluster: &Cluster) -> bool {
    Candidate::new(workload, cluster).is_on_fargate()
}

/// Whether EC2 nodes may appear, as far as can be told.
pub fn may_add_nodes(cluster: &Cluster) -> bool {
    !cluster.node_pools.is_empty()
        || cluster.autoscaler_statuses().next().is_some()
        || cluster.eks_configs.all().any(|config| {
            !config.managed_node_groups.is_empty()
                || !config.node_groups.is_empty()
                || config.auto_mode_config.enabled
                || config.karpenter.is_some()
                || config.node_groups_unread.is_some()
        })
}
