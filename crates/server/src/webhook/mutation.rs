//! Turns repairs into the JSON patch that the API server applies.

use foregate_engine::Judged;
use foregate_model::findings::edits;
use foregate_model::findings::repair::{Edit, Patch};
use foregate_model::values::field::pointer;
use foregate_model::{FieldPath, Object};
use serde_json::Value;

pub const PATCHED_ANNOTATION: &str = "foregate.dev/patched";

/// The patches that an object's annotation says it was given.
pub fn recorded(object: &Object) -> impl Iterator<Item = Patch> {
    let names = object.meta().annotation(PATCHED_ANNOTATION).unwrap_or_default();
    Patch::ALL.iter().copied().filter(move |patch| names.split(',').any(|name| name == patch.name()))
}

/// Keeps the patches that only put back what the old object had from us. A new one would roll a Deployment on
/// `kubectl annotate`, or hit a Job's immutable template.
pub fn keep_restorations(findings: &mut Vec<Judged>, old: &Object, old_json: &str) {
    let stored: Value = serde_json::from_str(old_json).unwrap_or_default();
    let was_there =
        |edit: &Edit| matches!(edit, Edit::Set(field, value) if stored.pointer(&pointer(field.steps())) == Some(value));
    findings.retain(|judged| {
        judged
            .repair()
            .is_some_and(|(patch, repair)| recorded(old).any(|had| had == patch) && repair.edits.iter().all(was_there))
    });
}

/// Puts back the tolerations that an update drops from a Pod that we patched. Kubernetes would refuse the update
/// without them, and a manifest that lists tolerations of its own drops ours each time it is applied.
pub fn restore_tolerations(old_json: &str, json: &str) -> Option<json_patch::Patch> {
    // Most updates of Pods are not of this kind, and need no parsing.
    let stored: Value = old_json.contains(PATCHED_ANNOTATION).then(|| serde_json::from_str(old_json).ok())??;
    let record = stored["metadata"]["annotations"].get(PATCHED_ANNOTATION)?;
    let original: Value = serde_json::from_str(json).ok()?;
    let mut patched = original.clone();
    let is_kept = |old: &Value| {
        original["spec"]["tolerations"]
            .as_array()
            .is_some_and(|kept| kept.iter().any(|new| new["key"] == old["key"] && new["effect"] == old["effect"]))
    };
    for dropped in stored["spec"]["tolerations"].as_array()?.iter().filter(|old| !is_kept(old)) {
        edits::apply(&Edit::Append(FieldPath::of("spec.tolerations"), dropped.clone()), &mut patched)?;
        edits::apply(&Edit::Set(FieldPath::annotation(PATCHED_ANNOTATION), record.clone()), &mut patched)?;
    }
    Some(json_patch::diff(&original, &patched)).filter(|patch| !patch.is_empty())
}

/// The repairs, and the annotation that records them. `None` if the object has an unexpected shape.
pub fn patch(object: &Object, json: &str, findings: &[Judged]) -> Option<json_patch::Patch> {
    let original: Value = serde_json::from_str(json).ok()?;
    let mut patched = original.clone();
    let repairs = || findings.iter().filter_map(Judged::repair);
    repairs().flat_map(|(_, repair)| &repair.edits).try_for_each(|edit| edits::apply(edit, &mut patched))?;
    let names = repairs().map(|(patch, _)| patch).chain(recorded(object)).map(Patch::name);
    edits::apply(
        &Edit::Set(FieldPath::annotation(PATCHED_ANNOTATION), super::wording::rule_list(names).into()),
        &mut patched,
    )?;
    Some(json_patch::diff(&original, &patched))
}

#[cfg(test)]
mod tests;
