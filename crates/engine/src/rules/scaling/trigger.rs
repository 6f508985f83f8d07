use foregate_model::{Doubt, FieldPath, Finding};

use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/trigger",
    summary: "A ScaledObject's trigger has a target of zero",
    documentation: "\
KEDA makes a HorizontalPodAutoscaler from the triggers, and the API server refuses one whose target is not above \
zero. The workload is then not scaled. The rule knows the triggers `cpu`, `memory`, `prometheus`, `kafka`, `redis`, \
`postgresql`, `metrics-api`, `aws-sqs-queue` and `aws-cloudwatch`. It is quiet with `scalingModifiers`, whose own target \
counts instead.

Write how much one pod should handle. To start the first pod at any load, set the trigger's activation value.",
    patches: &[],
    on: &[On::Scaling(check)],
};

fn check(scaling: Scaling, context: &mut Context) {
    let spec = &scaling.scaler.spec;
    if spec.advanced.scaling_modifiers.is_some() {
        return;
    }
    for (index, trigger) in spec.triggers.iter().enumerate() {
        let Some(setting) = trigger.zero_target() else { continue };
        let field = FieldPath::of("spec.triggers").index(index).key("metadata").key(setting);
        let finding = Finding::fails(field, "will get no HorizontalPodAutoscaler")
            .because(format!("the {setting} of its {} trigger is not above zero", trigger.source))
            .fix(format!("set {setting} to what one pod should handle"));
        // KEDA itself still starts and stops the first pod.
        context.report(finding.doubted(Doubt::Partial));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_target_is_above_zero() {
        let with =
            |settings: &str| scaled_object(&format!("triggers: [{{type: prometheus, metadata: {{{settings}}}}}]"));
        assert_says(&caught(RULE.id, "", &with("threshold: '0'")), &["Fails Warn", "the threshold of its prometheus"]);
        assert_quiet(RULE.id, "", &with("threshold: '0.5', activationThreshold: '0', value: '0'"));
        let by_formula =
            with("threshold: '0'").edit("triggers", "advanced: {scalingModifiers: {target: '2'}}, triggers");
        assert_quiet(RULE.id, "", &by_formula);
    }
}
