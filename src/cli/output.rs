//! Writes results, and turns them into an exit status.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::{FAILED, FOUND};
use crate::engine::Severity;
use crate::model::text::printable;
use crate::report::baseline::Baseline;
use crate::report::{Entry, Format, Report};

#[derive(Args)]
pub struct OutputArgs {
    /// Output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The least finding that makes the exit status 1
    #[arg(long, value_enum, default_value = "error", value_name = "LEVEL")]
    fail_on: FailOn,
    /// An earlier `--format json` report; only findings that it lacks fail the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

impl OutputArgs {
    pub fn finish(&self, mut report: Report) -> Result<ExitCode> {
        if let Some(path) = &self.baseline {
            Baseline::load(path)?.apply(&mut report);
        }
        let fails = |entry: &Entry| match self.fail_on {
            FailOn::Error => entry.judged.severity() == Severity::Error,
            FailOn::Warning => true,
            FailOn::Never => false,
        };
        to_stdout(|out| report.write(self.format, fails, out))?;
        report.problems.iter().for_each(|problem| complain(&printable(&problem.to_string())));
        Ok(
            match (
                report.problems.is_empty(),
                report.entries.iter().any(fails) || report.fails_on_unchecked && !report.unchecked.is_empty(),
            ) {
                (false, _) => FAILED.into(),
                (true, false) => ExitCode::SUCCESS,
                (true, true) => FOUND.into(),
            },
        )
    }
}

/// Colour follows the terminal and `NO_COLOR`. A reader that has gone away, like `head`, is no error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    send(anstream::stdout().lock(), write)
}

/// Text from a file, byte for byte unless a terminal would act on it.
pub fn verbatim(bytes: &[u8]) -> Result<()> {
    send(io::stdout().lock(), |out| match io::stdout().is_terminal() {
        true => String::from_utf8_lossy(bytes).lines().try_for_each(|line| writeln!(out, "{}", printable(line))),
        false => out.write_all(bytes),
    })
}

fn send(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(out);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

pub fn print(text: &str) -> Result<ExitCode> {
    to_stdout(|out| out.write_all(text.as_bytes())).map(|()| ExitCode::SUCCESS)
}

pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "error: {message}");
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {}", printable(message));
}
