use foregate_cluster::View;
use foregate_model::values::remark::Remark;
use foregate_model::{Kind, ObjectRef};

use super::symptom::seen;
use crate::analysis::health::Health;
use crate::analysis::health::warnings::RecentWarnings;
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
    let condition = workload
        .status
        .conditions
        .iter()
        .find(|each| each.is("ReplicaFailure", "True") && each.reason == "FailedCreate");
    let Some(said) = condition.map(|each| &each.message).or_else(|| in_events(health, context.view)) else {
        return;
    };
    let mut finding = seen(workload.field("spec"), "cannot create its pods").evidence(said.to_string());
    finding.stops_pods = health.ready == 0;
    let namespace = workload.namespace();
    let fix =
        format!("correct what the refusal names; `kubectl events -n {namespace} --types=Warning` shows all of it");
    context.report(finding.fix(fix).explained_by(CAUSES));
}

/// An Event outlives its cure, so it counts only while pods are missing.
fn in_events<'a>(health: &Health, view: View<'a>) -> Option<&'a Remark> {
    let workload = health.workload;
    let refusal =
        |id: &ObjectRef, since| RecentWarnings::with_reason(id, since, view, &["FailedCreate"]).map(|each| each.remark);
    let has_no_pod = |job: &ObjectRef| {
        let pods = view.pods_in(&job.namespace);
        pods.into_iter().all(|group| {
            group.pod_info.workload.as_ref().is_none_or(|(kind, name)| (*kind, name) != (Kind::Job, &job.name))
        })
    };
    match workload.kind {
        Kind::CronJob => {
            let mut running = view
                .unhealthy(Kind::CronJob, workload.namespace(), &workload.metadata.name)
                .filter(|job| !job.is_finished);
            running.find_map(|job| refusal(&job.id, job.created).filter(|_| has_no_pod(&job.id)))
        }
        Kind::Job if workload.is_finished() || health.present > 0 => None,
        // A StatefulSet makes one pod at a time, and waits for each.
        Kind::StatefulSet if health.ready < health.present => None,
        Kind::Job | Kind::StatefulSet | Kind::DaemonSet if health.present < health.wanted => {
            refusal(&workload.id(), workload.metadata.creation_timestamp)
        }
        _ => None,
    }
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
