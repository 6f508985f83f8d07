//! Which pods Fargate takes, and whether anything else could run the rest.

use foregate_cluster::View;
use foregate_model::{Aspect, Doubt, Finding, Kind};

use crate::analysis::pods::Pods;
use crate::rules::Context;

/// What would keep a pod from running on Fargate, were it claimed.
pub type Faults = fn(&Pods, View) -> Vec<Finding>;

/// Reports the faults of a pod that Fargate takes. There is no way back to EC2 for such a pod.
pub fn if_claimed(pods: &Pods, context: &mut Context, faults: Faults) {
    if !pods.pending_pod().is_on_fargate() {
        return;
    }
    for mut finding in faults(pods, context.view) {
        if let Some(profile) = pods.pending_pod().fargate {
            finding = finding
                .evidence(format!(
                    "Fargate profile {} takes the pod, and there is no falling back to EC2",
                    profile.name
                ))
                .doubt(Doubt::Unseen, context.view.why_unknown(Kind::ClusterConfig));
        }
        context.report(finding);
    }
}

pub fn pending(field: foregate_model::FieldPath, why: impl std::fmt::Display) -> Finding {
    Finding::fails(field, format!("will stay Pending: {why}")).depends_on(Aspect::Placement).stops_pods()
}

pub const OR_EC2: &str = "or run the pod on EC2 by keeping it out of the profile";
