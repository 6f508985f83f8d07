//! `--format gitlab`: a Code Quality report.

use std::io;
use std::io::Write;

use foregate_engine::{Action, Severity};
use foregate_model::values::digest::digest;
use foregate_model::values::text::printable;
use serde_json::{Value, json};

use crate::{Report, in_repository, write_json};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let findings = report.entries.iter().map(|entry| {
        let severity = match (entry.judged.severity(), entry.judged.action()) {
            (Severity::Error, Action::Deny) => "critical",
            (Severity::Error, _) => "major",
            (Severity::Warning, _) => "minor",
        };
        let (path, line) = entry.place_or_identity();
        let description = format!("{}; help: {}", entry.judged.message(), entry.judged.finding.fix);
        issue(entry.judged.rule, severity, &description, &entry.fingerprint, (path, line))
    });
    let problems = report.problems.iter().map(|problem| {
        let place = (in_repository(&problem.file), problem.line());
        issue("unreadable-input", "blocker", &problem.message, &digest(&problem.to_string()), place)
    });
    let unchecked = report.unchecked.iter().map(|each| {
        let place = match each.place.as_ref() {
            Some((file, line)) => (in_repository(file), *line),
            None => (each.what.clone(), 1),
        };
        let severity = if report.fails_on_unchecked { "major" } else { "info" };
        issue("unchecked", severity, &each.explanation(), &digest(&format!("{each} {}", place.0)), place)
    });
    write_json(&findings.chain(problems).chain(unchecked).collect::<Vec<_>>(), out)
}

fn issue(check: &str, severity: &str, description: &str, fingerprint: &str, (path, line): (String, usize)) -> Value {
    json!({
        "check_name": check,
        "severity": severity,
        "description": printable(description),
        "fingerprint": fingerprint,
        "location": {"path": path, "lines": {"begin": line}},
    })
}
