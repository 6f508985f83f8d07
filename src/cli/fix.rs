//! `foregate fix`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::input::InputArgs;
use super::{FAILED, FOUND, Global, output};
use crate::engine::Judged;
use crate::engine::batch::Severity;
use crate::model::repair::Repair;
use crate::model::text::{count, printable};
use crate::rewrite::{self, save};
use crate::sources::manifests::location::{Origin, SourceFile};

#[derive(Args)]
pub struct Fix {
    #[command(flatten)]
    input: InputArgs,
    /// Show the changes without writing them
    #[arg(long)]
    diff: bool,
    /// Also apply suggestions, which change values that you wrote
    #[arg(long = "unsafe")]
    suggestions: bool,
}

struct Job<'a> {
    judged: &'a Judged,
    repair: &'a Repair,
    origin: &'a Origin,
    is_error: bool,
}

impl Fix {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let input = self.input.read(global)?;
        input.problems.iter().for_each(|problem| output::complain(&printable(&problem.to_string())));
        let mut batch = engine.check(&input.change, &input.cluster);
        super::check::drop_follow_ons(&input, &mut batch);

        let (mut by_file, mut held_back) = (BTreeMap::<&str, Vec<Job>>::new(), 0);
        for (severity, judged) in &batch.findings {
            let (Some(repair), Some(origin)) = (&judged.finding.repair, input.origins.get(&judged.object)) else {
                continue;
            };
            if self.suggestions || judged.finding.patch().is_some_and(|patch| engine.config.settings.allows(patch)) {
                by_file.entry(&origin.document.file.name).or_default().push(Job {
                    judged,
                    repair,
                    origin,
                    is_error: *severity == Severity::Error,
                });
            } else {
                held_back += 1;
            }
        }
        let (mut done, mut could_not_write) = (Vec::new(), false);
        for (name, jobs) in by_file {
            match self.fix_file(jobs).with_context(|| format!("{name} was left as it is")) {
                Ok(jobs) => done.extend(jobs),
                Err(error) => {
                    output::complain(&printable(&format!("{error:#}")));
                    could_not_write = true;
                }
            }
        }

        let errors = batch.findings.iter().filter(|(severity, _)| *severity == Severity::Error).count();
        let left = errors - done.iter().filter(|job| job.is_error).count();
        let more = if held_back > 0 {
            format!(" --unsafe would apply {}.", count(held_back, "suggestion"))
        } else {
            String::new()
        };
        say(&format!(
            "{} {}; {} left for you.{more}",
            count(done.len(), "repair"),
            if self.diff { "to make" } else { "made" },
            count(left, "error")
        ));
        Ok(match if self.diff { errors } else { left } {
            _ if could_not_write || !input.problems.is_empty() => FAILED.into(),
            0 => ExitCode::SUCCESS,
            _ => FOUND.into(),
        })
    }

    /// Returns the jobs that were done.
    fn fix_file<'a>(&self, mut jobs: Vec<Job<'a>>) -> Result<Vec<Job<'a>>> {
        let Some(file) = jobs.first().map(|job| job.origin.document.file.clone()) else { return Ok(jobs) };
        // The last document goes first, so that the others stay where they were read.
        jobs.sort_by_key(|job| std::cmp::Reverse(job.origin.document.range.start));
        let (mut text, mut document) = (file.text.clone(), None::<std::ops::Range<usize>>);
        let describe = |job: &Job| {
            format!("{}:{}: {}", file.name, job.origin.locate(&job.judged.finding.field).line, job.judged.object)
        };
        jobs.retain(|job| {
            let read_at = &job.origin.document.range;
            let range = document
                .insert(document.clone().filter(|range| range.start == read_at.start).unwrap_or(read_at.clone()));
            let result = rewrite::apply(&mut text, range, &job.origin.within, job.repair);
            result
                .map_err(|why| {
                    output::warn(&printable(&format!(
                        "{} was left: {why}. By hand: {}",
                        describe(job),
                        job.judged.finding.fix
                    )))
                })
                .is_ok()
        });
        if self.diff {
            output::print(&diff(&file, &text))?;
        } else if text != file.text {
            save::replace(
                file.path.as_deref().context("it is not a file; --diff shows the repairs")?,
                &file.text,
                &text,
            )?;
        }
        jobs.sort_by_key(|job| job.origin.document.range.start);
        jobs.iter().for_each(|job| say(&format!("{}: {} [{}]", describe(job), job.repair.summary, job.judged.rule)));
        Ok(jobs)
    }
}

/// Standard output is kept for the diff.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// A unified diff. Where a secret could stand nearby it has no context, and where one could be on the line it is withheld.
fn diff(file: &SourceFile, new: &str) -> String {
    let is_sensitive = |text: &str| {
        ["stringData", "data:", "\"data\"", "env:", "\"env\""]
            .iter()
            .any(|key| text.match_indices(key).any(|(at, _)| !text[..at].ends_with("meta")))
    };
    let changes = similar::TextDiff::from_lines(file.text.as_str(), new);
    let context = if is_sensitive(&file.text) { 0 } else { 3 };
    let diff = changes.unified_diff().context_radius(context).header(&file.name, &file.name).to_string();
    if diff.lines().skip(2).any(is_sensitive) {
        return format!("# {}: the diff is not shown, since its lines may hold secrets\n", printable(&file.name));
    }
    if std::io::stdout().is_terminal() { diff.lines().map(|line| printable(line) + "\n").collect() } else { diff }
}
