//! The sentences that end a report.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::engine::Action;
use crate::engine::batch::Severity;
use crate::model::text::{count, list, printable};

/// What was not checked, and why.
pub fn omissions(report: &Report) -> Vec<String> {
    let mut skipped: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    report.skipped.iter().for_each(|(rule, why)| skipped.entry(why).or_default().push(rule));
    let notes = report.notes.iter().filter(|note| !skipped.contains_key(note.as_str()));
    let mut lines: Vec<String> = notes.map(|note| format!("{note}.")).collect();
    lines.extend(skipped.iter().map(|(why, rules)| format!("Skipped {}: {why}.", list(rules))));
    if report.not_kubernetes > 0 {
        lines.push(format!("Skipped {} that Kubernetes would not take.", count(report.not_kubernetes, "document")));
    }
    lines.iter().map(|line| printable(line)).collect()
}

pub fn totals(report: &Report) -> String {
    let (errors, warnings) = (report.count(Severity::Error), report.count(Severity::Warning));
    let mut line =
        format!("{} and {} in {}", count(errors, "error"), count(warnings, "warning"), count(report.objects, "object"));
    if !report.known.is_empty() {
        line += &format!(", besides {} in the baseline", count(report.known.len(), "finding"));
    }
    if !report.problems.is_empty() {
        line += &format!("; {} of the input could not be read", count(report.problems.len(), "part"));
    }
    line + "."
}

/// What turning the webhook on would mean for the audited objects.
pub fn enforcement(report: &Report) -> Vec<String> {
    if !report.is_audit {
        return Vec::new();
    }
    let line = |action: Action| {
        let (mut objects, mut by_rule) = (BTreeSet::new(), BTreeMap::<&str, BTreeSet<_>>::new());
        let all = report.entries.iter().chain(&report.known).map(|entry| &entry.judged);
        for judged in all.filter(|judged| judged.action == action && judged.object.kind.is_admitted()) {
            objects.insert(&judged.object);
            by_rule.entry(judged.rule).or_default().insert(&judged.object);
        }
        let rules: Vec<String> = by_rule.iter().map(|(rule, objects)| format!("{rule} {}", objects.len())).collect();
        (!objects.is_empty()).then(|| {
            let (action, objects) = (action.name(), count(objects.len(), "object"));
            format!("Enforcement would {action} {objects} if created again ({}).", rules.join(", "))
        })
    };
    let denied = line(Action::Deny).map_or_else(
        || "Enforcement would deny nothing.".to_owned(),
        |line| line + " Updates that add no fault would pass.",
    );
    [denied].into_iter().chain(line(Action::Patch)).collect()
}
