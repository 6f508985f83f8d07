use foregate_model::{FieldPath, Kind};
use jiff::SignedDuration;

use super::symptom::seen;
use crate::analysis::health::Health;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "status/job",
    summary: "A Job, or a CronJob's last run, has failed",
    documentation: "\
The Job has given up: its pods failed too often, or it passed its deadline. Of a CronJob only the last finished run \
counts. A Job that failed over a day ago is history, and a completed one is no fault.

Read the failed pod's log. A Job cannot be restarted, so delete it and apply it again.",
    patches: &[],
    on: &[On::Running(check)],
};

const REMEMBERED: SignedDuration = SignedDuration::from_hours(24);

fn check(health: &Health, context: &mut Context) {
    let workload = health.workload;
    let view = context.view;
    let namespace = workload.namespace();
    let name = &workload.metadata.name;
    let (job, status) = match workload.kind {
        Kind::Job => (name, &workload.status),
        Kind::CronJob if !workload.spec.suspend => {
            match view.unhealthy(Kind::CronJob, namespace, name).find(|job| job.is_finished) {
                Some(last) => (&last.id.name, &last.status),
                None => return,
            }
        }
        _ => return,
    };
    let Some(failure) = status.conditions.iter().find(|each| each.is("Failed", "True")) else { return };
    if workload.kind == Kind::Job && view.clock().since(failure.last_transition_time) > REMEMBERED {
        return;
    }
    let end = view.unhealthy(Kind::Job, namespace, job).find_map(|pod| {
        let (container, end) =
            pod.containers().find_map(|each| Some((&each.name, each.last_end().filter(|end| end.exit_code != 0)?)))?;
        Some(format!("container {container} of pod {} ended with {} ({})", pod.id.name, end.exit_code, end.reason))
    });
    let what =
        if workload.kind == Kind::Job { "has failed".to_owned() } else { format!("failed in its last run, {job}") };
    let finding = seen(FieldPath::of("status.conditions"), format!("{what}: {}", failure.words())).all_evidence(end);
    context.report(finding.fix(format!("read why with `kubectl logs -n {namespace} job/{job}`")).vague());
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::status::*;

    fn ended(name: &str, how: &str, time: &str) -> String {
        let status = format!(
            "conditions: [{{type: {how}, status: 'True', reason: BackoffLimitExceeded, lastTransitionTime: {}}}]",
            at(time)
        );
        made(time, &with_status(&status, &crate::rules::testing::job(name, "", "restartPolicy: Never")))
    }

    #[test]
    fn a_recent_failure_is_reported() {
        assert_says(
            &observed(RULE.id, &ended("migrate", "Failed", "11:00")),
            &["Job default/migrate has failed: BackoffLimitExceeded"],
        );
        assert_no_symptom(&ended("migrate", "Complete", "11:00"));
        assert_no_symptom(&ended("migrate", "Failed", "11:00").edit("2026", "2025"));
    }

    #[test]
    fn only_a_cron_jobs_last_run_counts() {
        let cron = crate::rules::testing::object("batch/v1", "CronJob", "nightly", "spec: {}");
        let run = |name, how, time| {
            ended(name, how, time).edit_first(
                "metadata: {",
                "metadata: {ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly}], ",
            )
        };
        let failed = cron + &run("nightly-1", "Failed", "10:00");
        assert_says(&observed(RULE.id, &failed), &["failed in its last run, nightly-1"]);
        assert_no_symptom(&(failed + &run("nightly-2", "Complete", "11:00")));
    }
}
