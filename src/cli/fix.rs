//! `foregate fix`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use foregate_commands::GlobalOptions;
use foregate_commands::fix::{Fix, Message};
use foregate_model::values::text::{count, printable};

use super::arguments::InputArgs;
use super::{FAILED, FOUND, output};

#[derive(Args)]
pub struct FixArgs {
    #[command(flatten)]
    input: InputArgs,
    /// Show the changes without writing them
    #[arg(long)]
    diff: bool,
    /// Also apply suggestions, which change values that you wrote
    #[arg(long = "unsafe")]
    suggestions: bool,
}

impl FixArgs {
    pub fn run(self, global: &GlobalOptions) -> Result<ExitCode> {
        let report = Fix { input: self.input.into(), diff: self.diff, suggestions: self.suggestions }.run(global)?;
        // Standard output is kept for the diffs.
        for message in &report.messages {
            match message {
                Message::Note(text) => output::say(text),
                Message::Warning(text) => output::warn(text),
                Message::Failure(text) => output::complain(&printable(text)),
            }
        }
        for diff in &report.diffs {
            output::verbatim(diff)?;
        }
        let made = if self.diff { "to make" } else { "made" };
        let mut summary =
            format!("{} {made}; {} left for you.", count(report.repairs, "repair"), count(report.errors_left, "error"));
        if report.suggestions > 0 {
            summary += &format!(" --unsafe would apply {}.", count(report.suggestions, "suggestion"));
        }
        output::say(&summary);

        if report.has_failed() {
            return Ok(FAILED.into());
        }
        // With --diff the files keep the errors that they had.
        let has_errors = report.errors_left > 0 || self.diff && report.errors_before > 0;
        Ok(if has_errors { FOUND.into() } else { ExitCode::SUCCESS })
    }
}
