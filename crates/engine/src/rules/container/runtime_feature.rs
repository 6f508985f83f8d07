use foregate_model::kinds::node::{Node, RuntimeFeatures};
use foregate_model::{Aspect, Finding};

use super::start::on_nodes;
use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/runtime-feature",
    summary: "A pod needs what the nodes' container runtime does not report",
    documentation: "\
A node lists its runtime's handlers and their features in `status.runtimeHandlers`; containerd does so from 2.0. The \
kubelet starts no pod that needs a feature which is not listed:

- `hostUsers: false` needs user namespaces, from Kubernetes 1.33;
- `recursiveReadOnly: Enabled` needs recursive read-only mounts, from 1.31.

Older API servers drop these fields. The rule warns if some other node, or one that a pool may add, could run the \
pod. A RuntimeClass whose handler is not among those listed `waits`, since an installer may add it. The test node \
lists no handlers, so that part follows the kubelet's `pkg/kubelet/kubelet_node_status.go` alone.

Upgrade the nodes' runtime, or do without the feature.",
    patches: &[],
    on: &[On::Workload(check)],
};

/// The minor versions from which the API server keeps each field.
const USER_NAMESPACES: u32 = 33;
const RECURSIVE_READ_ONLY: u32 = 31;

fn check(pods: &Pods, context: &mut Context) {
    let spec = pods.spec;
    let view = context.view;
    let handler = match view.runtime_classes().named(&spec.runtime_class_name).found() {
        Some(class) => class.handler.as_str(),
        None if spec.runtime_class_name.is_empty() => "",
        None => return,
    };
    let features = |node: &Node| -> Option<RuntimeFeatures> {
        node.status.runtime_handlers.iter().find(|each| each.name == handler).map(|each| each.features.clone())
    };
    let lacks_handler = |node: &Node| !node.status.runtime_handlers.is_empty() && features(node).is_none();
    let lacks = |node: &Node, since: u32, has: fn(RuntimeFeatures) -> bool| {
        node.tells_of_runtime()
            && node.kubelet_minor() >= Some(since)
            && !lacks_handler(node)
            && !features(node).is_some_and(has)
    };
    let mut report = |finding: Finding, is_faulty: &dyn Fn(&Node) -> bool| {
        let faulty: Vec<&Node> = pods.eligible_nodes().nodes.iter().copied().filter(|node| is_faulty(node)).collect();
        let Some(node) = faulty.first() else { return };
        let runtime = Some(&node.status.node_info.container_runtime_version).filter(|version| !version.is_empty());
        let finding = on_nodes(finding, &faulty, pods, |_| true);
        let finding = finding.all_evidence(runtime.map(|version| format!("node {} runs {version}", node.name())));
        context.report(by_kubelet(finding, Aspect::Security, view));
    };

    if !handler.is_empty() && view.nodes().any(lacks_handler) {
        let outcome = format!("will stay in ContainerCreating: the nodes' runtime has no handler {handler}");
        let fix = "install that runtime, and give the RuntimeClass a nodeSelector for the nodes that have it";
        report(Finding::waits(pods.workload.field("spec.runtimeClassName"), outcome).fix(fix), &lacks_handler);
    }
    if spec.host_users == Some(false) {
        let outcome = "will stay in ContainerCreating: the nodes' runtime does not report user namespaces";
        let finding = Finding::fails(pods.workload.field("spec.hostUsers"), outcome)
            .fix("use nodes with containerd 2.0 or later, or remove hostUsers: false");
        report(finding, &|node| lacks(node, USER_NAMESPACES, |features| features.user_namespaces));
    }
    let recursive = spec.all_containers().find_map(|(at, container)| {
        Some((at, container.volume_mounts.iter().position(|mount| mount.recursive_read_only == "Enabled")?))
    });
    if let Some((at, index)) = recursive {
        let field = pods.workload.container_field(at, "volumeMounts").index(index).key("recursiveReadOnly");
        let outcome = "will never start: the nodes' runtime does not report recursive read-only mounts";
        let finding = Finding::fails(field, outcome).fix("write IfPossible, or use nodes with containerd 2.0 or later");
        report(finding, &|node| lacks(node, RECURSIVE_READ_ONLY, |features| features.recursive_read_only_mounts));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn runtime(minor: u32, handlers: &str) -> String {
        let info = format!("kubeletVersion: v1.{minor}.0, containerRuntimeVersion: 'containerd://1.7.27'");
        node_with("a", &format!("nodeInfo: {{{info}}}, runtimeHandlers: [{handlers}]"))
    }

    #[test]
    fn user_namespaces_must_be_listed() {
        let app = deployment("api", "", "hostUsers: false");
        assert_says(&caught(RULE.id, &runtime(33, ""), &app), &["Fails Deny", "containerd://1.7.27"]);
        assert_says(&caught(RULE.id, &(runtime(33, "") + &any_pool()), &app), &["Fails Warn", "NodePool general"]);
        assert_quiet(RULE.id, &runtime(33, "{name: '', features: {userNamespaces: true}}"), &app);
        assert_quiet(RULE.id, &runtime(32, ""), &app);
        assert_quiet(RULE.id, &node_with("a", "nodeInfo: {kubeletVersion: v1.33.0}"), &app);
    }

    #[test]
    fn recursive_read_only_mounts_must_be_listed() {
        let app = |mode| deployment("api", &format!("volumeMounts: [{{name: data, recursiveReadOnly: {mode}}}]"), "");
        assert_says(&caught(RULE.id, &runtime(31, "{name: ''}"), &app("Enabled")), &["Fails Deny", "IfPossible"]);
        assert_quiet(RULE.id, &runtime(31, "{name: ''}"), &app("IfPossible"));
    }

    #[test]
    fn a_handler_must_be_among_those_listed() {
        let class = object("node.k8s.io/v1", "RuntimeClass", "gvisor", "handler: runsc");
        let app = deployment("api", "", "runtimeClassName: gvisor");
        assert_says(&caught(RULE.id, &(runtime(33, "{name: runc}") + &class), &app), &["Waits", "no handler runsc"]);
        assert_quiet(RULE.id, &(runtime(33, "{name: runsc}") + &class), &app);
        assert_quiet(RULE.id, &(runtime(33, "") + &class), &app);
    }
}
