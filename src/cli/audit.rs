//! `foregate audit`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_commands::GlobalOptions;
use foregate_commands::audit::Audit;

use super::arguments::SourceArgs;
use super::output::OutputArgs;

#[derive(Args)]
pub struct AuditArgs {
    #[command(flatten)]
    source: SourceArgs,
    /// Report on one namespace only
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

impl AuditArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        let report = Audit { source: self.source.into(), namespace: self.namespace }.run(global)?;
        self.output.finish(report)
    }
}
