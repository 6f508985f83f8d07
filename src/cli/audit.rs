//! `foregate audit`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_commands::GlobalOptions;
use foregate_commands::audit::Audit;
use foregate_commands::fleet::FleetAudit;

use super::arguments::SourceArgs;
use super::output::OutputArgs;

#[derive(Args)]
pub struct AuditArgs {
    #[command(flatten)]
    source: SourceArgs,
    /// Audit a fleet, in which each file is a cluster of its own [default name: the file's, without its ending]
    #[arg(long, value_name = "[NAME=]FILE", num_args = 1.., value_parser = named_snapshot)]
    snapshot: Vec<(String, PathBuf)>,
    /// Report on one namespace only
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

impl AuditArgs {
    pub fn run(self, global: &GlobalOptions, contexts: Vec<String>) -> Result<ExitCode> {
        if contexts.len() > 1 || !self.snapshot.is_empty() {
            let audit = FleetAudit {
                contexts,
                snapshots: self.snapshot,
                source: self.source.into(),
                namespace: self.namespace,
            };
            return self.output.finish_fleet(|| audit.run(global));
        }
        let report = Audit { source: self.source.into(), namespace: self.namespace }.run(global)?;
        self.output.finish(report)
    }
}

fn named_snapshot(written: &str) -> Result<(String, PathBuf), &'static str> {
    let stem = Path::new(written).file_stem().and_then(|stem| stem.to_str()).unwrap_or(written);
    let (name, file) = written.split_once('=').unwrap_or((stem, written));
    if name.is_empty() || file.is_empty() {
        return Err("write it like prod.json, or like prod=snapshot.json");
    }
    Ok((name.to_owned(), file.into()))
}
