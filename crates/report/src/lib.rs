//! The results of `check` and `audit`, in each output format.

pub mod baseline;
mod causes;
pub mod chain;
mod concise;
mod exceptions;
pub mod explain;
pub mod fleet;
mod github;
mod gitlab;
mod html;
mod json;
mod junit;
mod layout;
mod markdown;
mod merging;
mod readiness;
#[cfg(test)]
mod reference;
pub mod rule_list;
mod sarif;
mod snapshots;
mod summary;
mod table;
mod text;
mod topics;
mod verdict;
mod weakened;
pub mod webhooks;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::io::Write;

use foregate_cluster::knowledge::{Knowledge, Snapshot};
use foregate_engine::batch::{Batch, NamespaceMode};
use foregate_engine::weakened::UnknownMutator;
use foregate_engine::whatif::{Forecast, Row};
use foregate_engine::why::Answer;
use foregate_engine::{Judged, Lapsed, Severity, Suppressed};
use foregate_manifests::gitops::checkout::in_repository;
use foregate_manifests::location::{Location, Origin};
use foregate_manifests::{Problem, Unchecked};
use foregate_model::values::text::{is_unprintable, printable};
use foregate_model::{Kind, KindSet, ObjectRef, Sentence};

use self::chain::{Background, Chain};
pub use self::layout::Layout;
use self::webhooks::WebhookState;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One line for each finding
    Concise,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    Junit,
    /// GitHub Actions annotations
    Github,
    /// For a pull-request comment
    Markdown,
    /// GitLab Code Quality
    Gitlab,
    /// One page for a browser, which loads nothing from outside
    Html,
}

pub struct Entry {
    pub judged: Judged,
    /// `None` for an object that is not in a file.
    pub location: Option<Location>,
    /// Names the fault across runs, whatever its line and wording.
    pub fingerprint: String,
    /// Those that have it.
    pub roots: Vec<String>,
}

impl Entry {
    pub fn level(&self) -> &'static str {
        if self.judged.severity() == Severity::Error { "error" } else { "warning" }
    }

    /// The message, the evidence and the cure, as lines without control characters.
    pub fn explanation(&self) -> String {
        self.explanation_in(Layout { is_verbose: true, width: None })
    }

    /// The same for people, who get the details only if they ask.
    fn explanation_in(&self, layout: Layout) -> String {
        let finding = &self.judged.finding;
        let mut lines = vec![self.judged.message()];
        lines.extend(layout.evidence(finding).map(|line| format!("- {line}")));
        if !finding.field.steps().is_empty() {
            lines.push(format!("at: {}", finding.field));
        }
        lines.push(format!("help: {}", finding.fix));
        lines.iter().map(printable).collect::<Vec<_>>().join("\n")
    }

    /// The file and line that a code host can annotate.
    fn place(&self) -> Option<(String, usize)> {
        self.location.as_ref().filter(|at| at.is_file).map(|at| (in_repository(&at.file), at.line))
    }

    /// For formats that need a path even where there is no file.
    fn place_or_identity(&self) -> (String, usize) {
        let ObjectRef { namespace, name, .. } = &self.judged.object;
        let kind = self.judged.object.kind_name();
        let identity = || (format!("{namespace}/{kind}/{name}").trim_start_matches('/').to_owned(), 1);
        self.place().unwrap_or_else(identity)
    }
}

/// A root that a branch renders differently from its base.
pub struct ChangedRoot {
    pub name: String,
    pub change: RootChange,
    /// How many of its objects differ.
    pub objects: usize,
    /// In the unified format, without secrets.
    pub difference: String,
}

#[derive(Clone, Copy)]
pub enum RootChange {
    Added,
    Changed,
    Removed,
    NotRendered,
}

#[derive(Default)]
pub struct Report {
    /// What was asked about, such as a cluster or a change. A page is read far from its command, so it shows this.
    pub subject: String,
    /// Worst first.
    pub entries: Vec<Entry>,
    /// Findings that the baseline already has.
    pub known: Vec<Entry>,
    pub suppressed: Vec<Suppressed>,
    pub lapsed: Vec<Lapsed>,
    pub(crate) skipped: BTreeSet<(&'static str, String)>,
    /// Input that could not be read.
    pub problems: Vec<Problem>,
    /// What else was left out, such as kinds that are forbidden.
    pub notes: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    pub fails_on_unchecked: bool,
    pub objects: usize,
    pub roots: usize,
    /// Findings that the `--base` revision has too.
    pub in_base: usize,
    /// With `--base`, how many roots the branch cannot touch, which were not judged.
    pub unchanged_roots: Option<usize>,
    pub changed_roots: Vec<ChangedRoot>,
    /// Where a code host shows the repository's files. A file's path follows it.
    pub web_address: Option<String>,
    snapshots: Vec<Snapshot>,
    /// Documents that are not Kubernetes objects.
    pub not_kubernetes: usize,
    /// Of an audit, for each of Foregate's webhooks.
    pub webhooks: Vec<WebhookState>,
    namespaces: BTreeMap<String, NamespaceMode>,
    /// The unknown mutators that keep faults from being denied.
    pub weakening: BTreeSet<UnknownMutator>,
    /// The same, by the namespaces whose pods they see.
    weakened: BTreeMap<String, BTreeSet<UnknownMutator>>,
    /// Each kind that could not be read, with the sentence that `notes` and `skipped` have for it.
    unreadable: Vec<(Kind, String)>,
    /// Those of them without which something went unjudged.
    missed: KindSet,
    pub layout: Layout,
    /// Of `why` and `wait`.
    pub chain: Option<Chain>,
    /// Of `whatif`.
    workloads: Option<Vec<Row>>,
    /// An audit is grouped by cause, and ends with what enforcement would do.
    is_audit: bool,
}

impl Report {
    pub fn add<'a>(
        &mut self,
        batch: Batch,
        root: &str,
        knowledge: &Knowledge,
        origin: impl Fn(&ObjectRef) -> Option<&'a Origin>,
    ) {
        self.entries.extend(batch.findings.into_iter().map(|mut judged| {
            let mut location = origin(&judged.object).map(|origin| origin.locate(&judged.finding.field));
            if let Some((culprit, field)) = judged.finding.culprit.as_deref()
                && location.is_none()
            {
                location = origin(culprit).map(|origin| origin.locate(field));
                judged.finding.note = Sentence::new(format!("this breaks {}", judged.object));
            }
            if let Some(line) = judged.finding.line.as_deref() {
                location = Some(Location::of_line(line.file.clone(), line.number));
            }
            Entry { judged, location, fingerprint: String::new(), roots: vec![root.to_owned()] }
        }));
        self.skipped.extend(batch.skipped);
        self.skipped.extend(batch.unknown.into_iter().map(|(rule, kind)| (rule, knowledge.why_unsure(kind))));
        self.suppressed.extend(batch.suppressed);
        self.lapsed.extend(batch.lapsed);
        self.namespaces.extend(batch.namespaces);
        self.weakening.extend(batch.weakened.values().flatten().cloned());
        self.weakened.extend(batch.weakened);
        self.missed |= &batch.unread;
        for unreadable in knowledge.unreadable().iter().map(|kind| (kind, knowledge.why_unsure(kind))) {
            self.unreadable.extend(Some(unreadable).filter(|each| !self.unreadable.contains(each)));
        }
        self.snapshots.extend(knowledge.snapshot.clone().filter(|each| !self.snapshots.contains(each)));
    }

    pub fn of_audit(batch: Batch, objects: usize, knowledge: &Knowledge) -> Self {
        let mut report = Self { objects, ..Self::default() };
        report.add(batch, "", knowledge, |_| None);
        let report = report.merged();
        let unseen = knowledge.unreadable().iter().filter(|kind| kind.is_admitted());
        let missed = &report.missed | &unseen.collect();
        Self { entries: causes::worst_first(report.entries), is_audit: true, missed, snapshots: Vec::new(), ..report }
    }

    pub fn of_answer(answer: Answer, background: Background, knowledge: &Knowledge) -> Self {
        let Answer { links, batch, cause, notes, .. } = answer;
        let mut report = Self::of_audit(batch, 0, knowledge);
        (report.namespaces, report.lapsed) = Default::default();
        report.entries.sort_by_key(|entry| cause.as_ref().is_none_or(|root| root.message != entry.judged.message()));
        Self { chain: Some(Chain { is_of_wait: false, links, cause, background }), notes, ..report }
    }

    /// Makes the report of `wait` from that of an answer, or from an empty one if every object is done.
    pub fn after_wait(self, objects: usize) -> Self {
        let chain = Chain { is_of_wait: true, ..self.chain.unwrap_or_default() };
        Self { objects, is_audit: true, chain: Some(chain), ..self }
    }

    pub fn of_forecast(Forecast { batch, rows, notes }: Forecast, knowledge: &Knowledge) -> Self {
        let report = Self::of_audit(batch, 0, knowledge);
        Self { workloads: Some(rows), notes, namespaces: BTreeMap::new(), ..report }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry.judged.severity() == severity).count()
    }

    /// `fails` says which findings fail the run.
    pub fn write(&self, format: Format, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Concise => concise::write(self, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Junit => junit::write(self, fails, out),
            Format::Github => github::write(self, out),
            Format::Markdown => markdown::write(self, fails, out),
            Format::Gitlab => gitlab::write(self, out),
            Format::Html => html::write(self, fails, out),
        }
    }

    /// All findings, the baseline's too.
    fn judged(&self) -> impl Iterator<Item = &Judged> {
        self.entries.iter().chain(&self.known).map(|entry| &entry.judged)
    }

    fn exempt_namespaces(&self) -> impl Iterator<Item = &str> {
        self.namespaces
            .iter()
            .filter(|(_, standing)| **standing == NamespaceMode::Exempt)
            .map(|(name, _)| name.as_str())
    }

    /// The findings that are shown as one.
    fn groups(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| {
            if self.is_audit { causes::cause(a) == causes::cause(b) } else { merging::share_a_line(a, b) }
        })
    }
}

fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    // JSON lets characters through that a terminal would act on. They can only be in strings, so an escape fits.
    let json = serde_json::to_string_pretty(value)?;
    for piece in json.split_inclusive(|c| c > '~' && is_unprintable(c)) {
        match piece.char_indices().next_back().filter(|(_, last)| is_unprintable(*last)) {
            Some((at, last)) => write!(out, "{}\\u{:04x}", &piece[..at], u32::from(last))?,
            None => out.write_all(piece.as_bytes())?,
        }
    }
    writeln!(out)
}
