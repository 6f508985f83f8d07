//! Judges each root, and tells the engine what of it is not known.

use std::sync::Arc;

use foregate_cluster::unread::{RootObjects, Roots, UnreadDocument, UnreadInput};
use foregate_engine::Engine;
use foregate_engine::batch::Batch;
use foregate_engine::incomplete::IncompleteInput;
use foregate_manifests::gitops::threads;
use foregate_model::kinds::unfinished::UnfinishedObject;
use foregate_model::values::text::{count, list};

use crate::input::Input;

/// A repository in which every image is a placeholder should not bury its findings.
const NOTE_LIMIT: usize = 20;

/// A batch for each input. Adds to their notes.
pub fn judge(engine: &Engine, inputs: &mut [Input]) -> Vec<Batch> {
    let roots = Arc::new(Roots::new(inputs.iter().map(objects_of).collect()));
    for (position, input) in inputs.iter_mut().enumerate() {
        let unfinished = unfinished_objects(input);
        input.notes.extend(placeholder_notes(&unfinished));
        let unread = UnreadInput {
            documents: input
                .problems
                .iter()
                .chain(&input.unknown)
                .map(|each| UnreadDocument::new(each.text()))
                .collect(),
            unrendered: input.root.unrendered.clone(),
            unnamed: unfinished.iter().map(|each| &each.id).filter(|id| id.has_placeholder()).cloned().collect(),
            roots: roots.clone(),
            position,
        };
        input.change.incomplete = IncompleteInput { unread: Arc::new(unread), unfinished };
    }
    threads::map(inputs, |input| engine.check(&input.change, &input.cluster))
}

fn objects_of(input: &Input) -> RootObjects {
    let objects = input.origins.keys().cloned().collect();
    RootObjects { name: input.root.name.clone(), cluster: input.root.cluster, objects }
}

fn unfinished_objects(input: &Input) -> Vec<UnfinishedObject> {
    let mut all = Vec::new();
    for object in input.change.objects() {
        if let Some(origin) = input.origins.get(&object.id())
            && !origin.placeholders.is_empty()
        {
            all.push(UnfinishedObject::new(object, &origin.value(), origin.placeholders.clone()));
        }
    }
    all
}

fn placeholder_notes(unfinished: &[UnfinishedObject]) -> Vec<String> {
    let noted: Vec<&UnfinishedObject> = unfinished.iter().filter(|each| !each.is_sealed_secret()).collect();
    let mut notes = Vec::new();
    for object in noted.iter().take(NOTE_LIMIT) {
        let fields = list(object.placeholders.iter().map(|each| &each.field));
        notes.push(format!("{} was not judged where it still has a placeholder: {fields}", object.id));
    }
    if noted.len() > NOTE_LIMIT {
        notes.push(format!("The same goes for {}", count(noted.len() - NOTE_LIMIT, "more object")));
    }
    notes
}
