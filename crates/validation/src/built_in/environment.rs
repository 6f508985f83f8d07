//! Variables, and the references to a pod's own fields that variables and volumes share.

use foregate_model::values::quantity::Quantity;

use super::amounts;
use crate::field::Field;
use crate::formats::{ANNOTATION_KEY, DATA_KEY, DNS_SUBDOMAIN, Format, is_made_of};

const NAME: Format = Format::new("printable ASCII without `=`", |text| {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'=')
});
const OLD_NAME: Format = Format::new(
    "made of letters, digits, `-`, `_` and `.`, and not begin with a digit, before Kubernetes 1.32",
    |text| {
        // What every version refuses is told once.
        !(NAME.accepts)(text) || is_made_of(text, "-_.") && !text.starts_with(|c: char| c.is_ascii_digit())
    },
);
/// The server checks this name as the start of one, so it may end in a dash.
const SOURCE_NAME: Format = Format::new(DNS_SUBDOMAIN.description, |text| {
    (DNS_SUBDOMAIN.accepts)(text) || text.len() > 1 && text.ends_with('-')
});

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

pub fn variable(variable: Field) {
    variable.get("name").required().is(NAME).until(31).is(OLD_NAME);
    variable.at_most_one_of(&["value", "valueFrom"]).get("valueFrom").if_set(|source| {
        source.exactly_one_of(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
        source.get("fieldRef").if_set(|reference| field_reference(reference, POD_FIELDS));
        source.get("resourceFieldRef").if_set(resource_reference);
        for key in ["configMapKeyRef", "secretKeyRef"] {
            source.get(key).if_set(|reference| {
                reference.get("name").required().is(DNS_SUBDOMAIN);
                reference.get("key").required().is(DATA_KEY);
            });
        }
    });
}

pub fn source(source: Field) {
    source.get("prefix").optional().is(NAME).until(31).is(OLD_NAME);
    source.exactly_one_of(&["configMapRef", "secretRef"]);
    for key in ["configMapRef", "secretRef"] {
        source.get(key).if_set(|reference| {
            reference.get("name").required().is(SOURCE_NAME);
        });
    }
}

pub fn field_reference(reference: Field, allowed: &[&str]) {
    reference.get("apiVersion").optional().one_of(&["v1"]);
    let path = reference.get("fieldPath").required();
    let of_map = path.text().strip_suffix("']").and_then(|start| start.split_once("['"));
    match of_map {
        Some(("metadata.labels" | "metadata.annotations", key)) if (ANNOTATION_KEY.accepts)(key) => {}
        Some(("metadata.labels" | "metadata.annotations", _)) => path.refuse("names a key that no pod can have"),
        // The old name of spec.nodeName.
        _ if path.text() == "spec.host" => {}
        _ => {
            path.one_of(allowed);
        }
    }
}

pub fn resource_reference(reference: Field) {
    let resource = reference.get("resource").required();
    if !resource.text().starts_with("limits.hugepages-") && !resource.text().starts_with("requests.hugepages-") {
        resource.one_of(RESOURCES);
    }
    let units = if resource.text().ends_with(".cpu") { "1m 1" } else { "1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei" };
    let divisor = reference.get("divisor");
    if let Some(amount) = amounts::quantity(divisor).filter(|amount| *amount != Quantity::default())
        && !units.split(' ').any(|unit| unit.parse() == Ok(amount))
    {
        divisor.refuse(format!("must be one of {}", units.replace(' ', ", ")));
    }
}
