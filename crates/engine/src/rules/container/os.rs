use foregate_model::findings::repair::Repair;
use foregate_model::kinds::node::{Node, OS};
use foregate_model::{Aspect, Finding};

use super::start::on_nodes;
use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/os",
    summary: "A pod can be placed on a node of another operating system than its `spec.os`",
    documentation: "\
The scheduler does not read `spec.os`. It places the pod on any node, and a kubelet of another operating system then \
rejects it with `PodOSNotSupported`. The rule denies if that holds for every node that the pod can have, and warns \
if it holds for some.

Add `kubernetes.io/os` to the pod's `nodeSelector`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(wanted) = pods.spec.os.as_ref().map(|os| os.name.as_str()) else { return };
    let is_other = |node: &Node| node.labels().value(OS).is_some_and(|os| os != wanted);
    if pods.spec.node_selector.value(OS) == Some(wanted) || !context.view.nodes().any(is_other) {
        return;
    }
    let faulty: Vec<&Node> = pods.eligible_nodes().nodes.iter().copied().filter(|node| is_other(node)).collect();
    let Some(actual) = faulty.first().and_then(|node| node.labels().value(OS)) else { return };
    let outcome = format!("will be rejected with PodOSNotSupported: it is for {wanted}, and can be placed on {actual}");
    // The selector is the cure only where it leaves the pod a node.
    let selector = pods.workload.field("spec.nodeSelector").key(OS);
    let repair =
        if faulty.len() < pods.eligible_nodes().nodes.len() { Some(Repair::suggest(selector, wanted)) } else { None };
    let finding = Finding::fails(pods.workload.field("spec.os.name"), outcome)
        .note("the scheduler does not read this")
        .fix(format!("add {OS}: {wanted} to the nodeSelector, and have nodes of that system"))
        .repair(repair);
    let finding = on_nodes(finding, &faulty, pods, |node| !is_other(node));
    context.report(by_kubelet(finding, Aspect::Placement, context.view));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_a_selector_keeps_a_pod_on_its_system() {
        let (linux, windows) = (node("a", "kubernetes.io/os: linux", ""), node("b", "kubernetes.io/os: windows", ""));
        let app = |pod: &str| deployment("api", "", &format!("os: {{name: windows}}, {pod}"));
        assert_says(&caught(RULE.id, &linux, &app("")), &["Fails Deny", "can be placed on linux"]);
        let both = linux + &windows;
        assert_says(&caught(RULE.id, &both, &app("")), &["Fails Warn", "fails by chance"]);
        assert_quiet(RULE.id, &both, &app("nodeSelector: {kubernetes.io/os: windows}"));
        assert_quiet(RULE.id, &windows, &app(""));
    }

    #[test]
    fn a_taint_keeps_it_off_too() {
        let windows = node("b", "kubernetes.io/os: windows", "taints: [{key: os, effect: NoSchedule}]");
        let nodes = node("a", "kubernetes.io/os: linux", "") + &windows;
        assert_quiet(RULE.id, &nodes, &deployment("api", "", "os: {name: linux}"));
    }
}
