//! Withholds the findings and repairs that rest on a placeholder, and says what was not judged.
//!
//! Rules take a placeholder for a value like any other, as they must in the webhook. Only here is it unknown.

mod bearing;
mod fields;

use std::collections::HashMap;

use self::bearing::{Case, Holder};
use super::input::Input;
use crate::engine::Judged;
use crate::engine::batch::Batch;
use crate::engine::{Action, batch::Severity};
use crate::model::Doubt;
use crate::model::Kind;
use crate::model::repair::{Edit, Repair};
use crate::model::text::{count, list};
use crate::sources::manifests::placeholder::{self, Place};
use crate::sources::manifests::unfinished::Placeholder;

/// A repository in which every image is a placeholder should not bury its findings.
const NOTE_LIMIT: usize = 20;

/// Returns the notes for the report.
pub fn withhold(input: &Input, batch: &mut Batch) -> Vec<String> {
    let holders = input.change.objects().filter_map(|object| {
        let id = object.id();
        let placeholders = input.origins.get(&id).map(|origin| origin.placeholders.as_slice())?;
        (!placeholders.is_empty()).then_some(Holder { id, object, placeholders })
    });
    let holders: Vec<Holder> = holders.collect();
    if holders.is_empty() {
        return Vec::new();
    }
    // With a cluster at hand and no other placeholder, the step that replaces them may have missed this one.
    let is_all_that_is_left =
        input.cluster.knowledge.knows(Kind::Node) && matches!(&*holders, [only] if has_only_a_tag(only));
    let written: HashMap<_, _> = input.change.objects().map(|object| (object.id(), object)).collect();
    batch.findings.retain_mut(|(severity, judged)| {
        let id = &judged.object;
        let case =
            Case::new(judged, written.get(id).copied().or(input.cluster.stored(id.kind, &id.namespace, &id.name)));
        if let Some((holder, unknown)) = holders.iter().find_map(|holder| Some((holder, case.rests_on(holder)?))) {
            if judged.rule == "container/image-name" && is_all_that_is_left {
                return doubt_image(severity, judged);
            }
            batch.skipped.insert((judged.rule, format!("{} of {} is still a placeholder", unknown.field, holder.id)));
            return false;
        }
        let own = input.origins.get(id).map(|origin| origin.placeholders.as_slice()).unwrap_or_default();
        judged.finding.repair.take_if(|repair| touches(repair, own));
        true
    });
    // No rule reads a Secret's values anyway.
    let is_sealed = |holder: &Holder| {
        holder.id.kind == Kind::Secret
            && holder
                .placeholders
                .iter()
                .all(|each| each.text.as_ref().is_none_or(|text| text.starts_with(placeholder::ENCRYPTED)))
    };
    let holders: Vec<Holder> = holders.into_iter().filter(|holder| !is_sealed(holder)).collect();
    let note = |holder: &Holder| {
        let fields = list(holder.placeholders.iter().map(|each| &each.field));
        format!("{} was not judged where it still has a placeholder: {fields}", holder.id)
    };
    let others = holders.len().checked_sub(NOTE_LIMIT).filter(|others| *others > 0);
    let others = others.map(|others| format!("The same goes for {}", count(others, "more object")));
    holders.iter().take(NOTE_LIMIT).map(note).chain(others).collect()
}

fn has_only_a_tag(holder: &Holder) -> bool {
    let [Placeholder { text: Some(text), .. }] = holder.placeholders else { return false };
    let mut containers = holder.object.as_workload().into_iter().flat_map(|workload| workload.pod().all_containers());
    containers.any(|(_, each)| each.image.strip_suffix(text).is_some_and(|name| name.ends_with(':')))
}

fn doubt_image(severity: &mut Severity, judged: &mut Judged) -> bool {
    let why = "it has a placeholder, which is a fault unless a later step replaces it".to_owned();
    judged.finding = judged.finding.clone().doubt(Doubt::Unseen, Some(why)).repair(None);
    (*severity, judged.action, judged.enforced) = (Severity::Warning, Action::Warn, Action::Warn);
    true
}

/// Whether a repair would overwrite a placeholder, or copy one.
fn touches(repair: &Repair, placeholders: &[Placeholder]) -> bool {
    repair.edits.iter().any(|edit| match edit {
        Edit::Set(field, value) | Edit::Append(field, value) => {
            placeholders.iter().any(|each| bearing::overlap(each.field.steps(), field.steps()))
                || placeholder::first(&value.to_string(), Place::Other).is_some()
        }
        Edit::Rename(..) => false,
    })
}

/// Whether a finding comes of looking for another object and not finding it.
pub fn seeks_in_vain(judged: &Judged) -> bool {
    judged.finding.contradicts.is_empty() && fields::SEEKING.iter().any(|part| judged.rule.contains(part))
}
