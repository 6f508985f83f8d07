use foregate_model::{FieldPath, Weight};

use super::symptom::seen;
use crate::analysis::health::Health;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/rollout",
    summary: "A rollout has stopped making progress",
    documentation: "\
A Deployment or an Argo Rollout has passed its `progressDeadlineSeconds`. Where its pods show why, that is reported \
instead. A rollout that is merely under way is no fault.

`kubectl rollout undo` goes back to the template that worked.",
    patches: &[],
    on: &[On::Running(check)],
};

fn check(health: &Health, context: &mut Context) {
    let workload = health.workload;
    let conditions = &health.workload.status.conditions;
    let Some(progress) = conditions.iter().find(|each| each.name == "Progressing") else { return };
    let numbers =
        format!("{} of {} ready, and {} up to date", health.ready, health.wanted, workload.status.updated_replicas);
    let is_explained = health.is_failing() || workload.has_condition("ReplicaFailure");
    match progress.reason.as_str() {
        "DeploymentPaused" if health.present == 0 && health.wanted > 0 => {
            context.report(
                seen(FieldPath::of("spec.paused"), "has no pods")
                    .weight(Weight::Confirms)
                    .explained_by(rule_names!["rollout/paused"]),
            );
        }
        "ProgressDeadlineExceeded" if !is_explained && !workload.is_up() && health.wanted > 0 => {
            let mut finding = seen(workload.field(""), "has a rollout that is stuck past its deadline")
                .evidence(numbers)
                .evidence(progress.message.to_string());
            finding.stops_pods = health.ready == 0;
            let fix =
                "see what its newest pods wait for with `kubectl describe`, or go back with `kubectl rollout undo`";
            context.report(
                finding
                    .fix(fix)
                    .explained_by(rule_names!["rollout/surge", "rollout/shared-disk", "container/init-never-ends"])
                    .vague(),
            );
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn only_a_missed_deadline_that_no_pod_explains_is_reported() {
        let progress = |reason: &str| {
            with_status(
                &format!(
                    "replicas: 2, readyReplicas: 1, updatedReplicas: 1, conditions: [{{type: Progressing, reason: {reason}, message: timed out}}]"
                ),
                &app("", ""),
            )
        };
        assert_says(
            &observed(RULE.id, &progress("ProgressDeadlineExceeded")),
            &["stuck past its deadline", "1 of 1 ready"],
        );
        assert_no_symptom(&progress("ReplicaSetUpdated"));
        let crashing = audited(&(progress("ProgressDeadlineExceeded") + &pod("a", &crashed("exitCode: 1"))));
        assert_eq!(crashing.iter().map(|judged| judged.rule).collect::<Vec<_>>(), ["status/crash-loop"]);
    }
}
