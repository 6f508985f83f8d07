//! `foregate check`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::base::Base;
use super::clusters::Clusters;
use super::dry_run;
use super::judging::judge;
use super::output::{self, OutputArgs};
use super::survey::{InputArgs, Survey};
use super::{FAILED, Global, input};
use crate::report::Report;
use anyhow::ensure;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    input: InputArgs,
    /// Report only what has changed since this git revision, and take what it no longer has for deleted
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// With --live, also send each object to the API server as a dry run, to see what it refuses and what its webhooks cure
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: OutputArgs,
    /// Make the exit status 1 if something that may hold workloads was not checked
    #[arg(long)]
    fail_on_unchecked: bool,
}

impl Check {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?.with_pod_dry_runs(self.dry_run);
        ensure!(self.input.is_live() || !self.dry_run, "--dry-run needs --live, since it asks the API server");
        let mut survey = Survey::new(&self.input, global, &engine.config)?;
        survey.is_dry_run = self.dry_run;
        let mut base = self.base.as_deref().map(|revision| Base::read(revision, &survey)).transpose()?;
        let deployed = survey.discover();
        let mut inputs = input::read(deployed.roots, &survey);
        base.iter().for_each(|base| base.mark_removals(&mut inputs));
        input::expect_objects(&inputs, &deployed.unchecked)?;
        let clusters = Clusters::read(&inputs, &survey, global, &engine.config)?;
        clusters.lay_under(&mut inputs, &survey)?;
        if self.dry_run {
            dry_run::send(&mut inputs, &survey, global, &engine)?;
        }
        let mut batches = judge(&engine, &mut inputs);

        let mut report = Report::default();
        if let Some(base) = &mut base {
            clusters.lay_under(&mut base.inputs, &survey)?;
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
        report.notes.extend(clusters.notes);
        for warning in report.old_snapshots(jiff::Timestamp::now()) {
            output::warn(&warning);
            report.notes.push(warning);
        }
        report.fails_on_unchecked = self.fail_on_unchecked;
        let is_blind = report.objects == 0 && report.problems.is_empty() && !has_removals;
        let first = report
            .unchecked
            .first()
            .filter(|_| is_blind)
            .map(|each| format!("no object was checked. {}", each.explanation()));
        let status = self.output.finish(report.merged())?;
        Ok(first.map_or(status, |complaint| {
            output::complain(&complaint);
            FAILED.into()
        }))
    }
}
