//! `foregate fix`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::clusters::Clusters;
use super::input::{self, Input};
use super::judging::judge;
use super::repairs::{self, Job};
use super::survey::{InputArgs, Survey};
use super::{FAILED, FOUND, Global, output};
use crate::engine::batch::{Batch, Severity};
use crate::engine::{Engine, Judged};

use crate::model::text::{count, printable};
use crate::rewrite::diff::{self, Version};
use crate::rewrite::{encode, save};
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

#[derive(Default)]
struct Done {
    /// The repaired files and renderings, by the address of what they replace.
    files: HashMap<*const SourceFile, Arc<SourceFile>>,
    repairs: usize,
    could_not_write: bool,
}

impl Fix {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let engine = global.engine()?;
        let survey = Survey::new(&self.input, global, &engine.config)?;
        let deployed = survey.discover();
        let mut inputs = input::read(deployed.roots.clone(), &survey);
        input::expect_objects(&inputs, &[])?;
        let clusters = Clusters::read(&inputs, &survey, global, &engine.config)?;
        clusters.lay_under(&mut inputs, &survey)?;
        let mut batches = judge(&engine, &mut inputs);
        let earlier: HashSet<_> = batches.iter().flat_map(errors).map(Judged::fault).collect();
        let done = self.repair(&engine, &inputs, &batches);

        // A repair may cure several faults or none, and may make or uncover another.
        if !done.files.is_empty() {
            drop((inputs, batches));
            let mut roots = deployed.roots;
            for file in roots.iter_mut().flat_map(|root| &mut root.pieces).filter_map(|piece| piece.file.as_mut().ok())
            {
                *file = done.files.get(&Arc::as_ptr(file)).unwrap_or(file).clone();
            }
            inputs = input::read(roots, &survey);
            clusters.lay_under(&mut inputs, &survey)?;
            batches = judge(&engine, &mut inputs);
        }
        let (mut told, mut left) = (HashSet::new(), 0);
        let mut say_once = |line: String| told.insert(line.clone()).then(|| say(&line)).is_some();
        for (input, batch) in inputs.iter().zip(&batches) {
            input.problems.iter().for_each(|problem| output::complain(&printable(&problem.to_string())));
            let unchecked = input.root.unchecked.iter().chain(&input.unchecked).map(ToString::to_string);
            input.notes.iter().cloned().chain(unchecked).for_each(|note| _ = say_once(format!("{note}.")));
            for judged in errors(batch) {
                let age = if earlier.contains(&judged.fault()) { "left" } else { "new after the repairs" };
                let place =
                    input.origins.get(&judged.object).map(|origin| place(origin, judged) + ": ").unwrap_or_default();
                left += usize::from(say_once(format!("error {age}: {place}{} [{}]", judged.message(), judged.rule)));
            }
        }
        deployed.unchecked.iter().for_each(|each| say(&format!("{each}.")));

        let more = match repairs::jobs(&inputs, &batches, &self.input.paths)
            .iter()
            .filter(|job| job.doubt.is_none() && !self.is_wanted(&engine, job))
            .count()
        {
            0 => String::new(),
            held_back => format!(" --unsafe would apply {}.", count(held_back, "suggestion")),
        };
        let made = if self.diff { "to make" } else { "made" };
        say(&format!("{} {made}; {} left for you.{more}", count(done.repairs, "repair"), count(left, "error")));
        // With --diff the files keep the errors that they had.
        Ok(match left > 0 || self.diff && !earlier.is_empty() {
            _ if done.could_not_write || inputs.iter().any(|input| !input.problems.is_empty()) => FAILED.into(),
            true => FOUND.into(),
            false => ExitCode::SUCCESS,
        })
    }

    fn is_wanted(&self, engine: &Engine, job: &Job) -> bool {
        self.suggestions || job.judged.finding.patch().is_some_and(|patch| engine.config.settings.allows(patch))
    }

    fn repair(&self, engine: &Engine, inputs: &[Input], batches: &[Batch]) -> Done {
        let (mut by_file, mut done) = (BTreeMap::<PathBuf, Vec<Job>>::new(), Done::default());
        for job in repairs::jobs(inputs, batches, &self.input.paths) {
            match job.doubt {
                _ if !self.is_wanted(engine, &job) => {}
                Some(why) => leave(&job, why),
                None => by_file.entry(job.path.clone()).or_default().push(job),
            }
        }
        let mut made: Vec<Job> = Vec::new();
        for jobs in by_file.into_values() {
            let Some(file) = jobs.first().map(|job| job.origin.document.file.clone()) else { continue };
            match self.fix_file(&file, jobs) {
                Ok(jobs) => made.extend(jobs),
                Err(error) => {
                    output::complain(&printable(&format!("{} was left as it is: {error:#}", file.name)));
                    done.could_not_write = true;
                }
            }
        }
        // What each root read, be it that file or a rendering of it, is repaired alike.
        let mut by_text = HashMap::<*const SourceFile, Vec<_>>::new();
        for (origin, repair) in made.iter().flat_map(|job| &job.as_read) {
            by_text.entry(Arc::as_ptr(&origin.document.file)).or_default().push((*origin, *repair));
        }
        for (address, edits) in by_text {
            let Some(old) = edits.first().map(|(origin, _)| &origin.document.file) else { continue };
            let mut file = SourceFile::new(old.name.clone(), repairs::applied(&old.text, &edits).0);
            (file.path, file.trace) = (old.path.clone(), old.trace.clone());
            done.files.insert(address, file.into());
        }
        Done { repairs: made.len(), ..done }
    }

    /// Returns the jobs that were done.
    fn fix_file<'a>(&self, file: &SourceFile, mut jobs: Vec<Job<'a>>) -> Result<Vec<Job<'a>>> {
        jobs.sort_by_key(|job| job.origin.document.range.start);
        let (text, results) =
            repairs::applied(&file.text, &jobs.iter().map(|job| (job.origin, &job.repair)).collect::<Vec<_>>());
        let mut results = results.into_iter();
        jobs.retain(|job| results.next().is_some_and(|result| result.map_err(|why| leave(job, why)).is_ok()));
        if text == file.text {
            return Ok(Vec::new());
        }
        if self.diff { show(file, &text) } else { replace(file, &text) }?;
        jobs.iter().for_each(|job| say(&format!("{}: {} [{}]", describe(job), job.repair.summary, job.judged.rule)));
        Ok(jobs)
    }
}

fn describe(job: &Job) -> String {
    let place = job.as_read.first().map(|(origin, _)| place(origin, job.judged)).unwrap_or_default();
    format!("{place}: {}", job.judged.object)
}

fn leave(job: &Job, why: &str) {
    output::warn(&format!("{} was left: {why}. By hand: {}", describe(job), job.judged.finding.fix));
}

fn errors(batch: &Batch) -> impl Iterator<Item = &Judged> {
    batch.findings.iter().filter(|(severity, _)| *severity == Severity::Error).map(|(_, judged)| judged)
}

fn place(origin: &Origin, judged: &Judged) -> String {
    let at = origin.locate(&judged.finding.field);
    format!("{}:{}", at.file, at.line)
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
