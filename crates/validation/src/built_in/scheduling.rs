//! Where a pod asks to run: selectors, affinity, tolerations and spread.

use foldhash::HashSet;

use crate::field::Field;
use crate::formats::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_KEY, LABEL_VALUE};
use crate::metadata;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn pod(spec: Field) {
    spec.get("nodeSelector").if_set(metadata::labels);
    spec.get("tolerations").each(toleration);
    spec.get("topologySpreadConstraints").each(spread).if_set(distinct_spreads);
    spec.get("schedulingGates").since(27).unique_by("name").each(|gate| {
        gate.get("name").required().is(LABEL_KEY);
    });
    let affinity = spec.get("affinity");
    affinity.get("nodeAffinity").get(REQUIRED).if_set(node_selector);
    affinity.get("nodeAffinity").get(PREFERRED).each(|preference| {
        preference.get("weight").required().between(1, 100);
        preference.get("preference").with(node_term);
    });
    for key in ["podAffinity", "podAntiAffinity"] {
        affinity.get(key).get(REQUIRED).each(pod_term);
        affinity.get(key).get(PREFERRED).each(|preference| {
            preference.get("weight").required().between(1, 100);
            preference.get("podAffinityTerm").required().if_set(pod_term);
        });
    }
}

pub fn node_selector(selector: Field) {
    selector.get("nodeSelectorTerms").required().each(|term| {
        term.with(node_term).get("matchExpressions").each(|expression| {
            expression.get("values").since(33).all_are(LABEL_VALUE);
        });
    });
}

fn node_term(term: Field) {
    term.get("matchExpressions").each(|expression| {
        expression.get("key").required().is(LABEL_KEY);
        let operator = expression.get("operator").required();
        operator.one_of(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        metadata::values_suit_operator(expression);
        if matches!(operator.text(), "Gt" | "Lt") && expression.get("values").len() != 1 {
            expression.get("values").refuse("must have one item when operator is Gt or Lt");
        }
    });
    term.get("matchFields").each(|expression| {
        expression.get("key").required().one_of(&["metadata.name"]);
        expression.get("operator").required().one_of(&["In", "NotIn"]);
        expression.get("values").required().at_most_items(1).all_are(DNS_SUBDOMAIN);
    });
}

fn pod_term(term: Field) {
    term.get("topologyKey").required().is(LABEL_KEY);
    term.get("labelSelector").if_set(metadata::selector);
    term.get("namespaceSelector").if_set(metadata::selector);
    term.get("namespaces").all_are(DNS_LABEL);
    for key in ["matchLabelKeys", "mismatchLabelKeys"] {
        label_keys(term.since(31), key);
    }
}

fn label_keys(term: Field, key: &str) {
    term.get(key).all_are(LABEL_KEY).with(|keys| {
        if !keys.is_empty() && !term.get("labelSelector").is_set() {
            keys.refuse("may not be set without labelSelector");
        }
    });
}

pub fn toleration(toleration: Field) {
    let key = toleration.get("key").optional().is(LABEL_KEY);
    let effect = toleration.get("effect").optional().one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    toleration.get("tolerationSeconds").if_set(|seconds| {
        if matches!(effect.text(), "" | "NoSchedule" | "PreferNoSchedule") {
            seconds.refuse("may be set only when effect is NoExecute");
        }
    });
    let operator = toleration.get("operator");
    let value = toleration.get("value");
    match operator.text_or("Equal") {
        "Exists" => value.optional().forbidden("when operator is Exists"),
        "Equal" if key.is_empty() => operator.refuse("must be Exists when key is empty"),
        "Equal" => {
            value.is(LABEL_VALUE);
        }
        // A feature gate allows these from 1.35.
        "Gt" | "Lt" => {
            operator.until(34).one_of(&["Equal", "Exists"]);
        }
        _ => {
            operator.one_of(&["Equal", "Exists"]);
        }
    }
}

fn spread(constraint: Field) {
    constraint.get("maxSkew").required().at_least(1);
    constraint.get("topologyKey").required();
    constraint.get("labelSelector").since(27).if_set(metadata::selector);
    label_keys(constraint.since(27), "matchLabelKeys");
    for key in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        constraint.get(key).since(26).one_of(&["Honor", "Ignore"]);
    }
    let action = constraint.get("whenUnsatisfiable").required().one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    let min_domains = constraint.get("minDomains").since(27).at_least(1);
    if action.text() == "ScheduleAnyway" {
        min_domains.forbidden("unless whenUnsatisfiable is DoNotSchedule");
    }
}

fn distinct_spreads(constraints: Field) {
    let mut seen = HashSet::default();
    for constraint in constraints.items() {
        if !seen.insert((constraint.get("topologyKey").text(), constraint.get("whenUnsatisfiable").text())) {
            constraint.refuse("has the same topologyKey and whenUnsatisfiable as an earlier one");
        }
    }
}
