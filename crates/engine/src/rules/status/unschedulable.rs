use super::symptom::of_pods;
use crate::analysis::health::Health;
use crate::analysis::health::problem::PodProblemKind;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/unschedulable",
    summary: "Pods have been waiting for a node for over five minutes",
    documentation: "\
The scheduler finds no node, and none has been added in five minutes. A `schedule/` rule nearly always explains that, \
and is reported instead. This finding is for the rest, such as a node that Karpenter should supply and cannot launch. \
It quotes the scheduler.

Read the Events of the pod and of its NodeClaim, or the autoscaler's log.",
    patches: &[],
    on: &[On::Running(check)],
};

pub const CAUSES: &[&str] = rule_names![
    "reference/claim",
    "reference/claim-binding",
    "reference/storage-class",
    "reference/csi-driver",
    "reference/resource-claim",
    "reference/device-plugin",
    "resources/unit-slip",
    "schedule",
    "rollout/surge",
    "aws/fargate-egress",
    "aws/fargate-dns",
    "fargate/no-profile",
    "fargate/near-miss",
    "fargate/node-selector",
    "fargate/too-large",
    "fargate/unsupported",
    "fargate/volume",
    "fargate/daemon-set",
];

fn check(health: &Health, context: &mut Context) {
    for problem in health.with(PodProblemKind::Unschedulable) {
        let finding =
            of_pods(health, problem, "has pods that are Pending, with no node".to_owned()).evidence(&problem.said);
        context.report(finding.fix(problem.cure_from_scheduler()).explained_by(CAUSES).vague().raw());
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_new_node_has_five_minutes() {
        let refused = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 0/1 nodes are available}]";
        let pending = pod("a", refused).edit("nodeName: a, ", "");
        assert_says(
            &observed(RULE.id, &(app("", "") + &pending)),
            &["Pending, with no node", "0/1 nodes are available"],
        );
        assert_no_symptom(&(app("", "") + &young(&pending)));
        assert_no_symptom(&(app("", "") + &pending.edit("Unschedulable", "SchedulingGated")));
    }
}
