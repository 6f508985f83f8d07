//! Groups an audit's findings by their root cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Entry;
use crate::engine::Action;
use crate::engine::batch::Severity;
use crate::model::Effect;
use crate::model::text::list;

/// Equal for findings that one change would cure, and that can be printed as one.
pub fn cause(Entry { severity, judged, .. }: &Entry) -> (Severity, &'static str, &str, &str) {
    let is_cluster_wide = matches!(judged.finding.effect, Effect::Unschedulable | Effect::Infrastructure);
    let namespace = if is_cluster_wide { "" } else { &judged.object.namespace };
    (*severity, judged.rule, namespace, &judged.finding.outcome)
}

/// Errors before warnings, what would be denied before the rest, and then the causes with the most victims.
pub fn worst_first(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|a, b| a.judged.object.cmp(&b.judged.object));
    let mut causes: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
    for entry in entries {
        let (severity, rule, namespace, outcome) = cause(&entry);
        causes.entry((severity, rule, namespace.to_owned(), outcome.to_owned())).or_default().push(entry);
    }
    let mut groups: Vec<Vec<Entry>> = causes.into_values().collect();
    groups.sort_by_cached_key(|group| {
        let rank =
            |entry: &Entry| (entry.severity, entry.judged.enforced != Action::Deny, entry.judged.finding.verdict);
        (group.iter().map(rank).min(), Reverse(group.len()))
    });
    groups.into_iter().flatten().collect()
}

/// Lines that name every further object of a group.
pub fn other_victims(others: &[Entry]) -> impl Iterator<Item = String> {
    others.chunks(3).map(|some| format!("the same cause: {}", list(some.iter().map(|entry| &entry.judged.object))))
}
