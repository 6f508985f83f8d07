//! `foregate fix`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::input::{Input, InputArgs};
use super::{FAILED, FOUND, Global, check, output};
use crate::engine::batch::{Batch, Severity};
use crate::engine::{Engine, Judged};
use crate::model::ObjectRef;
use crate::model::repair::Repair;
use crate::model::text::{count, printable};
use crate::rewrite::diff::{self, Version};
use crate::rewrite::{self, encode, save};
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
}

#[derive(Default)]
struct Done {
    /// The repaired files, by name.
    files: HashMap<String, Arc<SourceFile>>,
    repairs: usize,
    could_not_write: bool,
}

impl Fix {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let (cluster, files) = (self.input.cluster(global)?, self.input.files().collect::<Vec<_>>());
        let mut input = self.input.read(files.iter().cloned(), cluster.clone())?;
        let mut batch = check::judge(&engine, &mut input);
        let earlier: HashSet<_> = errors(&batch).map(fault).collect();
        let done = self.repair(&engine, &input, &batch);

        // A repair may cure several faults or none, and may make or uncover another.
        if !done.files.is_empty() {
            drop((input, batch));
            let repaired = |file: Arc<SourceFile>| done.files.get(&file.name).cloned().unwrap_or(file);
            input = self.input.read(files.into_iter().map(|file| file.map(repaired)), cluster)?;
            batch = check::judge(&engine, &mut input);
        }
        input.problems.iter().for_each(|problem| output::complain(&printable(&problem.to_string())));
        input.notes.iter().for_each(|note| say(&format!("{note}.")));
        for judged in errors(&batch) {
            let age = if earlier.contains(&fault(judged)) { "left" } else { "new after the repairs" };
            let place =
                input.origins.get(&judged.object).map(|origin| place(origin, judged) + ": ").unwrap_or_default();
            say(&format!("error {age}: {place}{} [{}]", judged.message(), judged.rule));
        }

        let left = errors(&batch).count();
        let more = match jobs(&input, &batch).filter(|job| !self.is_wanted(&engine, job)).count() {
            0 => String::new(),
            held_back => format!(" --unsafe would apply {}.", count(held_back, "suggestion")),
        };
        let made = if self.diff { "to make" } else { "made" };
        say(&format!("{} {made}; {} left for you.{more}", count(done.repairs, "repair"), count(left, "error")));
        // With --diff the files keep the errors that they had.
        Ok(match left > 0 || self.diff && !earlier.is_empty() {
            _ if done.could_not_write || !input.problems.is_empty() => FAILED.into(),
            true => FOUND.into(),
            false => ExitCode::SUCCESS,
        })
    }

    fn is_wanted(&self, engine: &Engine, job: &Job) -> bool {
        self.suggestions || job.judged.finding.patch().is_some_and(|patch| engine.config.settings.allows(patch))
    }

    fn repair(&self, engine: &Engine, input: &Input, batch: &Batch) -> Done {
        let (mut by_file, mut done) = (BTreeMap::<&str, Vec<Job>>::new(), Done::default());
        for job in jobs(input, batch).filter(|job| self.is_wanted(engine, job)) {
            by_file.entry(&job.origin.document.file.name).or_default().push(job);
        }
        for (name, jobs) in by_file {
            if let Err(error) = self.fix_file(jobs, &mut done) {
                output::complain(&printable(&format!("{name} was left as it is: {error:#}")));
                done.could_not_write = true;
            }
        }
        done
    }

    fn fix_file(&self, mut jobs: Vec<Job>, done: &mut Done) -> Result<()> {
        let Some(file) = jobs.first().map(|job| job.origin.document.file.clone()) else { return Ok(()) };
        // The last document goes first, so that the others stay where they were read.
        jobs.sort_by_key(|job| std::cmp::Reverse(job.origin.document.range.start));
        let (mut text, mut document) = (file.text.clone(), None::<Range<usize>>);
        let describe = |job: &Job| format!("{}: {}", place(job.origin, job.judged), job.judged.object);
        jobs.retain(|job| {
            let read_at = &job.origin.document.range;
            let range = document
                .insert(document.clone().filter(|range| range.start == read_at.start).unwrap_or(read_at.clone()));
            let left =
                |why| output::warn(&format!("{} was left: {why}. By hand: {}", describe(job), job.judged.finding.fix));
            rewrite::apply(&mut text, range, &job.origin.within, job.repair).map_err(left).is_ok()
        });
        if text == file.text {
            return Ok(());
        }
        if self.diff { show(&file, &text) } else { replace(&file, &text) }?;
        jobs.sort_by_key(|job| job.origin.document.range.start);
        jobs.iter().for_each(|job| say(&format!("{}: {} [{}]", describe(job), job.repair.summary, job.judged.rule)));
        done.repairs += jobs.len();
        done.files.insert(file.name.clone(), Arc::new(SourceFile::new(file.name.clone(), text)));
        Ok(())
    }
}

fn jobs<'a>(input: &'a Input, batch: &'a Batch) -> impl Iterator<Item = Job<'a>> {
    batch.findings.iter().filter_map(|(_, judged)| {
        Some(Job { judged, repair: judged.finding.repair.as_ref()?, origin: input.origins.get(&judged.object)? })
    })
}

fn errors(batch: &Batch) -> impl Iterator<Item = &Judged> {
    batch.findings.iter().filter(|(severity, _)| *severity == Severity::Error).map(|(_, judged)| judged)
}

fn fault(judged: &Judged) -> (&'static str, ObjectRef, String) {
    (judged.rule, judged.object.clone(), judged.finding.key.clone())
}

fn place(origin: &Origin, judged: &Judged) -> String {
    format!("{}:{}", origin.document.file.name, origin.locate(&judged.finding.field).line)
}

fn replace(file: &SourceFile, new: &str) -> Result<()> {
    let path = file.path.as_deref().context("it is not a file; --diff shows the repairs")?;
    let metadata = path.metadata()?;
    ensure!(metadata.is_file() && !metadata.permissions().readonly(), "it is not a writable file");
    let bytes = encode::like(&std::fs::read(path)?, &file.text, new)?;
    save::write(path, |out| out.write_all(&bytes))
}

fn show(file: &SourceFile, new: &str) -> Result<()> {
    // A patch must have the file's own bytes. What is not a file, or is UTF-16, can only be shown.
    let stored = file.path.as_deref().filter(|path| path.is_file()).map(std::fs::read).transpose()?;
    let is_utf8 =
        |bytes: &Vec<u8>| encoding_rs::Encoding::for_bom(bytes).is_none_or(|(marked, _)| marked == encoding_rs::UTF_8);
    let before = stored.filter(is_utf8).unwrap_or_else(|| file.text.clone().into());
    let after = encode::like(&before, &file.text, new)?;
    let diff =
        diff::unified(&file.name, &Version { text: &file.text, bytes: &before }, &Version { text: new, bytes: &after });
    let withheld = || format!("# {}: the diff is not shown, since its lines may hold secrets\n", printable(&file.name));
    output::verbatim(&diff.unwrap_or_else(|| withheld().into()))
}

/// Standard output is kept for the diff.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}
