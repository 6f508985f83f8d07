//! Groups an audit's findings by their root cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foregate_engine::{Action, Severity};
use foregate_model::values::text::list;
use foregate_model::{Effect, ObjectRef, Sentence};

use crate::Entry;

/// Equal for findings that one change would cure, and that can be printed as one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    severity: Severity,
    rule: &'static str,
    namespace: String,
    outcome: Sentence,
    /// Two objects can have one symptom for different reasons, so symptoms are not grouped.
    symptom_of: Option<ObjectRef>,
}

pub fn cause(Entry { judged, .. }: &Entry) -> Cause {
    let is_cluster_wide = matches!(judged.finding.effect, Effect::Unschedulable | Effect::Infrastructure);
    let namespace = if is_cluster_wide { "" } else { &judged.object.namespace };
    let finding = &judged.finding;
    let symptom_of = if finding.effect == Effect::Observed { Some(judged.object.clone()) } else { None };
    let outcome = finding.outcome.clone();
    Cause { severity: judged.severity(), rule: judged.rule, namespace: namespace.to_owned(), outcome, symptom_of }
}

/// Errors before warnings, what would be denied before the rest, and then the causes with the most victims.
pub fn worst_first(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by(|a, b| a.judged.object.cmp(&b.judged.object));
    let mut causes: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
    for entry in entries {
        causes.entry(cause(&entry)).or_default().push(entry);
    }
    let mut groups: Vec<Vec<Entry>> = causes.into_values().collect();
    groups.sort_by_cached_key(|group| {
        let rank = |entry: &Entry| {
            (entry.judged.severity(), entry.judged.enforced() != Action::Deny, entry.judged.finding.verdict)
        };
        (group.iter().map(rank).min(), Reverse(group.len()))
    });
    groups.into_iter().flatten().collect()
}

/// Lines that name every further object of a group.
pub fn other_victims(others: &[Entry]) -> impl Iterator<Item = String> {
    others.chunks(3).map(|some| format!("the same cause: {}", list(some.iter().map(|entry| &entry.judged.object))))
}

#[cfg(test)]
mod tests {
    use foregate_engine::Engine;
    use foregate_engine::config::Config;
    use foregate_testing::statuses::{app, pod, waiting};
    use foregate_testing::{EditText, cluster};

    use crate::Report;

    #[test]
    fn one_symptom_in_two_workloads_is_not_called_one_cause() {
        let api = app("", "") + &pod("a", &waiting("CreateContainerError", "no command specified"));
        let cart = api.edit(": api", ": cart").edit("name: a,", "name: b,");
        let cluster = cluster(&(api + &cart));
        let batch = Engine::new(Config::default()).audit(cluster.objects("default"), &cluster);
        let report = Report::of_audit(batch, 2, &cluster.knowledge);
        assert_eq!(report.entries[0].judged.finding.outcome, report.entries[1].judged.finding.outcome);
        assert_eq!(report.groups().count(), 2);
    }
}
