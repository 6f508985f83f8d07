//! `foregate check`.

use anyhow::{Result, ensure};
use foregate_manifests::gitops::Deployed;
use foregate_model::values::text::list;
use foregate_report::Report;

use crate::base::Base;
use crate::clusters::Clusters;
use crate::finder::{BrokenFiles, InputOptions, RootFinder};
use crate::judging::judge;
use crate::{GlobalOptions, dry_run, input, repository_config, schemas};

pub struct Check {
    pub input: InputOptions,
    /// A git revision. Only what has changed since is reported.
    pub base: Option<String>,
    /// Also ask the API server about each object.
    pub dry_run: bool,
    pub fail_on_unchecked: bool,
    /// The report is for a pull request, so it gets links and, with `base`, what each root renders differently.
    pub is_for_comment: bool,
}

pub struct CheckResult {
    pub report: Report,
    /// Set if all of the input is unchecked, so that the run must not pass.
    pub why_nothing_was_checked: Option<String>,
}

impl Check {
    pub fn run(&self, global: &GlobalOptions) -> Result<CheckResult> {
        let (global, engine, config_note) = repository_config::load(global, &self.input.paths)?;
        let engine = engine.with_pod_dry_runs(self.dry_run);
        ensure!(self.input.is_live() || !self.dry_run, "--dry-run needs --live, since it asks the API server");
        let mut finder = RootFinder::new(&self.input, &global, &engine.config)?;
        finder.keeps_documents = self.dry_run || self.base.is_some();
        finder.broken_files = if self.base.is_some() { BrokenFiles::All } else { BrokenFiles::Found };
        let mut base = self.base.as_deref().map(|revision| Base::open(revision, &finder)).transpose()?;
        let (mut inputs, Deployed { unchecked, passed_over, .. }) = match &mut base {
            Some(base) => base.changed_roots(&finder)?,
            None => {
                let mut deployed = finder.discover();
                let inputs = input::read(std::mem::take(&mut deployed.roots), &finder.checkout, &finder);
                input::expect_objects(&inputs, &deployed.unchecked)?;
                (inputs, deployed)
            }
        };
        let clusters = Clusters::read(&inputs, &finder, &global, &engine.config)?;
        clusters.attach_to(&mut inputs, base.as_ref().map_or(&[], |base| &base.inputs), &finder)?;
        let without_schema = schemas::note_of_missing(&inputs);
        if let Some(base) = &mut base {
            clusters.attach_to(&mut base.inputs, &[], &finder)?;
            base.judge_and_give_to(&mut inputs, &engine);
        }
        if self.dry_run {
            dry_run::send(&mut inputs, &finder, &global, &engine)?;
        }
        let mut batches = judge(&engine, &mut inputs);

        let mut report = Report::default();
        if let Some(base) = &base {
            base.compare(&mut inputs, &mut batches, &finder, &mut report);
            if self.is_for_comment {
                report.changed_roots = base.differences(&inputs);
            }
        }
        report.web_address = if self.is_for_comment { finder.checkout.web_address() } else { None };
        for (input, batch) in inputs.into_iter().zip(batches) {
            report.add(batch, &input.root.name, &input.cluster.knowledge, |id| input.origins.get(id));
            report.objects += input.objects();
            report.roots += usize::from(input.objects() > 0);
            report.not_kubernetes += input.not_kubernetes;
            report.problems.extend(input.problems);
            report.notes.extend(input.notes);
            report.unchecked.extend(input.root.unchecked.into_iter().chain(input.unchecked));
        }
        report.unchecked.extend(unchecked);
        report.notes.extend(config_note.into_iter().chain(clusters.notes).chain(without_schema));
        if !passed_over.is_empty() {
            let folders = list(passed_over.iter().map(|folder| folder.display()));
            report
                .notes
                .push(format!("Passed over as tests or scaffolding: {folders}; give such a path to have it checked"));
        }
        for warning in report.old_snapshots(jiff::Timestamp::now()) {
            global.feedback.warn(&warning);
            report.notes.push(warning);
        }
        report.subject = list(self.input.paths.iter().map(|path| path.display()));
        report.fails_on_unchecked = self.fail_on_unchecked;
        // A branch may well change only what is out of reach.
        let has_result = base.is_some() || report.objects + report.problems.len() + report.entries.len() > 0;
        let why_nothing_was_checked = report.unchecked.first().filter(|_| !has_result).map(|each| each.explanation());
        Ok(CheckResult { report: report.merged(), why_nothing_was_checked })
    }
}
