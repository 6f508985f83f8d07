//! Judges each root, and withholds the findings that rest on what was not seen.

use std::collections::HashMap;

use super::dry_run;
use super::input::Input;
use super::placeholders;
use crate::cluster::record::{Read, Scope};
use crate::engine::batch::Batch;
use crate::engine::{Engine, Judged};
use crate::model::ObjectRef;
use crate::sources::gitops::threads;

/// A batch for each input. Adds to their notes.
pub fn judge(engine: &Engine, inputs: &mut [Input]) -> Vec<Batch> {
    let judged = threads::map(inputs, |input| {
        let mut batch = engine.check(&input.change, &input.cluster);
        dry_run::drop_explained(&mut batch);
        drop_follow_ons(input, &mut batch);
        drop_absences(input, inputs, &mut batch);
        let notes = placeholders::withhold(input, &mut batch);
        (batch, notes)
    });
    let with_notes = |(input, (batch, notes)): (&mut Input, (Batch, Vec<String>))| {
        input.notes.extend(notes);
        batch
    };
    inputs.iter_mut().zip(judged).map(with_notes).collect()
}

/// What a root lacks may come from its own chart that could not be rendered, or from another root of its cluster.
fn drop_absences(input: &Input, all: &[Input], batch: &mut Batch) {
    // One that has an object in common with it is another environment.
    let is_neighbour = |other: &&Input| {
        other.root.cluster == input.root.cluster
            && !other.origins.keys().any(|id| id.kind.is_admitted() && input.origins.contains_key(id))
    };
    let maker = |read: &Read| {
        let Scope::Named(namespace, name) = &read.scope else { return None };
        let id = ObjectRef::new(read.kind, namespace, name);
        let is_absent = !input.origins.contains_key(&id)
            && input.cluster.stored(id.kind, namespace, name).is_none()
            && !input.change.removed.contains(&id);
        let other = all.iter().filter(|other| is_absent && other.origins.contains_key(&id)).find(is_neighbour)?;
        Some(format!("{id} comes from {}, which is checked apart", other.root.name))
    };
    batch.findings.retain(|(_, judged)| {
        let unrendered = || input.root.unchecked.first().map(|part| format!("what it needs may come from {}", part.what));
        let why = placeholders::seeks_in_vain(judged).then(|| {
            let says_so = |read: &&Read| matches!(&read.scope, Scope::Named(_, name) if judged.finding.outcome.contains(name.as_str()));
            unrendered().or_else(|| judged.reads.iter().filter(says_so).find_map(maker))
        });
        why.flatten().map(|why| batch.skipped.insert((judged.rule, why))).is_none()
    });
}

/// An object that could not be read looks absent, or as the cluster still has it. Neither is another object's fault.
fn drop_follow_ons(input: &Input, batch: &mut Batch) {
    if input.problems.is_empty() && input.unknown.is_empty() {
        return;
    }
    let was_read = |id: &ObjectRef| input.origins.contains_key(id);
    let may_hide = |kind, name: Option<&str>| {
        input.problems.iter().chain(&input.unknown).any(|problem| problem.may_hide(kind, name))
    };
    let search = |read: &Read| match &read.scope {
        Scope::Anywhere => false,
        Scope::Namespace(_) => may_hide(read.kind, None),
        Scope::Named(namespace, name) => {
            !was_read(&ObjectRef::new(read.kind, namespace, name)) && may_hide(read.kind, Some(name))
        }
    };
    // A search goes through whole files, and many findings have the same reads.
    let mut searched = HashMap::new();
    let mut may_be_hidden = |read: &Read| *searched.entry(read.clone()).or_insert_with(|| search(read));
    batch.findings.retain(|(_, Judged { rule, finding, reads, .. })| {
        let is_in_plain_sight =
            !finding.contradicts.is_empty() && finding.contradicts.iter().all(|other| was_read(&other.object));
        let stands = is_in_plain_sight || !reads.iter().any(&mut may_be_hidden);
        if !stands {
            batch.skipped.insert((rule, "what it needs may be in the input that could not be read".to_owned()));
        }
        stands
    });
}
