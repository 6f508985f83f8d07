//! `foregate fix`.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use super::clusters::Clusters;
use super::input;
use super::judging::judge;
use super::proof::{Judge, Proof};
use super::repairs::{self, Job};
use super::survey::{InputArgs, Survey};
use super::{FAILED, FOUND, Global, output, progress};
use crate::engine::batch::Batch;
use crate::engine::{Engine, Judged};
use crate::model::text::{count, printable};
use crate::rewrite::diff::{self, Version};
use crate::rewrite::{encode, save};
use crate::sources::gitops::users::{Users, steers_other_roots};
use crate::sources::gitops::{Drafts, Root};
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
    /// The texts that were written or shown.
    drafts: Drafts,
    repairs: usize,
    /// The suggestions that would hold, and were not asked for.
    held_back: usize,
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
        let judge = Judge { engine: &engine, survey: &survey, clusters: &clusters };
        let given: Vec<PathBuf> = self.input.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let done = self.repair(&repairs::jobs(&inputs, &batches, &given), &deployed.roots, &given, &judge)?;

        // A repair may cure several faults, so what is left is found by checking the result.
        if !done.drafts.is_empty() {
            drop((inputs, batches));
            let roots = judge.render(&deployed.roots, &done.drafts).map_err(|why| anyhow!(why))?;
            (inputs, batches) = judge.judge(roots)?;
        }
        let (mut told, mut left) = (HashSet::new(), 0);
        let mut say_once = |line: String| told.insert(line.clone()).then(|| say(&line)).is_some();
        for (input, batch) in inputs.iter().zip(&batches) {
            input.problems.iter().for_each(|problem| output::complain(&printable(&problem.to_string())));
            let unchecked = input.root.unchecked.iter().chain(&input.unchecked).map(ToString::to_string);
            input.notes.iter().cloned().chain(unchecked).for_each(|note| _ = say_once(format!("{note}.")));
            for mutator in batch.weakened.values().flatten() {
                say_once(format!("{}.", mutator.explanation()));
            }
            for judged in errors(batch) {
                let age = if earlier.contains(&judged.fault()) { "left" } else { "new after the repairs" };
                let place =
                    input.origins.get(&judged.object).map(|origin| place(origin, judged) + ": ").unwrap_or_default();
                left += usize::from(say_once(format!("error {age}: {place}{} [{}]", judged.message(), judged.rule)));
            }
        }
        deployed.unchecked.iter().for_each(|each| say(&format!("{each}.")));

        let more = match done.held_back {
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

    fn repair(&self, jobs: &[Job], roots: &[Root], given: &[PathBuf], judge: &Judge) -> Result<Done> {
        let mut done = Done::default();
        let proving = progress::spinner("Trying the repairs");
        let edits_a_file = jobs.iter().any(|job| job.doubt.is_none() && job.file().path.is_some());
        let users = if edits_a_file { Users::find(roots, given, &judge.survey.options()) } else { Users::default() };
        let mut proof = Proof::new(judge, roots, &users);
        let mut wanted = Vec::new();
        let mut suggestions = Vec::new();
        for job in jobs {
            match (doubt(job, &users, roots), self.is_wanted(judge.engine, job)) {
                (None, true) => wanted.push(job),
                (None, false) => suggestions.push(job),
                (Some(why), true) => proof.refused.push((job, why.to_owned())),
                (Some(_), false) => {}
            }
        }
        // Repairs are proved together, so none may drop out afterwards.
        for jobs in repairs::by_file(&wanted).into_values().filter(|_| !self.diff) {
            let Some(first) = jobs.first() else { continue };
            if let Err(error) = writable(first.file()) {
                proving.suspend(|| done.give_up(first.file(), &error));
                wanted.retain(|job| job.path != first.path);
            }
        }
        proof.add(wanted)?;
        let proved = proof.proved.clone();
        let refused = std::mem::take(&mut proof.refused);
        proof.add(suggestions)?;
        done.held_back = proof.proved.len() - proved.len();
        proving.finish_and_clear();

        refused.iter().for_each(|(job, why)| leave(job, why));
        self.save(&proved, &mut done);
        Ok(done)
    }

    fn save(&self, proved: &[&Job], done: &mut Done) {
        let (mut drafts, _) = repairs::draft(proved);
        for (path, jobs) in repairs::by_file(proved) {
            let Some(file) = jobs.first().map(|job| job.file()) else { continue };
            let Some(text) = drafts.remove(path) else { continue };
            if let Err(error) = if self.diff { show(file, &text) } else { replace(file, &text) } {
                done.give_up(file, &error);
                continue;
            }
            jobs.iter()
                .for_each(|job| say(&format!("{}: {} [{}]", describe(job), job.repair.summary, job.judged.rule)));
            done.repairs += jobs.len();
            done.drafts.insert(path.to_owned(), text);
        }
    }
}

impl Done {
    fn give_up(&mut self, file: &SourceFile, error: &anyhow::Error) {
        output::complain(&printable(&format!("{} was left as it is: {error:#}", file.name)));
        self.could_not_write = true;
    }
}

/// Why no trial could show what an edit does, if none could.
fn doubt<'a>(job: &Job, users: &'a Users, roots: &[Root]) -> Option<&'a str> {
    if let Some(why) = job.doubt.or_else(|| users.doubt(&job.path)) {
        return Some(why);
    }
    if job.cures.iter().any(|cure| steers_other_roots(&cure.origin.value(), roots)) {
        return Some("Argo CD or Flux reads it, so the edit could change other roots");
    }
    None
}

fn describe(job: &Job) -> String {
    let place = job.cures.first().map(|cure| place(cure.origin, job.judged)).unwrap_or_default();
    let objects: BTreeSet<String> = job.cures.iter().map(|cure| cure.judged.object.to_string()).collect();
    format!("{place}: {}", Vec::from_iter(objects).join(", "))
}

fn leave(job: &Job, why: &str) {
    output::warn(&format!("{} was left: {why}. By hand: {}", describe(job), job.judged.finding.fix));
}

fn errors(batch: &Batch) -> impl Iterator<Item = &Judged> {
    batch.findings.iter().filter(|judged| judged.is_error())
}

fn place(origin: &Origin, judged: &Judged) -> String {
    let at = origin.locate(&judged.finding.field);
    format!("{}:{}", at.file, at.line)
}

fn writable(file: &SourceFile) -> Result<&Path> {
    let path = file.path.as_deref().context("it is not a file; --diff shows the repairs")?;
    let metadata = path.metadata()?;
    ensure!(metadata.is_file() && !metadata.permissions().readonly(), "it is not a writable file");
    Ok(path)
}

fn replace(file: &SourceFile, new: &str) -> Result<()> {
    let path = writable(file)?;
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
