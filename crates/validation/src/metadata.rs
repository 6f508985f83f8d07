//! What all kinds have: names, labels, annotations, owners and selectors.

use crate::field::Field;
use crate::formats::{ANNOTATION_KEY, DNS_LABEL, Format, LABEL_KEY, LABEL_VALUE};

const ANNOTATIONS_LIMIT: usize = 256 << 10;

/// The core group allows no others. In other groups the server only warns.
pub const CORE_FINALIZER: Format = Format::new("a name with a domain, such as example.com/cleanup", |text| {
    text.contains('/') || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion")
});

pub fn has_name(meta: Field) {
    if meta.get("generateName").is_empty() {
        meta.get("name").required();
    }
}

pub fn object_meta(meta: Field, name_format: Format, is_namespaced: bool) {
    meta.get("name").optional().is(name_format);
    meta.get("generateName").optional().if_set(|prefix| {
        // The server adds five characters, and shortens the prefix to make room.
        let start: String = prefix.text().chars().take(58).collect();
        if !(name_format.accepts)(&format!("{start}abcde")) {
            prefix.refuse(format!("must begin a name that is {}", name_format.description));
        }
    });
    if is_namespaced {
        meta.get("namespace").optional().is(DNS_LABEL);
    }
    meta.get("finalizers").all_are(LABEL_KEY);
    meta.get("ownerReferences").each(owner).if_set(one_controller);
    labels_and_annotations(meta);
}

fn owner(owner: Field) {
    for key in ["apiVersion", "kind", "name", "uid"] {
        owner.get(key).required();
    }
}

fn one_controller(owners: Field) {
    // The server first drops an owner that is written twice.
    let mut controllers = owners.items().filter(|owner| owner.get("controller").is_true());
    let Some(first) = controllers.next() else { return };
    for other in controllers.filter(|other| other.read() != first.read()) {
        other.get("controller").refuse("may be true for only one owner");
    }
}

/// All that is checked in a template's metadata.
pub fn labels_and_annotations(meta: Field) {
    meta.get("labels").if_set(labels);
    meta.get("annotations").keys_are(ANNOTATION_KEY).if_set(|annotations| {
        if total_size(annotations, true) > ANNOTATIONS_LIMIT {
            annotations.refuse("may hold at most 256 KiB");
        }
    });
}

/// The bytes of a map's known texts.
pub fn total_size(map: Field, counts_keys: bool) -> usize {
    let size = |(key, value): (&str, Field)| {
        let text = value.known().and_then(|value| value.as_str()).unwrap_or_default();
        text.len() + if counts_keys { key.len() } else { 0 }
    };
    map.entries().map(size).sum()
}

pub fn labels(labels: Field) {
    for (_, value) in labels.keys_are(LABEL_KEY).entries() {
        value.is(LABEL_VALUE);
    }
}

/// For a selector that the server turns into a query at once, and so has always checked in full.
pub fn workload_selector(selector: Field) {
    check_selector(selector, 0);
}

pub fn selector(selector: Field) {
    check_selector(selector, 27);
}

fn check_selector(selector: Field, values_since: u32) {
    selector.get("matchLabels").if_set(labels);
    selector.get("matchExpressions").each(|expression| {
        expression.get("key").required().is(LABEL_KEY);
        expression.get("operator").required().one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        expression.get("values").since(values_since).all_are(LABEL_VALUE);
        values_suit_operator(expression);
    });
}

pub fn values_suit_operator(expression: Field) {
    let values = expression.get("values");
    match expression.get("operator").text() {
        "In" | "NotIn" if values.is_empty() => values.refuse_as_absent("is required when operator is In or NotIn"),
        "Exists" | "DoesNotExist" => values.optional().forbidden("when operator is Exists or DoesNotExist"),
        _ => {}
    }
}
