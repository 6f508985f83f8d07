//! Tells a patch, which need not be valid by itself, from a whole object.

use foldhash::HashSet;
use foregate_model::kinds::manifest::Invalid;
use foregate_model::values::field::Step;
use serde_json::Value;

/// What an object's source says about whether it is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// A program rendered it.
    Whole,
    /// It stands in a plain file.
    Unknown,
    /// Its file is named as a patch, or lies beside a kustomization.
    LikelyPatch,
}

impl Completeness {
    /// `refusals` are the object's own.
    pub(crate) fn is_patch(self, object: &Value, refusals: &[Invalid]) -> bool {
        if !refusals.iter().any(|each| each.is_absent) {
            return false;
        }
        if is_merged_by_the_server(object) {
            return true;
        }
        match self {
            Self::Whole => false,
            Self::LikelyPatch => true,
            Self::Unknown => has_directive(object) || lacks_its_frame(object, refusals),
        }
    }
}

/// Argo CD and Flux can apply a part of an object that somebody else has created.
fn is_merged_by_the_server(object: &Value) -> bool {
    let annotation = |key: &str| object["metadata"]["annotations"][key].as_str().unwrap_or_default();
    annotation("argocd.argoproj.io/sync-options").contains("Validate=false")
        || annotation("kustomize.toolkit.fluxcd.io/ssa").eq_ignore_ascii_case("merge")
}

/// Such as `$patch: delete`.
fn has_directive(value: &Value) -> bool {
    let is_directive = |key: &str| ["$patch", "$retainKeys", "$setElementOrder/"].iter().any(|it| key.starts_with(it));
    match value {
        Value::Array(items) => items.iter().any(has_directive),
        Value::Object(fields) => fields.iter().any(|(key, inner)| is_directive(key) || has_directive(inner)),
        _ => false,
    }
}

/// One absent field is a slip. A patch lacks several main fields, or has only one setting or its annotations.
fn lacks_its_frame(object: &Value, refusals: &[Invalid]) -> bool {
    let absent = || refusals.iter().filter(|each| each.is_absent).map(|each| each.field.steps());
    let is_main =
        |steps: &[Step]| matches!(steps, [_] | [_, _]) && steps.first().and_then(Step::key) != Some("metadata");
    if !absent().any(is_main) {
        return false;
    }
    let main_fields: HashSet<_> = absent().map(|steps| steps.iter().find(|step| step.key() != Some("spec"))).collect();
    let has_only_metadata = object.as_object().is_some_and(|fields| fields.len() <= 3);
    let spec: Option<Vec<&Value>> = object["spec"].as_object().map(|spec| spec.values().collect());
    match spec.as_deref() {
        None if has_only_metadata => object["metadata"]["annotations"].is_object(),
        Some([]) => false,
        Some([only]) if !only.is_array() => true,
        _ => main_fields.len() > 1,
    }
}
