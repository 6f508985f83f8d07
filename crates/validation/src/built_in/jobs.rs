//! Jobs and CronJobs.

use foregate_model::kinds::manifest::Correction;

use super::pod;
use crate::cron;
use crate::field::Field;
use crate::formats::LABEL_KEY;

pub fn job(job: Field) {
    job.get("spec").with(spec).with_all(&[own_selector, |spec| {
        // Only a Job of its own gets one completion by default.
        if spec.get("parallelism").is_set() {
            indexed_completions(spec);
        }
    }]);
}

pub fn cron_job(job: Field) {
    let spec = job.get("spec");
    spec.get("schedule").required().if_set(schedule);
    spec.get("timeZone").if_set(|zone| {
        if let Err(meant) = cron::check_time_zone(zone.text()) {
            let correction = meant.map(|meant| Correction::Guess(meant.to_owned()));
            zone.refuse_with("must be a name from the tz database, such as Europe/Berlin", correction);
        }
    });
    spec.get("concurrencyPolicy").optional().one_of(&["Allow", "Forbid", "Replace"]);
    for key in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        spec.get(key).at_least(0);
    }
    spec.get("jobTemplate").required().if_set(|template| {
        let job = template.get("spec").with(self::spec).with(indexed_completions);
        job.get("selector").forbidden("in a CronJob");
        if job.get("manualSelector").is_true() {
            job.get("manualSelector").refuse("may not be true in a CronJob");
        }
    });
}

fn schedule(schedule: Field) {
    if let Err(cause) = cron::check_schedule(schedule.text()) {
        schedule.refuse(cause);
    } else if cron::has_time_zone(schedule.text()) {
        schedule.since(29).refuse("may not name a time zone; set timeZone instead");
    }
}

fn spec(spec: Field) {
    for key in ["parallelism", "completions", "activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished"] {
        spec.get(key).at_least(0);
    }
    spec.get("completionMode").one_of(&["NonIndexed", "Indexed"]);
    spec.get("podReplacementPolicy").since(29).one_of(&["TerminatingOrFailed", "Failed"]);
    spec.get("template").required().if_set(|template| {
        // The default, Always, is not allowed.
        template.with(pod::template).get("spec").get("restartPolicy").required().one_of(&["OnFailure", "Never"]);
    });
    spec.since(26).with(failure_policy);
    spec.with(|spec| {
        for key in ["backoffLimitPerIndex", "maxFailedIndexes"] {
            let limit = spec.get(key).since(29).at_least(0);
            if spec.get("completionMode").text_or("NonIndexed") == "NonIndexed" {
                limit.forbidden("unless completionMode is Indexed");
            }
        }
    });
    spec.get("maxFailedIndexes").since(29).if_set(|most| {
        spec.get("backoffLimitPerIndex").since(29).required_when(" when maxFailedIndexes is set");
        if most.integer().zip(spec.get("completions").integer()).is_some_and(|(most, all)| most > all) {
            most.refuse("may not be above completions");
        }
    });
}

fn indexed_completions(spec: Field) {
    if spec.get("completionMode").text() == "Indexed" {
        spec.get("completions").required_when(" when completionMode is Indexed");
    }
}

fn own_selector(spec: Field) {
    if spec.get("manualSelector").is_true() {
        spec.get("selector").required_when(" when manualSelector is true");
        return;
    }
    for (key, label) in spec.get("selector").get("matchLabels").entries() {
        if !key.ends_with("controller-uid") && !key.ends_with("job-name") {
            label.refuse("may not be set unless manualSelector is true; the server makes a Job's selector");
        }
    }
}

fn failure_policy(spec: Field) {
    let policy = spec.get("podFailurePolicy");
    policy.get("rules").at_most_items(20).each(|rule| {
        rule.get("action").required().one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
        rule.exactly_one_of(&["onExitCodes", "onPodConditions"]);
        rule.get("onExitCodes").if_set(|codes| {
            codes.get("containerName").if_set(|name| {
                if !pod::containers(spec.get("template").get("spec")).any(|each| each.get("name").text() == name.text())
                {
                    name.refuse("names a container that the pod does not have");
                }
            });
            codes.get("operator").required().one_of(&["In", "NotIn"]);
            let values = codes.get("values").required().unique_items();
            if !values.items().map(Field::integer).is_sorted() {
                values.refuse("must be in rising order");
            }
        });
        rule.get("onPodConditions").each(|condition| {
            condition.get("type").required().is(LABEL_KEY);
            condition.get("status").optional().one_of(&["True", "False", "Unknown"]);
        });
    });
    let restarts = spec.get("template").get("spec").get("restartPolicy");
    if policy.is_set() && restarts.text() == "OnFailure" {
        restarts.refuse("must be Never when the Job has a podFailurePolicy");
    }
}
