//! What the tests of this crate share.

use foregate_model::kinds::manifest::Manifest;
use foregate_model::values::version::{NEWEST_KNOWN, OLDEST_KNOWN};
use foregate_testing::{EditText, top};
use serde_json::Value;

pub fn yaml(text: &str) -> Value {
    foregate_manifests::single_value(text).unwrap()
}

/// What every version of Kubernetes refuses, each as its field and its cause.
pub fn refusals(manifest: &Manifest) -> Vec<String> {
    let all = OLDEST_KNOWN..=NEWEST_KNOWN;
    let unknown = manifest.unknown_fields.iter().filter(|each| each.minors.covers(&all));
    let invalid = manifest.invalid.iter().filter(|each| each.minors.covers(&all));
    let unknown = unknown.map(|each| format!("{} is unknown", each.field));
    unknown.chain(invalid.map(|each| format!("{} {}", each.field, each.cause))).collect()
}

/// The objects that a real API server has accepted in the program's own tests.
pub fn samples() -> Vec<Value> {
    let text = std::fs::read_to_string(top().join("tests/it/validation/samples.yaml"));
    text.unwrap().edit("NNN", "0").split("\n---\n").map(yaml).collect()
}

/// A JSON pointer to each value in an object.
pub fn places(value: &Value) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, inner)| (key.replace('/', "~1"), inner));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let mut all = Vec::new();
    for (step, inner) in fields.chain(items) {
        all.push(format!("/{step}"));
        all.extend(places(inner).into_iter().map(|rest| format!("/{step}{rest}")));
    }
    all
}
