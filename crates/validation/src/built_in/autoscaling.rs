//! HorizontalPodAutoscalers.

use super::amounts;
use crate::field::Field;
use crate::formats::{DNS_LABEL, PATH_SEGMENT};

/// Each type of metric, with the field that holds it.
const METRICS: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn autoscaler(autoscaler: Field) {
    let spec = autoscaler.get("spec");
    spec.get("scaleTargetRef").required().if_set(reference).since(34).if_set(has_group);
    spec.get("targetCPUUtilizationPercentage").at_least(1);
    spec.get("metrics").each(metric);
    for key in ["scaleUp", "scaleDown"] {
        spec.get("behavior").get(key).if_set(scaling_rules);
    }
    spec.with(replicas);
}

fn reference(reference: Field) {
    reference.get("kind").required().is(PATH_SEGMENT);
    reference.get("name").required().is(PATH_SEGMENT);
}

fn has_group(target: Field) {
    if target.get("kind").text() != "ReplicationController" && !target.get("apiVersion").text().contains('/') {
        target.get("apiVersion").refuse("must name an API group, as apps/v1 does");
    }
}

fn replicas(spec: Field) {
    let most = spec.get("maxReplicas").required().at_least(1);
    let least = spec.get("minReplicas");
    // A feature gate allows no replicas, with a metric that does not come from the pods.
    let may_be_zero = spec.get("metrics").items().any(|each| matches!(each.get("type").text(), "Object" | "External"));
    least.at_least(if may_be_zero { 0 } else { 1 });
    if least.integer().zip(most.integer()).is_some_and(|(least, most)| 0 < most && most < least) {
        most.refuse("may not be below minReplicas");
    }
}

fn metric(metric: Field) {
    let kind = metric.get("type").required().one_of(&METRICS.map(|(kind, _)| kind));
    let Some((_, key)) = METRICS.into_iter().find(|(own, _)| *own == kind.text()) else { return };
    metric.at_most_one_of(&METRICS.map(|(_, key)| key));
    metric.get(key).required_when(" for this type").if_set(|source| {
        let target = source.get("target").required().if_set(target);
        if matches!(key, "resource" | "containerResource") {
            source.get("name").required();
        } else {
            source.get("metric").get("name").required().is(PATH_SEGMENT);
        }
        match key {
            "containerResource" => {
                source.get("container").required().is(DNS_LABEL);
                source.get("name").optional().is(amounts::CONTAINER_RESOURCE);
            }
            "object" => {
                source.get("describedObject").required().if_set(reference);
            }
            _ => {}
        }
        target.if_set(|target| match key {
            "pods" => {
                target.get("averageValue").required();
            }
            "object" if !target.get("value").is_set() => {
                target.exactly_one_of(&["value", "averageValue"]);
            }
            "object" => {}
            "external" => {
                target.exactly_one_of(&["value", "averageValue"]);
            }
            _ => {
                target.exactly_one_of(&["averageUtilization", "averageValue"]);
            }
        });
    });
}

fn target(target: Field) {
    target.get("type").required().one_of(&["Utilization", "Value", "AverageValue"]);
    target.get("averageUtilization").at_least(1);
    amounts::positive(target.get("value"));
    amounts::positive(target.get("averageValue"));
}

fn scaling_rules(rules: Field) {
    rules.get("stabilizationWindowSeconds").between(0, 3600);
    rules.get("selectPolicy").one_of(&["Max", "Min", "Disabled"]);
    // Only an absent list gets the default policies.
    let policies = rules.get("policies");
    if policies.known().is_some() {
        policies.required();
    }
    policies.each(|policy| {
        policy.get("type").required().one_of(&["Pods", "Percent"]);
        policy.get("value").required().at_least(1);
        policy.get("periodSeconds").required().between(1, 1800);
    });
}
