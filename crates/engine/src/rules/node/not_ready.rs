use foregate_model::kinds::node::describe_not_ready;
use foregate_model::values::remark::Cause;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Kind, Object};

use crate::analysis::skew;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "node/not-ready",
    summary: "A Node is not ready",
    documentation: "\
No pod is scheduled to a node whose Ready condition is not true, and its own pods are evicted after five minutes. The \
finding quotes the condition. In its first five minutes a node only gets a warning.

`cni config uninitialized` or `NetworkPluginNotReady` points at the network plugin's pod on that node, and `Kubelet \
stopped posting node status` at the machine or its route to the API server.",
    patches: &[],
    on: &[On::Kind(Kind::Node, check)],
};

const TIME_TO_START: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

fn check(object: &Object, context: &mut Context) {
    let Object::Node(node) = object else { return };
    let Some(ready) = node.not_ready() else { return };
    let skew = skew::of(node, context.view);
    let is_starting = skew.is_none()
        && node
            .metadata
            .creation_timestamp
            .is_some_and(|created| context.view.as_of().duration_since(created) < TIME_TO_START);
    let fix = match skew {
        Some(skew) => skew.fix,
        None if ready.message.has(Cause::NetworkPlugin) => {
            "repair the network plugin's pod on this node (aws-node on EKS)".to_owned()
        }
        None => {
            format!("start with `kubectl describe node {}` and the kubelet's log, or replace the node", node.name())
        }
    };
    let finding = Finding::waits(
        FieldPath::of("status.conditions"),
        format!("takes no pods: it is {}", describe_not_ready(ready)),
    )
    .effect(Effect::Infrastructure)
    .fix(fix);
    context.report(finding.doubt(
        Doubt::Harmless,
        is_starting.then(|| "it joined under five minutes ago, and may still be starting".to_owned()),
    ));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_condition_is_quoted() {
        let with = |status: &str| {
            node("a", "", "").edit(
                "status: {",
                &format!(
                    "status: {{conditions: [{{type: Ready, status: '{status}', message: cni config uninitialized}}], "
                ),
            )
        };
        assert_says(
            &caught(RULE.id, "", &with("False")),
            &["Waits", "Node a takes no pods: it is NotReady (cni config uninitialized)", "aws-node"],
        );
        assert_quiet(RULE.id, "", &with("True"));
    }
}
