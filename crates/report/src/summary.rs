//! The sentences that end a report.

use std::collections::{BTreeMap, BTreeSet};

use foregate_engine::{Action, Severity};
use foregate_manifests::Unchecked;
use foregate_model::Kind;
use foregate_model::values::text::{count, list, printable};

use crate::{Report, exceptions, snapshots, topics, verdict, weakened, webhooks};

/// What was not checked, and why.
pub fn omissions(report: &Report) -> Vec<String> {
    let mut skipped: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (rule, why) in report.skipped.iter() {
        skipped.entry(why).or_default().push(rule);
    }
    let mut notes: Vec<&str> =
        report.notes.iter().map(String::as_str).filter(|note| !skipped.contains_key(note)).collect();
    let told: BTreeSet<String> = report.unchecked.iter().map(ToString::to_string).collect();
    notes.retain(|note| !told.contains(*note));
    let unreadable = unreadable_kinds(report, &mut notes, &mut skipped);
    let mut lines: Vec<String> = unreadable.into_iter().chain(notes.iter().map(|note| format!("{note}."))).collect();
    lines.extend(skipped.iter().map(|(why, rules)| format!("Skipped {}: {why}.", topics::of(rules))));
    if report.not_kubernetes > 0 {
        lines.push(format!("Skipped {} that Kubernetes would not take.", count(report.not_kubernetes, "document")));
    }
    lines.iter().map(printable).collect()
}

/// A tenant may read few kinds, so their lines are taken out and made one.
fn unreadable_kinds(report: &Report, notes: &mut Vec<&str>, skipped: &mut BTreeMap<&str, Vec<&str>>) -> Option<String> {
    let is_told = |(_, why): &&(Kind, String)| notes.contains(&why.as_str()) || skipped.contains_key(why.as_str());
    let mut told: Vec<&(Kind, String)> = report.unreadable.iter().filter(is_told).collect();
    told.sort_by_key(|(kind, _)| (*kind != Kind::Node, !report.missed.has(*kind)));
    let ((_, first), others) = told.split_first().filter(|(_, others)| others.len() > 1)?;
    notes.retain(|note| told.iter().all(|(_, why)| why != note));
    let rules: BTreeSet<&str> = told.iter().filter_map(|(_, why)| skipped.remove(why.as_str())).flatten().collect();
    let kinds = list(others.iter().map(|(kind, _)| kind.plural()));
    let cost = if rules.is_empty() { String::new() } else { format!(" This skipped {}.", count(rules.len(), "rule")) };
    Some(format!("{first}. Nor could {kinds}.{cost}"))
}

/// One line for each, or for several that have the same reason.
pub fn unchecked(report: &Report) -> Vec<String> {
    let mut by_reason: BTreeMap<(&str, &str), Vec<String>> = BTreeMap::new();
    for Unchecked { what, why, fix, place } in &report.unchecked {
        let place = place
            .as_ref()
            .filter(|(file, _)| !what.contains(file.as_str()))
            .map(|(file, line)| format!(" ({file}:{line})"));
        by_reason.entry((why, fix)).or_default().push(format!("{what}{}", place.unwrap_or_default()));
    }
    let sentence = |((why, fix), all): (&(&str, &str), &Vec<String>)| {
        let end = if fix.ends_with('?') { "" } else { "." };
        printable(format!("Unchecked: {}: {why}; {fix}{end}", all.join(", ")))
    };
    by_reason.iter().map(sentence).collect()
}

/// For formats that have one place for all that is not a finding.
pub fn remarks(report: &Report) -> Vec<String> {
    [
        omissions(report),
        snapshots::lines(report),
        exceptions::lines(report),
        webhooks::lines(&report.webhooks),
        weakened::lines(report),
    ]
    .concat()
}

/// What keeps "0 errors" from meaning that all is well.
fn blind_spots(report: &Report) -> Vec<String> {
    let exempt = match report.exempt_namespaces().count() {
        0 => None,
        1 => Some(format!("namespace {} is exempt", list(report.exempt_namespaces()))),
        _ => Some(format!("namespaces {} are exempt", list(report.exempt_namespaces()))),
    };
    let missed = if !report.missed.is_empty() {
        Some(format!("{} could not be read", list(report.missed.iter().map(Kind::plural))))
    } else {
        None
    };
    exempt.into_iter().chain(missed).collect()
}

/// The last lines of a report for people.
pub fn conclusion(report: &Report) -> Vec<String> {
    let mut lines = enforcement(report);
    lines.push(totals(report));
    lines.extend(verdict::of(report).map(|verdict| format!("Verdict: {verdict}.")));
    lines
}

pub fn totals(report: &Report) -> String {
    let errors = report.count(Severity::Error);
    let warnings = report.count(Severity::Warning);
    let mut line = format!("{} and {}", count(errors, "error"), count(warnings, "warning"));
    if report.workloads.is_none() {
        line += &format!(" in {}", count(report.objects, "object"));
    }
    if !report.is_audit {
        line += &format!(" from {}", count(report.roots, "root"));
    }
    if let Some(roots) = report.unchanged_roots.filter(|roots| *roots > 0) {
        line += &format!(", leaving out {} that the branch does not touch", count(roots, "root"));
    }
    if report.in_base > 0 {
        line += &format!(", besides {} that the base has too", count(report.in_base, "finding"));
    }
    if !report.known.is_empty() {
        line += &format!(", besides {} in the baseline", count(report.known.len(), "finding"));
    }
    if !report.unchecked.is_empty() {
        line += &format!("; {} unchecked", report.unchecked.len());
    }
    if !report.suppressed.is_empty() {
        line += &format!("; {} suppressed", count(report.suppressed.len(), "finding"));
    }
    line.extend(blind_spots(report).iter().map(|spot| format!("; {}", printable(spot))));
    if !report.problems.is_empty() {
        line += &format!("; {} of the input could not be read", count(report.problems.len(), "part"));
    }
    line.extend(weakened::clause(report).map(|clause| format!("; {clause}")));
    line + "."
}

/// What turning the webhook on would mean for the audited objects.
pub fn enforcement(report: &Report) -> Vec<String> {
    if !report.is_audit || report.workloads.is_some() || report.chain.is_some() {
        return Vec::new();
    }
    let line = |action: Action| {
        let mut objects = BTreeSet::new();
        let mut by_rule = BTreeMap::<&str, BTreeSet<_>>::new();

        for judged in report.judged().filter(|judged| judged.enforced() == action) {
            objects.insert(&judged.object);
            by_rule.entry(judged.rule).or_default().insert(&judged.object);
        }
        let rules: Vec<String> = by_rule.iter().map(|(rule, objects)| format!("{rule} {}", objects.len())).collect();
        if objects.is_empty() {
            return None;
        }
        let action = action.name();
        let objects = count(objects.len(), "object");
        Some(format!("Enforcement would {action} {objects} if created again ({}).", rules.join(", ")))
    };
    let held: BTreeSet<_> =
        report.judged().filter(|judged| judged.weakened_by().is_some()).map(|each| &each.object).collect();
    let denied = match line(Action::Deny) {
        Some(line) => line + " Updates that add no fault would pass.",
        None if !blind_spots(report).is_empty() => "No denial was found, but not everything was judged.".to_owned(),
        None if !held.is_empty() || !report.weakening.is_empty() => "No denial is certain.".to_owned(),
        None => "Enforcement would deny nothing.".to_owned(),
    };
    let mut lines = vec![denied];
    lines.extend(line(Action::Patch));
    if !held.is_empty() {
        let objects = count(held.len(), "object");
        lines.push(format!(
            "An unknown mutator holds back the denial of {objects}, until a dry run or the configuration settles it."
        ));
    }
    lines
}
