use foregate_model::{Effect, FieldPath, Finding, Kind, Object, Verdict};

use crate::analysis::skew;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "node/version-skew",
    summary: "A Node's kubelet is newer than the control plane, or too old for it",
    documentation: "\
Kubernetes supports a kubelet of the API server's minor version or up to three before it (two for kubelets below 1.25), \
and never a newer one. Unsupported is not certainly broken, so a node that is ready only gets a warning.

The control plane's version comes from the API server, a snapshot or an eksctl file. Replace the nodes, and upgrade the \
control plane before the nodes in future.",
    patches: &[],
    on: &[On::Kind(Kind::Node, check)],
};

fn check(object: &Object, context: &mut Context) {
    let Object::Node(node) = object else { return };
    if context.view.minor_version().is_none() {
        context.skip(["the control plane's version is unknown".to_owned()]);
    }
    if let Some(skew) = skew::of(node, context.view) {
        let verdict = if node.not_ready().is_some() { Verdict::Waits } else { Verdict::Suspect };
        let finding = Finding::new(verdict, FieldPath::of("status.nodeInfo.kubeletVersion"), skew.fault)
            .effect(Effect::Infrastructure)
            .fix(skew.fix);
        context.report(Finding { is_root_cause: true, ..finding });
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::*;

    #[test]
    fn only_supported_versions_pass() {
        let mut cluster = cluster("");
        cluster.version = Some("v1.31.2-eks-7f9249a".into());
        let verdict = |kubelet: &str| -> String {
            let node =
                node("a", "", "").edit("status: {", &format!("status: {{nodeInfo: {{kubeletVersion: {kubelet}}}, "));
            judge_with("", &cluster, &node).iter().map(describe).collect()
        };
        assert_says(&verdict("v1.32.0"), &["Suspect", "newer than the control plane (1.31)"]);
        assert_says(&verdict("v1.27.9"), &["more than 3 versions behind"]);
        assert_eq!(verdict("v1.28.0") + &verdict("v1.31.9"), "");
    }
}
