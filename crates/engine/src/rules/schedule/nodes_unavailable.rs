use foregate_cluster::scheduler::reason::ReasonKind;
use foregate_cluster::scheduler::rejection::Source;

use super::blocked::blocked_by;
use crate::analysis::pods::Pods;
use crate::analysis::skew;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "schedule/nodes-unavailable",
    summary: "The nodes that suit a pod are not ready, are cordoned, or have just left",
    documentation: "\
The spec is right and the nodes are the cause. The finding quotes their Ready condition, and names a kubelet whose \
version the control plane does not support. The server remembers for an hour the nodes that it has seen leave.

Repair or uncordon the nodes. Do not tolerate `node.kubernetes.io/not-ready`: the pod would be bound to a node that \
cannot run it.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(blocked) = blocked_by(&[ReasonKind::NotReady, ReasonKind::Cordoned, ReasonKind::RemovedNode], pods) else {
        return;
    };
    let node = &blocked.rejection.node;
    let view = context.view;
    let others = || blocked.fit_error.rejections.iter().filter(|rejection| !rejection.has(blocked.reason.obstacle));
    let every = if others().next().is_none() {
        "every node"
    } else if others().all(|rejection| rejection.is_permanent()) {
        "every node left for it"
    } else {
        "the nearest node that suits it"
    };
    let skew = skew::of(node, view);
    let (state, fix) = match (&blocked.rejection.source, blocked.reason.obstacle, &skew) {
        (Source::Pool(pool), ..) => (
            "not launched, as its NodePool is not ready",
            format!("see the conditions of {pool} and of its node class"),
        ),
        (Source::RemovedNode, ..) => {
            ("gone for now", format!("wait for a node to replace {}, or add one", node.name()))
        }
        (_, ReasonKind::Cordoned, _) => {
            ("cordoned", format!("run `kubectl uncordon {}` when its maintenance is over", node.name()))
        }
        (.., Some(skew)) => ("NotReady", skew.fix.clone()),
        _ => (
            if node.not_ready().is_some() { "NotReady" } else { "tainted as unavailable" },
            format!("repair the nodes; start with `kubectl describe node {}`", node.name()),
        ),
    };
    let finding = blocked.finding(pods.workload.field("spec"), &format!("{every} is {state}"), pods, context);
    context.report(finding.all_evidence(skew.map(|skew| format!("node {} {}", node.name(), skew.fault))).fix(fix));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn not_ready_nodes_are_the_cause_and_skew_explains_them() {
        let status = "status: {nodeInfo: {kubeletVersion: v1.13.7-eks-c57ff8}, conditions: [{type: Ready, status: 'False', reason: KubeletNotReady, message: cni config uninitialized}],";
        let mut cluster = cluster(
            &node("a", "", "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]")
                .edit("status: {", status),
        );
        cluster.version = Some("v1.12.6-eks-d69f1b".into());
        let found = judge_with("", &cluster, &deployment("api", "", ""));
        assert_eq!(found.len(), 1);
        insta::assert_snapshot!(describe(&found[0]), @r"
        Waits Warn: Deployment default/api will stay Pending: every node is NotReady
        node a: NotReady (KubeletNotReady: cni config uninitialized)
        node a runs kubelet v1.13.7-eks-c57ff8, which is newer than the control plane (1.12)
        fix: replace the nodes with ones that run kubelet 1.12, or upgrade the control plane first
        ");
    }

    #[test]
    fn a_cordon_waits_unless_another_node_is_open() {
        let (cordoned, api) = (node("a", "", "unschedulable: true"), deployment("api", "", ""));
        assert_says(&caught(RULE.id, &cordoned, &api), &["Waits Warn", "kubectl uncordon a"]);
        assert_quiet(RULE.id, &(cordoned + &node("b", "", "")), &api);
    }
}
