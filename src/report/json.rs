//! `--format json`.

use std::io::{self, Write};

use serde::Serialize;

use super::{Entry, Report};
use crate::engine::Action;
use crate::engine::batch::Severity;
use crate::model::Verdict;

#[derive(Serialize)]
struct Output<'a> {
    version: u32,
    findings: Vec<Finding<'a>>,
    skipped: Vec<Skipped<'a>>,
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

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let skipped = report.skipped.iter().map(|(rule, why)| Skipped { rule, why }).collect();
    serde_json::to_writer_pretty(
        &mut *out,
        &Output { version: 1, findings: report.entries.iter().map(finding).collect(), skipped },
    )?;
    writeln!(out)
}

fn finding(Entry { severity, judged, location }: &Entry) -> Finding<'_> {
    let id = &judged.object;
    Finding {
        rule: judged.rule,
        verdict: judged.finding.verdict,
        action: judged.action,
        severity: if *severity == Severity::Error { "error" } else { "warning" },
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
    }
}
