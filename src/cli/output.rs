//! Writes results, and turns them into an exit status.

use std::io;
use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use foregate_engine::Severity;
use foregate_model::values::text::printable;
use foregate_report::baseline::{Baseline, FleetBaseline};
use foregate_report::fleet::{Fleet, FleetFormat};
use foregate_report::{Entry, Format, Layout, Report};

use super::{FAILED, FOUND};

#[derive(Args)]
pub struct OutputArgs {
    /// Output format
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// The least finding that makes the exit status 1
    #[arg(long, value_enum, default_value = "error", value_name = "LEVEL")]
    fail_on: FailOn,
    /// An earlier `--format json` report; only findings that it lacks fail the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(Args, Default)]
pub struct LayoutArgs {
    /// Show all the evidence, such as the nodes that a pod never asked for
    #[arg(short, long)]
    verbose: bool,
}

impl LayoutArgs {
    /// Text for a pipe or a file is not wrapped unless `COLUMNS` asks for it, so that `grep` finds whole sentences.
    pub fn layout(&self) -> Layout {
        let asked = std::env::var("COLUMNS").ok().and_then(|text| text.parse::<NonZeroU16>().ok());
        let of_terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
        let width = asked.map(NonZeroU16::get).or_else(of_terminal);
        Layout { is_verbose: self.verbose, width: width.map(usize::from) }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

impl OutputArgs {
    pub fn finish(&self, mut report: Report) -> Result<ExitCode> {
        report.layout = self.layout.layout();
        if let Some(path) = &self.baseline {
            Baseline::load(path)?.apply(&mut report);
        }
        let fails = |entry: &Entry| self.fails(entry);
        to_stdout(|out| report.write(self.format, fails, out))?;
        for problem in report.problems.iter() {
            complain(&printable(problem.to_string()));
        }
        if !report.problems.is_empty() {
            return Ok(FAILED.into());
        }
        let has_unchecked = report.fails_on_unchecked && !report.unchecked.is_empty();
        Ok(if has_unchecked || report.entries.iter().any(fails) { FOUND.into() } else { ExitCode::SUCCESS })
    }

    /// The audits may take minutes, so they begin only when the format and the baseline are known to be good.
    pub fn finish_fleet(&self, audit: impl FnOnce() -> Result<Fleet>) -> Result<ExitCode> {
        let format = FleetFormat::try_from(self.format)?;
        let baseline = self.baseline.as_deref().map(FleetBaseline::load).transpose()?;
        let mut fleet = audit()?;
        fleet.set_layout(self.layout.layout());
        if let Some(baseline) = baseline {
            baseline.apply(&mut fleet);
        }
        let fails = |entry: &Entry| self.fails(entry);
        to_stdout(|out| fleet.write(format, fails, out))?;
        for failure in fleet.failures() {
            complain(&failure);
        }
        if fleet.failures().next().is_some() {
            return Ok(FAILED.into());
        }
        let has_findings = fleet.reports().any(|(_, report)| report.entries.iter().any(fails));
        Ok(if has_findings { FOUND.into() } else { ExitCode::SUCCESS })
    }

    fn fails(&self, entry: &Entry) -> bool {
        match self.fail_on {
            FailOn::Error => entry.judged.severity() == Severity::Error,
            FailOn::Warning => true,
            FailOn::Never => false,
        }
    }
}

/// Colour follows the terminal and `NO_COLOR`. A reader that has gone away, like `head`, is no error.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    send(anstream::stdout().lock(), write)
}

/// Text from a file, byte for byte unless a terminal would act on it.
pub fn verbatim(bytes: &[u8]) -> Result<()> {
    send(io::stdout().lock(), |out| {
        if io::stdout().is_terminal() {
            String::from_utf8_lossy(bytes).lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
        } else {
            out.write_all(bytes)
        }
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

/// The formats that are made to be published hold no logs, so those go to standard error.
pub fn say_logs(report: &Report, format: Format) {
    if !matches!(format, Format::Text | Format::Json) {
        report.chain.iter().flat_map(|chain| chain.logs()).for_each(|line| say(&line));
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "error: {message}");
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {}", printable(message));
}

pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}
