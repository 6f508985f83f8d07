//! Turns repairs into the JSON patch that the API server applies.

use serde_json::Value;

use crate::engine::{Judged, edits};
use crate::model::FieldPath;
use crate::model::repair::Edit;

pub const PATCHED_ANNOTATION: &str = "foregate.dev/patched";

/// The repairs, and the annotation that records them. `None` if the object has an unexpected shape.
pub fn patch(object: &str, findings: &[Judged], recorded: &str) -> Option<json_patch::Patch> {
    let original: Value = serde_json::from_str(object).ok()?;
    let mut patched = original.clone();
    let repairs = || findings.iter().filter_map(Judged::patch);
    repairs().flat_map(|(_, repair)| &repair.edits).try_for_each(|edit| edits::apply(edit, &mut patched))?;
    let names = repairs().map(|(patch, _)| patch.name()).chain(recorded.split(',').filter(|name| !name.is_empty()));
    edits::apply(
        &Edit::Set(FieldPath::annotation(PATCHED_ANNOTATION), super::wording::rule_list(names).into()),
        &mut patched,
    )?;
    Some(json_patch::diff(&original, &patched))
}
