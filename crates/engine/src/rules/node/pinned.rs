use foregate_cluster::Lookup;
use foregate_cluster::scheduler::reason::{Reason, ReasonKind};
use foregate_cluster::scheduler::rejection::{NodeRejection, Source};
use foregate_model::values::text::nearest;
use foregate_model::{Aspect, Finding, Kind, Verdict};

use crate::analysis::placement::describe;
use crate::analysis::placement::scheduling::reasons_against;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "node/pinned",
    summary: "A pod's `nodeName` names a node that is absent or will reject it",
    documentation: "\
A pod with a `nodeName` bypasses the scheduler, so cordons, `NoSchedule` taints and pod affinity do not apply. The kubelet \
still rejects a pod that does not fit, whose host port is taken, whose node selector does not match or that does not \
tolerate a `NoExecute` taint; a controller then creates failed pods without end. A pod on an absent node is deleted.

Remove `nodeName`, and use a `nodeSelector` if the pod must run on particular nodes.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let name = pods.workload.node_name();
    let view = context.view;
    // A stored Pod with a status got its node from the scheduler, or has been let in by the kubelet.
    let is_bound = pods.workload.status.phase == "Running"
        || !pods.workload.status.conditions.is_empty() && pods.workload.kind == Kind::Pod;
    if name.is_empty() || is_bound || pods.workload.kind == Kind::DaemonSet {
        return;
    }
    let field = pods.workload.field("spec.nodeName");
    let fix = "remove nodeName, and use a nodeSelector if the pod must run on particular nodes";
    let node = match view.node(name) {
        Lookup::Found(node) => node,
        Lookup::Unknown => return,
        Lookup::Absent => {
            let alike = nearest(name, view.hints().nodes().map(|node| node.name()))
                .map(|alike| format!("there is a node {alike}"));
            let finding =
                Finding::waits(field, format!("will never start: there is no node {name}")).all_evidence(alike);
            return context.report(finding.fix(fix).stops_pods());
        }
    };
    let pod = pods.pending_pod();
    let mut reasons = reasons_against(pod, node, view);
    reasons.retain(|reason: &Reason| match reason.obstacle {
        ReasonKind::Taint => node.spec.taints.get(reason.index).is_some_and(|taint| taint.effect == "NoExecute"),
        // The kubelet evicts others for a critical pod.
        ReasonKind::Full => pod.pod_info.priority < 2_000_000_000,
        obstacle => matches!(obstacle, ReasonKind::Selector | ReasonKind::TooLarge | ReasonKind::HostPort),
    });
    if reasons.is_empty() {
        return;
    }
    let verdict =
        if reasons.iter().any(|reason| reason.obstacle.is_permanent()) { Verdict::Fails } else { Verdict::Waits };
    let rejection = NodeRejection::new(Source::Existing, node.clone().into(), reasons);
    let why = describe::obstacles(&rejection, pod, view);

    let finding = Finding::new(verdict, field, format!("will be rejected by the kubelet of node {name}: {why}"));
    context.report(finding.fix(fix).stops_pods().depends_on(Aspect::Placement));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_what_the_kubelet_checks_counts() {
        let fenced = |effect: &str| {
            node("worker-1", "", &format!("unschedulable: true, taints: [{{key: gpu, effect: {effect}}}]"))
        };
        let pinned = deployment("api", "", "nodeName: worker-1");
        assert!(judge_with("", &cluster(&fenced("NoSchedule")), &pinned).is_empty());
        assert_says(&caught(RULE.id, &fenced("NoExecute"), &pinned), &["Fails Deny", "taint gpu:NoExecute"]);
        assert_says(
            &caught(
                RULE.id,
                &fenced("NoSchedule"),
                &deployment("api", "resources: {limits: {cpu: 8}}", "nodeName: worker-1"),
            ),
            &["4 cpu allocatable"],
        );
        assert_says(&caught(RULE.id, &node("worker1", "", ""), &pinned), &["Waits Warn", "there is a node worker1"]);
    }
}
