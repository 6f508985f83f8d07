use super::symptom::seen;
use crate::analysis::health::Health;
use crate::analysis::health::refusal::refusal_of;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/failed-create",
    summary: "The API server refuses a workload's pods",
    documentation: "\
The controller's requests to create pods are refused, by a quota, Pod Security, another webhook or for lack of a \
ServiceAccount. There is then no pod to describe. The finding quotes the `ReplicaFailure` condition or the \
`FailedCreate` Event, while pods are missing.

Correct what the refusal names.",
    patches: &[],
    on: &[On::Running(check)],
};

const CAUSES: &[&str] = rule_names![
    "reference/service-account",
    "reference/priority-class",
    "reference/runtime-class",
    "rollout/pod-security",
    "quota",
    "api",
];

fn check(health: &Health, context: &mut Context) {
    let workload = health.workload;
    let Some(said) = refusal_of(health, context.view) else { return };
    let mut finding = seen(workload.field("spec"), "cannot create its pods").evidence(said.to_string());
    finding.stops_pods = health.ready == 0;
    let namespace = workload.namespace();
    let fix =
        format!("correct what the refusal names; `kubectl events -n {namespace} --types=Warning` shows all of it");
    context.report(finding.fix(fix).explained_by(CAUSES));
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    #[test]
    fn a_deployment_tells_in_a_condition() {
        let refused = "conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'admission webhook \"policy.test\" denied the request'}]";
        assert_says(
            &observed(RULE.id, &with_status(refused, &app("", ""))),
            &["cannot create its pods", "policy.test"],
        );
    }

    #[test]
    fn a_stateful_sets_event_counts_while_pods_are_missing() {
        let set = app("", "").edit("Deployment", "StatefulSet");
        let refused = |times| event("StatefulSet/api", "FailedCreate", "exceeded quota: compute", 3, times);
        observed(RULE.id, &(set.clone() + &refused(("11:50", "11:55"))));
        assert_no_symptom(&(set.clone() + &refused(("11:00", "11:05"))));
        assert_no_symptom(&(with_status("replicas: 1, readyReplicas: 1", &set) + &refused(("11:50", "11:55"))));
    }
}
