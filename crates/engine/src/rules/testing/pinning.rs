//! Pins every finding that a rule's tests bring about, with the fields of `--format json`.
//!
//! Users' baselines hold the fingerprints, so a changed one is a break and not an update.

use foregate_testing::golden::{self, Case};
use serde_json::{Value, json};

use crate::decision::is_denied_by_default;
use crate::{Action, Judged, rules};

/// `findings` are those of one rule.
#[track_caller]
pub fn pin(manifest: &str, findings: &[Judged]) {
    let Some(first) = findings.first() else { return };
    if findings.iter().any(|judged| judged.action() == Action::Deny && is_denied_by_default(&judged.finding)) {
        let is_listed = rules::all().any(|rule| rule.id == first.rule && rule.can_deny());
        assert!(is_listed, "{} denies, so add it to the list in rules/abilities.rs", first.rule);
    }
    let mut entries = Vec::new();
    for (position, judged) in findings.iter().enumerate() {
        let repeat = findings[..position].iter().filter(|earlier| earlier.fault() == judged.fault()).count();
        entries.push((judged.severity(), to_json(judged, repeat)));
    }
    entries.sort_by_key(|(severity, _)| *severity);
    let findings = entries.into_iter().map(|(_, entry)| entry).collect();
    golden::expect(first.rule, &Case { manifest: manifest.trim_start_matches("---").trim().to_owned(), findings });
}

fn to_json(judged: &Judged, repeat: usize) -> Value {
    let id = &judged.object;
    let finding = &judged.finding;
    let mut entry = json!({
        "rule": judged.rule,
        "verdict": finding.verdict,
        "action": judged.action(),
        "severity": if judged.is_error() { "error" } else { "warning" },
        "object": {"apiVersion": id.api_version(), "kind": id.kind_name(), "name": id.name},
        "field": finding.field.to_string(),
        "message": judged.message(),
        "evidence": finding.evidence,
        "fix": finding.fix,
        "fingerprint": judged.fingerprint(repeat),
    });
    if !id.namespace.is_empty() {
        entry["object"]["namespace"] = json!(id.namespace);
    }
    if let Some(action) = judged.would() {
        entry["would"] = json!(action);
    }
    if let Some(mutator) = judged.weakened_by() {
        entry["weakenedBy"] = json!(mutator.name);
    }
    entry
}

#[test]
fn every_rule_has_a_golden_report() {
    let unpinned: Vec<&str> =
        crate::rules::all().map(|rule| rule.id).filter(|id| golden::cases(id).is_empty()).collect();
    assert_eq!(unpinned, Vec::<&str>::new());
}
