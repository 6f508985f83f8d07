//! Turns what validation has found in a file into findings.

use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::kinds::manifest::{Correction, Invalid, Stage};
use foregate_model::values::version::NEWEST_KNOWN;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Kind, Object};

use crate::rules::Context;

/// Before this minor version, the server did not validate a StatefulSet's templates.
const STATEFUL_SETS_VALIDATED: u32 = 34;

/// Reports those of one stage that every version of the cluster would refuse.
pub fn report(stage: Stage, object: &Object, context: &mut Context) {
    let all = object.meta().manifest.iter().flat_map(|manifest| &manifest.invalid);
    for invalid in all.filter(|each| each.stage == stage) {
        let versions = context.view.hints().possible_versions();
        if !invalid.minors.covers(&versions) {
            if invalid.minors.covers(&(*versions.end()..=*versions.end())) {
                let Invalid { field, minors, .. } = invalid;
                let why = format!("Kubernetes 1.{} and later refuse {field} of {}", minors.first, object.id());
                context.skip([format!("{why}; give --kubernetes-version")]);
            }
            continue;
        }
        let is_late = *versions.start() < STATEFUL_SETS_VALIDATED && is_in_stateful_sets_template(invalid, object);
        let result = if is_late {
            "will get no pods, if the API server accepts it"
        } else {
            "will be refused by the API server"
        };
        let subject = if invalid.field.steps().is_empty() { "it".to_owned() } else { invalid.field.to_string() };
        let (fix, repair) = cure(invalid);
        let finding = Finding::fails(invalid.field.clone(), format!("{result}: {subject} {}", invalid.cause))
            .effect(Effect::Refused)
            .fix(fix)
            .repair(repair)
            .doubt(Doubt::Unseen, reason_to_doubt(invalid, object, *versions.start(), context));
        context.report(Finding { is_from_validation: true, ..finding });
    }
}

fn is_in_stateful_sets_template(invalid: &Invalid, object: &Object) -> bool {
    let is_within = |template: &str| invalid.field.steps().starts_with(FieldPath::of(template).steps());
    let is_in_template = is_within("spec.template") || is_within("spec.volumeClaimTemplates");
    object.kind() == Kind::StatefulSet && invalid.stage == Stage::Value && is_in_template
}

fn reason_to_doubt(invalid: &Invalid, object: &Object, oldest_version: u32, context: &Context) -> Option<String> {
    if oldest_version > NEWEST_KNOWN && matches!(invalid.stage, Stage::Value | Stage::Version) {
        return Some(format!("a Kubernetes newer than 1.{NEWEST_KNOWN} may accept it"));
    }
    if let Some(webhook) = object.meta().manifest.as_ref().and_then(|manifest| manifest.defaulted_by.as_ref())
        && (invalid.is_absent || invalid.stage == Stage::Cel)
    {
        return Some(format!("the webhook {webhook} sees it first, and may fill in what it lacks"));
    }
    // When Kubernetes adds a check, it spares the objects that are already stored.
    let is_added_check = invalid.stage == Stage::Value && invalid.minors.first > 0;
    if is_added_check && context.before().hints().object(&object.id()).found().is_some() {
        return Some("the cluster has this object, and an update may keep a value that it already has".to_owned());
    }
    None
}

fn cure(invalid: &Invalid) -> (String, Option<Repair>) {
    let field = &invalid.field;
    let set =
        |patch: Patch, value: serde_json::Value| Repair { patch: Some(patch), ..Repair::suggest(field.clone(), value) };
    match &invalid.correction {
        Some(Correction::Case(value)) => {
            (format!("write {value}"), Some(set(Patch::LetterCase, value.as_str().into())))
        }
        Some(Correction::Quote) => {
            let repair =
                Repair::patch(Patch::Quotes, format!("put {field} in quotes"), vec![Edit::Quote(field.clone())]);
            ("put the value in quotes".to_owned(), Some(repair))
        }
        Some(Correction::Unquote(value)) => {
            let edit = Edit::Set(field.clone(), value.clone());
            let repair = Repair::patch(Patch::Quotes, format!("took the quotes off {field}"), vec![edit]);
            ("take the quotes away".to_owned(), Some(repair))
        }
        Some(Correction::Guess(value)) => {
            (format!("did you mean {value}?"), Some(Repair::suggest(field.clone(), value.as_str())))
        }
        Some(Correction::Key(key)) => {
            let edit = Edit::Rename(field.clone(), key.clone());
            (
                format!("did you mean {key}?"),
                Some(Repair::suggest_edits(format!("renamed {field} to {key}"), vec![edit])),
            )
        }
        None if invalid.is_absent => ("add it; `kubectl explain` says what it holds".to_owned(), None),
        None => ("change or remove it; `kubectl explain` says what it may hold".to_owned(), None),
    }
}
