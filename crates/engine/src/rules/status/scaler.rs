use foregate_model::{FieldPath, Kind, Object};

use super::symptom::seen;
use crate::analysis::health::{Health, PATIENCE};
use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/scaler",
    summary: "An autoscaler reports that it cannot scale",
    documentation: "\
The conditions of an HPA or a ScaledObject have said for five minutes that it cannot read its metrics or reach its \
target. The workload keeps the replicas that it has. A target with no ready pod has no metrics, and is the cause \
itself.

Correct what the condition names.",
    patches: &[],
    on: &[On::Status(&[Kind::HorizontalPodAutoscaler, Kind::ScaledObject], check)],
};

const CAUSES: &[&str] = rule_names!["scaling/target", "scaling/requests", "scaling/metrics-api", "scaling/conflict"];

fn check(object: &Object, context: &mut Context) {
    let (Some(scaling), view) = (Scaling::of(object), context.view) else { return };
    let failure = scaling.scaler.status.conditions.iter().find(|each| {
        ["AbleToScale", "ScalingActive", "Ready"].iter().any(|name| each.is(name, "False"))
            && !matches!(each.reason.as_str(), "ScalingDisabled" | "ScaledObjectPaused")
            && view.clock().since(each.last_transition_time.or(object.meta().creation_timestamp)) >= PATIENCE
    });
    let is_down = || scaling.target(view).found().is_some_and(|target| Health::counted(target, view).ready == 0);
    if let Some(failure) = failure
        && !is_down()
    {
        let finding = seen(FieldPath::of("status.conditions"), format!("does not scale: {}", failure.words()));
        context.report(finding.fix("correct what its condition names").explained_by(CAUSES));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn metrics_have_five_minutes_to_come() {
        let adapter = crate::rules::testing::object(
            "apiregistration.k8s.io/v1",
            "APIService",
            "any",
            "spec: {group: external.metrics.k8s.io}",
        );
        let scaler = |time| {
            let status = format!(
                "conditions: [{{type: ScalingActive, status: 'False', reason: FailedGetExternalMetric, lastTransitionTime: {}}}]",
                at(time)
            );
            with_status(&status, &crate::rules::testing::hpa("metrics: [{type: External}]")) + &app("", "") + &adapter
        };
        assert_says(
            &observed(RULE.id, &(scaler("11:50") + &pod("a", &ready("")))),
            &["does not scale: FailedGetExternalMetric"],
        );
        assert_no_symptom(&(scaler("11:58") + &pod("a", &ready(""))));
        assert_no_symptom(&scaler("11:50"));
    }
}
