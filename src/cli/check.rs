//! `foregate check`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Global;
use super::input::InputArgs;
use super::output::OutputArgs;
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
        let input = self.input.read(global)?;
        let batch = engine.check(&input.objects, &input.before, &input.after);
        let report = Report::new(batch, input.objects.len() + input.others, |id| input.origins.get(id));
        self.output.finish(Report { problems: input.problems, not_kubernetes: input.not_kubernetes, ..report })
    }
}
