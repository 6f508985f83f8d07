use foregate_model::kinds::node::{COMPUTE_TYPE, Taint};
use foregate_model::{Finding, Kind};

use super::node_selector;
use crate::analysis::fargate::may_add_nodes;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "fargate/daemon-set",
    summary: "A DaemonSet would leave pods Pending on Fargate nodes, or has no other nodes",
    documentation: "\
Fargate runs no DaemonSet. One that tolerates every taint gets a pod for each Fargate node all the same; these stay \
Pending, stall its rollouts and make `helm --wait` time out. In a cluster with only Fargate it runs nowhere. Its pods on \
EC2 work, so the verdict is `suspect`.

Require the node affinity `eks.amazonaws.com/compute-type NotIn [fargate]`. On Fargate, run the agent as a sidecar.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    if workload.kind != Kind::DaemonSet || !view.has_fargate_nodes() && view.fargate_profiles().next().is_none() {
        return;
    }
    if !node_selector::faults(pods, view).is_empty() {
        return;
    }
    let finding = if view.nodes().is_complete && !may_add_nodes(view) && view.nodes().all(|node| node.is_fargate()) {
        Finding::suspect(
            workload.field("spec"),
            "will run no pods: the cluster has only Fargate, which runs no DaemonSet",
        )
        .fix("run the agent as a sidecar in each pod, or add a node group")
    } else if pods.pending_pod().tolerates(&Taint::new(COMPUTE_TYPE, "fargate", "NoSchedule")) {
        Finding::suspect(
            workload.field("spec.tolerations"),
            "will leave a Pending pod on each Fargate node: it tolerates their taint, and Fargate runs no DaemonSet",
        )
        .fix(format!("require the node affinity {{key: {COMPUTE_TYPE}, operator: NotIn, values: [fargate]}}"))
    } else {
        return;
    };
    context.report(finding);
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::fargate::*;
    use crate::rules::testing::*;

    #[test]
    fn tolerating_everything_needs_an_affinity() {
        let agent = |pod: &str| deployment("agent", "", pod).edit("Deployment", "DaemonSet");
        let everything = "tolerations: [{operator: Exists}]";
        assert_says(&caught(RULE.id, &claiming(), &agent(everything)), &["Suspect Warn", "NotIn"]);
        assert_quiet(RULE.id, &claiming(), &agent(""));
        assert_quiet(RULE.id, &claiming(), &agent(&format!("{everything}, nodeSelector: {{pool: main}}")));
        assert_says(&caught(RULE.id, &profile("namespace: default"), &agent("")), &["will run no pods"]);
    }
}
