//! `foregate snapshot`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_commands::GlobalOptions;
use foregate_commands::snapshot::Snapshot;

use super::arguments::SourceArgs;
use super::output;

#[derive(Args)]
#[command(mut_arg("cluster", |cluster| cluster.hide(true)))]
pub struct SnapshotArgs {
    #[command(flatten)]
    source: SourceArgs,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl SnapshotArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        let file = Snapshot { source: self.source.into() }.run(global)?;
        match self.output {
            Some(path) if path != Path::new("-") => {
                let summary = file.summary(&path);
                file.save(&path)?;
                summary.iter().for_each(|line| output::say(line));
            }
            _ => output::to_stdout(|out| file.write(out))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
