//! The workloads that keep their pods running, and their disruption budgets.

use super::{pod, storage};
use crate::field::Field;
use crate::formats::{DNS_LABEL, Format, PERCENTAGE};
use crate::metadata;

pub fn pod_template(object: Field) {
    let template = object.get("template").with(pod::template);
    template.get("spec").get("restartPolicy").optional().one_of(&["Always", "OnFailure", "Never"]);
}

fn long_running(spec: Field) {
    spec.get("replicas").at_least(0);
    spec.get("minReadySeconds").at_least(0);
    spec.get("template").required().if_set(|template| {
        let pod = template.with(pod::template).get("spec");
        pod.get("restartPolicy").optional().one_of(&["Always"]);
        pod.get("activeDeadlineSeconds").forbidden("in pods that keep running");
    });
}

fn selecting(spec: Field) {
    spec.with(long_running).get("selector").required().if_set(|selector| {
        metadata::workload_selector(selector);
        if selector.get("matchLabels").is_empty() && selector.get("matchExpressions").is_empty() {
            selector.refuse("may not be empty");
        }
    });
}

pub fn replica_set(set: Field) {
    set.get("spec").with(selecting);
}

/// No rule reads this kind, so its selector is compared here.
pub fn replication_controller(controller: Field) {
    let spec = controller.get("spec").with(long_running);
    let labels = spec.get("template").get("metadata").get("labels");
    // An empty selector becomes the template's labels.
    if labels.is_empty() && spec.get("selector").is_empty() {
        spec.get("selector").refuse_as_absent("is required");
    }
    for (key, wanted) in spec.get("selector").entries() {
        if spec.get("template").is_set() && (!labels.has_key(key) || labels.get(key).text() != wanted.text()) {
            wanted.refuse("does not match the template's labels");
        }
    }
}

pub fn deployment(deployment: Field) {
    let spec = deployment.get("spec").with(selecting);
    spec.get("revisionHistoryLimit").at_least(0);
    spec.get("strategy").with(|strategy| {
        let update = strategy.get("rollingUpdate");
        match strategy.get("type").optional().one_of(&["RollingUpdate", "Recreate"]).text() {
            "Recreate" => update.forbidden("when type is Recreate"),
            _ => {
                count_or_share(update.get("maxUnavailable"));
                update.get("maxSurge").at_least(0).is(PERCENTAGE);
                if is_zero(update.get("maxUnavailable"), false) && is_zero(update.get("maxSurge"), false) {
                    update.get("maxUnavailable").refuse("may not be 0 when maxSurge is 0");
                }
            }
        }
    });
    let deadline = spec.get("progressDeadlineSeconds");
    let ready_after = spec.get("minReadySeconds");
    if deadline.integer().unwrap_or(600) <= ready_after.integer().unwrap_or(0) {
        deadline.refuse("must be above minReadySeconds; it is 600 unless it is set");
    }
}

pub fn daemon_set(set: Field) {
    let spec = set.get("spec").with(selecting);
    spec.get("revisionHistoryLimit").at_least(0);
    let strategy = spec.get("updateStrategy");
    if strategy.get("type").optional().one_of(&["RollingUpdate", "OnDelete"]).text() == "OnDelete" {
        return;
    }
    let unavailable = strategy.get("rollingUpdate").get("maxUnavailable").with(count_or_share);
    let surge = strategy.get("rollingUpdate").get("maxSurge").with(count_or_share);
    match (is_zero(unavailable, false), is_zero(surge, true)) {
        (true, true) => unavailable.refuse("may not be 0 when maxSurge is 0"),
        (false, false) => surge.refuse("must be 0 unless maxUnavailable is set to 0"),
        _ => {}
    }
}

pub fn stateful_set(set: Field) {
    const SHORT_NAME: Format = Format::new(DNS_LABEL.description, |name| name.len() <= 63 && !name.contains('.'));
    set.get("metadata").get("name").since(27).is(SHORT_NAME);
    let spec = set.get("spec").with(selecting);
    spec.get("serviceName").optional().since(33).is(DNS_LABEL);
    spec.get("podManagementPolicy").optional().one_of(&["OrderedReady", "Parallel"]);
    spec.get("ordinals").get("start").since(27).at_least(0);
    for key in ["whenDeleted", "whenScaled"] {
        spec.get("persistentVolumeClaimRetentionPolicy").get(key).optional().since(27).one_of(&["Retain", "Delete"]);
    }
    spec.get("volumeClaimTemplates").each(storage::claim).each(|claim| {
        claim.get("metadata").get("name").required().is(DNS_LABEL);
    });
    let strategy = spec.get("updateStrategy");
    let update = strategy.get("rollingUpdate");
    update.get("partition").at_least(0);
    match strategy.get("type").text() {
        "OnDelete" => update.forbidden("when type is OnDelete"),
        // A feature gate allows it from 1.37.
        "Recreate" => {
            strategy.get("type").until(36).one_of(&["RollingUpdate", "OnDelete"]);
        }
        _ => {
            strategy.get("type").optional().one_of(&["RollingUpdate", "OnDelete"]);
        }
    }
}

pub fn disruption_budget(budget: Field) {
    let spec = budget.get("spec");
    spec.at_most_one_of(&["minAvailable", "maxUnavailable"]);
    count_or_share(spec.get("minAvailable"));
    count_or_share(spec.get("maxUnavailable"));
    spec.get("selector").if_set(metadata::selector);
    spec.get("unhealthyPodEvictionPolicy").since(27).one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}

fn percent(amount: Field) -> Option<i64> {
    amount.text().strip_suffix('%')?.parse().ok()
}

/// A number of pods, or a share of them.
fn count_or_share(amount: Field) {
    amount.with(|amount| {
        if let Ok(count) = amount.text().parse::<u32>() {
            return amount.refuse_quoted(format!("must be {}", PERCENTAGE.description), count.into());
        }
        if percent(amount.at_least(0).is(PERCENTAGE)).is_some_and(|share| share > 100) {
            amount.refuse("may be at most 100%");
        }
    });
}

fn is_zero(amount: Field, by_default: bool) -> bool {
    if amount.is_set() { amount.integer().or_else(|| percent(amount)) == Some(0) } else { by_default }
}
