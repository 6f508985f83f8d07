//! An audit's table of what enforcement would do in each namespace.

use std::collections::{BTreeMap, BTreeSet};

use foregate_engine::batch::NamespaceMode;
use foregate_engine::config::Mode;
use foregate_engine::{Action, SuppressedBy};
use foregate_model::ObjectRef;
use foregate_model::values::text::{list, printable};
use serde::Serialize;

use crate::Report;
use crate::table::aligned;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    namespace: &'a str,
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
    /// These count objects.
    would_deny: usize,
    would_patch: usize,
    exceptions: usize,
    /// Those that would deny.
    rules: BTreeSet<&'static str>,
    /// The unknown mutators that see its pods.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    weakened_by: BTreeSet<&'a str>,
}

#[derive(Default)]
struct Tally<'a> {
    denied: BTreeSet<&'a ObjectRef>,
    patched: BTreeSet<&'a ObjectRef>,
    excepted: BTreeSet<&'a ObjectRef>,
    rules: BTreeSet<&'static str>,
}

pub fn rows(report: &Report) -> Vec<Row<'_>> {
    let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
    for judged in report.judged().filter(|judged| judged.enforced() != Action::Warn) {
        let tally = tallies.entry(&judged.object.namespace).or_default();
        if judged.enforced() == Action::Deny {
            tally.denied.insert(&judged.object);
            tally.rules.insert(judged.rule);
        } else {
            tally.patched.insert(&judged.object);
        }
    }
    for each in report.suppressed.iter().filter(|each| each.by == SuppressedBy::Annotation) {
        tallies.entry(&each.judged.object.namespace).or_default().excepted.insert(&each.judged.object);
    }
    let rows = report.namespaces.iter().filter(|_| report.is_audit).map(|(namespace, standing)| {
        let Tally { denied, patched, excepted, rules } = tallies.remove(namespace.as_str()).unwrap_or_default();
        let (state, mode) = match *standing {
            NamespaceMode::Exempt => ("exempt", None),
            NamespaceMode::Excluded => ("excluded", None),
            NamespaceMode::Judged(mode) if !denied.is_empty() => ("not ready", Some(mode)),
            NamespaceMode::Judged(mode) if !report.missed.is_empty() => ("partly judged", Some(mode)),
            NamespaceMode::Judged(mode) => ("ready", Some(mode)),
        };
        let weakening = report.weakened.get(namespace).filter(|_| mode.is_some());
        Row {
            weakened_by: weakening.into_iter().flatten().map(|mutator| mutator.name.as_str()).collect(),
            namespace,
            state,
            mode,
            would_deny: denied.len(),
            would_patch: patched.len(),
            exceptions: excepted.len(),
            rules,
        }
    });
    rows.collect()
}

pub fn table(report: &Report) -> Vec<String> {
    let rows = rows(report);
    if rows.is_empty() {
        return Vec::new();
    }
    // Without a configuration, the mode is only our default and says nothing of the cluster.
    let shows_mode = rows.iter().any(|row| row.mode == Some(Mode::Warn));
    let shows_weakened = rows.iter().any(|row| !row.weakened_by.is_empty());
    let cells = |row: &Row| {
        let number = |number: usize| if row.mode.is_some() { number.to_string() } else { "-".to_owned() };
        let mode = row.mode.map_or("-", Mode::name).to_owned();
        let [denied, patched, excepted] = [row.would_deny, row.would_patch, row.exceptions].map(number);
        let weakened = if row.weakened_by.is_empty() { "-".to_owned() } else { printable(list(&row.weakened_by)) };
        [printable(row.namespace), mode, row.state.to_owned(), denied, patched, excepted, weakened, list(&row.rules)]
    };
    let heading = ["NAMESPACE", "MODE", "STATE", "WOULD DENY", "WOULD PATCH", "EXCEPTIONS", "WEAKENED BY", "RULES"];
    let is_shown = heading.map(|title| (shows_mode || title != "MODE") && (shows_weakened || title != "WEAKENED BY"));
    let shown =
        |row: [String; 8]| row.into_iter().zip(is_shown).filter(|(_, shows)| *shows).map(|(cell, _)| cell).collect();
    aligned([heading.map(str::to_owned)].into_iter().chain(rows.iter().map(cells)).map(shown).collect())
}
