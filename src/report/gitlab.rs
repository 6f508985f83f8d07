//! `--format gitlab`: a Code Quality report.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Report, digest, without_dot, write_json};
use crate::engine::Action;
use crate::engine::batch::Severity;
use crate::model::text::printable;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let findings = report.entries.iter().map(|entry| {
        let severity = match (entry.severity, entry.judged.action) {
            (Severity::Error, Action::Deny) => "critical",
            (Severity::Error, _) => "major",
            (Severity::Warning, _) => "minor",
        };
        let (path, line) = entry.place_or_identity();
        let description = format!("{}; fix: {}", entry.judged.message(), entry.judged.finding.fix);
        issue(entry.judged.rule, severity, &description, &entry.fingerprint, (&path, line))
    });
    let problems = report.problems.iter().map(|problem| {
        let place = (without_dot(&problem.file), problem.line());
        issue("unreadable-input", "blocker", &problem.message, &digest(&problem.to_string()), place)
    });
    write_json(&findings.chain(problems).collect::<Vec<_>>(), out)
}

fn issue(check: &str, severity: &str, description: &str, fingerprint: &str, (path, line): (&str, usize)) -> Value {
    json!({
        "check_name": check,
        "severity": severity,
        "description": printable(description),
        "fingerprint": fingerprint,
        "location": {"path": path, "lines": {"begin": line}},
    })
}
