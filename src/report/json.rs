//! `--format json`.

use std::io::{self, Write};

use serde::Serialize;

use super::{Entry, Report, write_json};
use crate::engine::Action;
use crate::model::Verdict;

pub const VERSION: u32 = 1;

#[derive(Serialize)]
struct Output<'a> {
    version: u32,
    findings: Vec<Finding<'a>>,
    skipped: Vec<Skipped<'a>>,
    problems: Vec<Problem<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    verdict: Verdict,
    action: Action,
    severity: &'static str,
    object: Identity<'a>,
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    message: String,
    evidence: &'a [String],
    fix: &'a str,
    fingerprint: &'a str,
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
    let known = report.known.iter().map(|entry| Finding { baseline: true, ..finding(entry) });
    let problems = report.problems.iter().map(|problem| {
        let (line, column) = problem.position.unzip();
        Problem { file: &problem.file, line, column, message: &problem.message }
    });
    let output = Output {
        version: VERSION,
        findings: report.entries.iter().map(finding).chain(known).collect(),
        skipped: report.skipped.iter().map(|(rule, why)| Skipped { rule, why }).collect(),
        problems: problems.collect(),
        notes: &report.notes,
    };
    write_json(&output, out)
}

fn finding(entry: &Entry) -> Finding<'_> {
    let Entry { judged, location, fingerprint, .. } = entry;
    let id = &judged.object;
    Finding {
        rule: judged.rule,
        verdict: judged.finding.verdict,
        action: judged.action,
        severity: entry.level(),
        object: Identity {
            api_version: id.kind.api_version(),
            kind: id.kind.name(),
            namespace: &id.namespace,
            name: &id.name,
        },
        field: judged.finding.field.to_string(),
        file: location.as_ref().map(|location| location.file.as_str()),
        line: location.as_ref().map(|location| location.line),
        message: judged.message(),
        evidence: &judged.finding.evidence,
        fix: &judged.finding.fix,
        fingerprint,
        baseline: false,
    }
}
