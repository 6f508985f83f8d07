//! `--format json`.

use std::io;
use std::io::Write;

use foregate_cluster::knowledge::Snapshot;
use foregate_engine::whatif::Row;
use foregate_engine::why::State;
use foregate_engine::{Action, Judged, Lapse, SuppressedBy};
use foregate_model::findings::sentence::{Evidence, Sentence};
use foregate_model::{ObjectRef, Verdict};
use serde::Serialize;

use crate::chain::{self, FieldChange};
use crate::webhooks::WebhookState;
use crate::{Entry, Report, readiness, weakened, write_json};

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Output<'a> {
    version: u32,
    findings: Vec<Finding<'a>>,
    suppressed: Vec<Suppression<'a>>,
    lapsed: Vec<LapsedException<'a>>,
    unchecked: Vec<Unchecked<'a>>,
    skipped: Vec<Skipped<'a>>,
    problems: Vec<Problem<'a>>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    weakened: Vec<weakened::Row<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<Checked>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    snapshots: &'a [Snapshot],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    namespaces: Vec<readiness::Row<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    webhooks: &'a [WebhookState],
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<Vec<Link<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Cause<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<RevisionChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logs: Vec<Log<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workloads: Option<Vec<Workload<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    object: Identity<'a>,
    ready_before: usize,
    ready_after: usize,
    ready_after_at_best: usize,
    effect: &'static str,
    why: &'a str,
}

#[derive(Serialize)]
struct Link<'a> {
    object: Identity<'a>,
    state: State,
    detail: &'a str,
    depth: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RevisionChange<'a> {
    object: Identity<'a>,
    from_revision: i64,
    to_revision: i64,
    fields: &'a [FieldChange],
    undo: &'a str,
}

#[derive(Serialize)]
struct Log<'a> {
    pod: Identity<'a>,
    container: &'a str,
    lines: &'a [String],
}

#[derive(Serialize)]
struct Cause<'a> {
    object: Identity<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    message: &'a str,
    fix: &'a str,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    verdict: Verdict,
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    would: Option<Action>,
    /// The unknown mutator that alone keeps it from being denied or patched.
    #[serde(rename = "weakenedBy", skip_serializing_if = "Option::is_none")]
    weakened_by: Option<&'a str>,
    severity: &'static str,
    object: Identity<'a>,
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    message: String,
    evidence: &'a [Evidence],
    fix: &'a Sentence,
    fingerprint: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    roots: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    baseline: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity<'a> {
    api_version: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    name: &'a str,
}

#[derive(Serialize)]
struct Suppression<'a> {
    rule: &'a str,
    object: Identity<'a>,
    by: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<&'a str>,
    message: String,
}

#[derive(Serialize)]
struct LapsedException<'a> {
    rule: &'a str,
    object: Identity<'a>,
    why: Lapse,
    message: String,
}

#[derive(Serialize)]
struct Unchecked<'a> {
    what: &'a str,
    why: &'a str,
    fix: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

#[derive(Serialize)]
struct Checked {
    objects: usize,
    roots: usize,
    #[serde(rename = "unchangedRoots", skip_serializing_if = "Option::is_none")]
    unchanged_roots: Option<usize>,
}

#[derive(Serialize)]
struct Skipped<'a> {
    rule: &'a str,
    why: &'a str,
}

#[derive(Serialize)]
struct Problem<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    message: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_json(&output(report), out)
}

pub fn output(report: &Report) -> Output<'_> {
    let finding = |entry| finding(entry, report.roots > 1);
    let known = report.known.iter().map(|entry| Finding { baseline: true, ..finding(entry) });
    let unchecked = report.unchecked.iter().map(|each| {
        let (file, line) = each.place.as_ref().map(|(file, line)| (file.as_str(), *line)).unzip();
        Unchecked { what: &each.what, why: &each.why, fix: &each.fix, file, line }
    });
    let problems = report.problems.iter().map(|problem| {
        let (line, column) = problem.position.unzip();
        Problem { file: &problem.file, line, column, message: &problem.message }
    });
    let suppressed = report.suppressed.iter().map(|each| Suppression {
        reason: each.reason.as_deref(),
        until: each.until.as_deref(),
        ..suppression(&each.judged, each.by)
    });
    let in_baseline = report.known.iter().map(|entry| suppression(&entry.judged, SuppressedBy::Baseline));
    let lapsed = report.lapsed.iter().map(|each| LapsedException {
        rule: &each.rule,
        object: identity(&each.object),
        why: each.lapse,
        message: each.message(),
    });
    Output {
        version: VERSION,
        findings: report.entries.iter().map(finding).chain(known).collect(),
        suppressed: suppressed.chain(in_baseline).collect(),
        lapsed: lapsed.collect(),
        unchecked: unchecked.collect(),
        skipped: report.skipped.iter().map(|(rule, why)| Skipped { rule, why }).collect(),
        problems: problems.collect(),
        notes: report.notes.iter().cloned().chain(report.weakening.iter().map(|each| each.explanation())).collect(),
        weakened: weakened::rows(report),
        checked: if !report.is_audit {
            Some(Checked { objects: report.objects, roots: report.roots, unchanged_roots: report.unchanged_roots })
        } else {
            None
        },
        snapshots: &report.snapshots,
        namespaces: readiness::rows(report),
        webhooks: &report.webhooks,
        workloads: report.workloads.as_ref().map(|rows| rows.iter().map(workload).collect()),
        verdict: crate::verdict::of(report),
        chain: report.chain.as_ref().map(|chain| {
            chain
                .links
                .iter()
                .map(|link| Link {
                    object: identity(&link.object),
                    state: link.state,
                    detail: &link.detail,
                    depth: link.depth,
                })
                .collect()
        }),
        changes: report.chain.iter().flat_map(|chain| &chain.background.changes).map(revision_change).collect(),
        logs: report.chain.iter().flat_map(|chain| &chain.background.logs).map(log).collect(),
        cause: report.chain.as_ref().and_then(|chain| chain.cause.as_ref()).map(|cause| Cause {
            object: identity(&cause.object),
            rule: cause.rule,
            message: &cause.message,
            fix: &cause.fix,
        }),
    }
}

fn revision_change(change: &chain::RevisionChange) -> RevisionChange<'_> {
    let chain::RevisionChange { object, from, to, fields, undo, .. } = change;
    RevisionChange { object: identity(object), from_revision: *from, to_revision: *to, fields, undo }
}

fn log(log: &chain::Log) -> Log<'_> {
    Log { pod: identity(&log.pod), container: &log.container, lines: &log.lines }
}

fn workload(Row { object, ready_before, ready_after, why, harm, .. }: &Row) -> Workload<'_> {
    let (ready_after, ready_after_at_best) = (ready_after.least, ready_after.most);
    Workload {
        object: identity(object),
        ready_before: *ready_before,
        ready_after,
        ready_after_at_best,
        effect: harm.name(),
        why,
    }
}

fn identity(id: &ObjectRef) -> Identity<'_> {
    Identity { api_version: id.api_version(), kind: id.kind_name(), namespace: &id.namespace, name: &id.name }
}

fn suppression(judged: &Judged, by: SuppressedBy) -> Suppression<'_> {
    let object = identity(&judged.object);
    let message = judged.message();
    Suppression { rule: judged.rule, object, by: by.name(), reason: None, until: None, message }
}

fn finding(entry: &Entry, names_roots: bool) -> Finding<'_> {
    let Entry { judged, location, fingerprint, .. } = entry;

    Finding {
        rule: judged.rule,
        verdict: judged.finding.verdict,
        action: judged.action(),
        would: judged.would(),
        weakened_by: judged.weakened_by().map(|mutator| mutator.name.as_str()),
        severity: entry.level(),
        object: identity(&judged.object),
        field: judged.finding.field.to_string(),
        file: location.as_ref().map(|location| location.file.as_str()),
        line: location.as_ref().map(|location| location.line),
        message: judged.message(),
        evidence: &judged.finding.evidence,
        fix: &judged.finding.fix,
        fingerprint,
        roots: if names_roots { &entry.roots } else { &[] },
        baseline: false,
    }
}
