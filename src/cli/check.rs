//! `foregate check`.

use std::collections::HashMap;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::input::{Input, InputArgs};
use super::output::OutputArgs;
use super::{Global, placeholders};
use crate::cluster::record::{Read, Scope};
use crate::engine::batch::Batch;
use crate::engine::{Engine, Judged};
use crate::model::ObjectRef;
use crate::report::Report;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Check {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let mut input = self.input.read(self.input.files(), self.input.cluster(global)?)?;
        let batch = judge(&engine, &mut input);
        let objects = input.change.written.len() + input.others;
        let mut report = Report::new(batch, objects, &input.cluster.knowledge, |id| input.origins.get(id));
        (report.problems, report.notes, report.not_kubernetes) = (input.problems, input.notes, input.not_kubernetes);
        self.output.finish(report)
    }
}

/// The findings that stand whatever the unknown parts of the input hold. Adds to its notes.
pub fn judge(engine: &Engine, input: &mut Input) -> Batch {
    let mut batch = engine.check(&input.change, &input.cluster);
    drop_follow_ons(input, &mut batch);
    let notes = placeholders::withhold(input, &mut batch);
    input.notes.extend(notes);
    batch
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
