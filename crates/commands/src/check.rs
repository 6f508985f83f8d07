//! `foregate check`.

use anyhow::{Result, ensure};
use foregate_report::Report;

use crate::base::Base;
use crate::clusters::Clusters;
use crate::finder::{InputOptions, RootFinder};
use crate::judging::judge;
use crate::{GlobalOptions, dry_run, input, schemas};

pub struct Check {
    pub input: InputOptions,
    /// A git revision. Only what has changed since is reported.
    pub base: Option<String>,
    /// Also ask the API server about each object.
    pub dry_run: bool,
    pub fail_on_unchecked: bool,
}

pub struct CheckResult {
    pub report: Report,
    /// Set if all of the input is unchecked, so that the run must not pass.
    pub why_nothing_was_checked: Option<String>,
}

impl Check {
    pub fn run(&self, global: &GlobalOptions) -> Result<CheckResult> {
        let engine = global.engine()?.with_pod_dry_runs(self.dry_run);
        ensure!(self.input.is_live() || !self.dry_run, "--dry-run needs --live, since it asks the API server");
        let mut finder = RootFinder::new(&self.input, global, &engine.config)?;
        finder.is_dry_run = self.dry_run;
        let mut base = self.base.as_deref().map(|revision| Base::read(revision, &finder)).transpose()?;
        let deployed = finder.discover();
        let mut inputs = input::read(deployed.roots, &finder);
        for base in base.iter() {
            base.mark_removals(&mut inputs);
        }
        input::expect_objects(&inputs, &deployed.unchecked)?;
        let clusters = Clusters::read(&inputs, &finder, global, &engine.config)?;
        clusters.attach_to(&mut inputs, base.as_ref().map_or(&[], |base| &base.inputs), &finder)?;
        let without_schema = schemas::note_of_missing(&inputs);
        if self.dry_run {
            dry_run::send(&mut inputs, &finder, global, &engine)?;
        }
        let mut batches = judge(&engine, &mut inputs);

        let mut report = Report::default();
        if let Some(base) = &mut base {
            clusters.attach_to(&mut base.inputs, &[], &finder)?;
            let earlier = judge(&engine, &mut base.inputs);
            report.in_base = base.drop_known(&earlier, &inputs, &mut batches);
        }
        let has_removals = inputs.iter().any(|input| !input.change.removed.is_empty());
        for (input, batch) in inputs.into_iter().zip(batches) {
            report.add(batch, &input.root.name, &input.cluster.knowledge, |id| input.origins.get(id));
            report.objects += input.objects();
            report.roots += usize::from(input.objects() > 0);
            report.not_kubernetes += input.not_kubernetes;
            report.problems.extend(input.problems);
            report.notes.extend(input.notes);
            report.unchecked.extend(input.root.unchecked.into_iter().chain(input.unchecked));
        }
        report.unchecked.extend(deployed.unchecked);
        report.notes.extend(clusters.notes.into_iter().chain(without_schema));
        for warning in report.old_snapshots(jiff::Timestamp::now()) {
            global.feedback.warn(&warning);
            report.notes.push(warning);
        }
        report.fails_on_unchecked = self.fail_on_unchecked;
        let mut why_nothing_was_checked = None;
        if report.objects == 0 && report.problems.is_empty() && !has_removals {
            why_nothing_was_checked = report.unchecked.first().map(|each| each.explanation());
        }
        Ok(CheckResult { report: report.merged(), why_nothing_was_checked })
    }
}
