//! Classes of pods and devices, and the kinds that extend the API.

use super::{admission, amounts, scheduling};
use crate::cel::EXPRESSION;
use crate::field::Field;
use crate::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, STARTS_WITH_LETTER};
use crate::metadata;

pub fn priority_class(class: Field) {
    class.get("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    let name = class.get("metadata").get("name");
    match name.text() {
        "system-cluster-critical" | "system-node-critical" => {}
        other if other.starts_with("system-") => name.refuse("may not begin with `system-`"),
        _ => {
            class.get("value").between(i32::MIN.into(), 1_000_000_000);
        }
    }
}

pub fn runtime_class(class: Field) {
    class.get("handler").required().is(DNS_LABEL);
    class.get("overhead").get("podFixed").if_set(amounts::of_container);
    class.get("scheduling").get("nodeSelector").if_set(metadata::labels);
    class.get("scheduling").get("tolerations").each(scheduling::toleration);
}

pub fn device_class(class: Field) {
    class.get("spec").get("selectors").at_most_items(32).each(|selector| {
        selector.get("cel").get("expression").required().is(EXPRESSION);
    });
}

/// Refuses a name that is not two fields of the spec, joined by a dot.
fn joined_name(object: Field, first: Field, second: Field) {
    let name = object.get("metadata").get("name");
    let expected = format!("{}.{}", first.text(), second.text());
    if !name.is_empty() && !first.is_empty() && name.text() != expected {
        name.refuse_with(
            format!("must be {} and {}, joined by a dot", first.path(), second.path()),
            name.guess(Some(expected)),
        );
    }
}

pub fn api_service(object: Field) {
    let spec = object.get("spec");
    let version = spec.get("version").required().is(DNS_LABEL).is(STARTS_WITH_LETTER);
    let group = spec.get("group").optional().is(DNS_SUBDOMAIN);
    spec.get("groupPriorityMinimum").required().between(1, 20_000);
    spec.get("versionPriority").required().between(1, 1_000);
    object.with(|object| joined_name(object, version, group));
    let skips_check = spec.get("insecureSkipTLSVerify");
    let roots = spec.get("caBundle").optional();
    if !spec.get("service").if_set(admission::service_reference).is_set() {
        roots.forbidden("without a service");
        if skips_check.is_true() {
            skips_check.refuse("may not be true without a service");
        }
    } else if skips_check.is_true() && roots.is_set() {
        skips_check.refuse("may not be true together with caBundle");
    }
}

/// Of its schemas, only the types that every field needs are checked.
pub fn custom_resource_definition(object: Field) {
    const GROUP: Format = Format::new("a domain with at least one dot", |text| text.contains('.'));
    let spec = object.get("spec");
    let group = spec.get("group").required().is(DNS_SUBDOMAIN).is(GROUP);
    spec.get("scope").required().one_of(&["Namespaced", "Cluster"]);
    spec.get("conversion").get("strategy").one_of(&["None", "Webhook"]);
    spec.get("names").required().if_set(|names| {
        names.get("kind").required();
        names.get("singular").optional().is(DNS_LABEL);
        names.get("shortNames").all_are(DNS_LABEL);
        joined_name(object, names.get("plural").required().is(DNS_LABEL), group);
    });
    let versions = spec.get("versions").required().unique_by("name").each(|version| {
        version.get("name").required().is(DNS_LABEL).is(STARTS_WITH_LETTER);
        version.get("schema").get("openAPIV3Schema").required().if_set(structural_schema);
        version.get("additionalPrinterColumns").each(|column| {
            column.get("name").required();
            column.get("jsonPath").required();
            column.get("type").required().one_of(&["integer", "number", "string", "boolean", "date"]);
        });
    });
    if versions.is_set() && versions.items().filter(|version| version.get("storage").is_true()).count() != 1 {
        versions.refuse("must have exactly one version whose storage is true");
    }
}

fn structural_schema(schema: Field) {
    let kind = schema.get("type").optional().one_of(&["object", "array", "string", "integer", "number", "boolean"]);
    schema.get("items").if_set(structural_schema);
    schema.get("properties").if_set(|properties| {
        for (_, property) in properties.entries() {
            property.if_set(structural_schema);
        }
    });
    if schema.get("additionalProperties").known().is_some_and(|value| value.is_object()) {
        schema.get("additionalProperties").with(structural_schema);
    }
    let is_free = ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"]
        .iter()
        .any(|key| schema.get(key).is_true());
    if !is_free {
        kind.required();
    }
    if kind.text() == "array" {
        schema.get("items").required_when(" when type is array");
    }
}
