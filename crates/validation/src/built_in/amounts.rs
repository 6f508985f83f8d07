//! Amounts of resources: requests and limits, quotas and limit ranges.

use foregate_model::kinds::manifest::Correction;
use foregate_model::values::quantity::{Quantity, is_extended};
use foregate_model::values::text::{alternatives, nearest};
use serde::Deserialize;

use crate::field::Field;
use crate::formats::{Format, LABEL_KEY};

const OF_CONTAINERS: &[&str] = &["cpu", "memory", "ephemeral-storage"];
pub const CONTAINER_RESOURCE: Format = Format::new("cpu, memory, ephemeral-storage or a name with a domain", |name| {
    (LABEL_KEY.accepts)(name) && is_known(name, OF_CONTAINERS)
});
const OF_QUOTAS: &[&str] = &[
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.storage",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "pods",
    "resourcequotas",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
];
const SCOPES: &[&str] = &[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

pub fn quantity(field: Field) -> Option<Quantity> {
    Quantity::deserialize(field.known()?).ok()
}

pub fn positive(amount: Field) {
    if quantity(amount).is_some_and(|amount| amount <= Quantity::default()) {
        amount.refuse("must be above 0");
    }
}

pub fn requirements(resources: Field) {
    let lists = [resources.get("limits"), resources.get("requests")].map(|list| list.if_set(of_container));
    let names = || lists.iter().flat_map(|list| list.entries()).map(|(name, _)| name);
    if names().any(|name| name.starts_with("hugepages-")) && !names().any(|name| name == "cpu" || name == "memory") {
        resources.refuse("must also have cpu or memory, since it has huge pages");
    }
}

pub fn of_container(list: Field) {
    amounts(list, OF_CONTAINERS);
}

fn is_known(name: &str, standard: &[&str]) -> bool {
    name.contains('/') || name.contains("hugepages-") || standard.contains(&name)
}

fn amounts(list: Field, standard: &[&str]) {
    for (name, amount) in list.keys_are(LABEL_KEY).entries() {
        if !is_known(name, standard) && (LABEL_KEY.accepts)(name) {
            let meant = nearest(name, standard.iter().copied()).map(|meant| Correction::Key(meant.to_owned()));
            let cause = format!("is no resource; one without a domain must be {}", alternatives(standard));
            amount.refuse_with(cause, meant);
        }
        match quantity(amount) {
            Some(own) if own < Quantity::default() => amount.refuse("must be 0 or more"),
            Some(own) if is_extended(name) && !own.is_whole() => amount.refuse("must be a whole number"),
            _ => {}
        }
    }
}

pub fn resource_quota(quota: Field) {
    let spec = quota.get("spec");
    spec.get("hard").if_set(|hard| amounts(hard, OF_QUOTAS));
    spec.get("scopes").all_one_of(SCOPES);
    spec.get("scopeSelector").get("matchExpressions").each(|expression| {
        expression.get("scopeName").required().one_of(SCOPES);
        expression.get("operator").required().one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        crate::metadata::values_suit_operator(expression);
    });
}

pub fn limit_range(range: Field) {
    range.get("spec").get("limits").unique_by("type").each(|item| {
        let applies_to = item.get("type").required().is(LABEL_KEY);
        if !applies_to.text().contains('/') {
            applies_to.one_of(&["Pod", "Container", "PersistentVolumeClaim"]);
        }
        for key in ["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"] {
            let list = item.get(key);
            match applies_to.text() {
                "Pod" if key.starts_with("default") && !list.is_empty() => list.forbidden("when type is Pod"),
                "Pod" | "Container" => {
                    list.keys_are(CONTAINER_RESOURCE);
                }
                _ => {}
            }
        }
        if applies_to.text() == "PersistentVolumeClaim"
            && !["min", "max"].iter().any(|key| item.get(key).has_key("storage"))
        {
            item.refuse("must have a min or a max of storage");
        }
        item.with(in_order);
    });
}

fn in_order(item: Field) {
    const ORDER: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    for (position, lower) in ORDER.into_iter().enumerate() {
        for higher in ORDER.into_iter().skip(position + 1) {
            for (name, amount) in item.get(lower).entries() {
                if quantity(amount).zip(quantity(item.get(higher).get(name))).is_some_and(|(low, high)| low > high) {
                    amount.refuse(format!("may not be above {higher}"));
                }
            }
        }
    }
}
