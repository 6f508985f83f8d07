//! An audit's table of what enforcement would do in each namespace.

use std::collections::{BTreeMap, BTreeSet};

use foregate_engine::batch::NamespaceMode;
use foregate_engine::config::Mode;
use foregate_engine::{Action, SuppressedBy};
use foregate_model::ObjectRef;
use foregate_model::values::text::list;
use serde::Serialize;

use crate::Report;
use crate::table::aligned;

pub const READY: &str = "ready";
pub const NOT_READY: &str = "not ready";
pub const PARTLY_JUDGED: &str = "partly judged";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    pub namespace: &'a str,
    pub state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// These count findings. JSON lists the findings themselves.
    #[serde(skip)]
    errors: usize,
    #[serde(skip)]
    warnings: usize,
    /// These count objects.
    pub would_deny: usize,
    pub would_patch: usize,
    pub exceptions: usize,
    /// Those that would deny.
    rules: BTreeSet<&'static str>,
    /// The unknown mutators that see its pods.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub weakened_by: BTreeSet<&'a str>,
}

impl Row<'_> {
    /// JSON keeps the short names, which scripts read.
    pub fn state_for_people(&self) -> String {
        match self.state {
            READY | NOT_READY => format!("{} to enforce", self.state),
            other => other.to_owned(),
        }
    }
}

#[derive(Default)]
struct Tally<'a> {
    errors: usize,
    warnings: usize,
    denied: BTreeSet<&'a ObjectRef>,
    patched: BTreeSet<&'a ObjectRef>,
    excepted: BTreeSet<&'a ObjectRef>,
    rules: BTreeSet<&'static str>,
}

pub fn rows(report: &Report) -> Vec<Row<'_>> {
    let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
    for entry in &report.entries {
        let tally = tallies.entry(&entry.judged.object.namespace).or_default();
        if entry.judged.is_error() {
            tally.errors += 1;
        } else {
            tally.warnings += 1;
        }
    }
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
        let Tally { errors, warnings, denied, patched, excepted, rules } =
            tallies.remove(namespace.as_str()).unwrap_or_default();
        let (state, mode) = match *standing {
            NamespaceMode::Exempt => ("exempt", None),
            NamespaceMode::Excluded => ("excluded", None),
            NamespaceMode::Judged(mode) if !denied.is_empty() => (NOT_READY, Some(mode)),
            NamespaceMode::Judged(mode) if !report.missed.is_empty() => (PARTLY_JUDGED, Some(mode)),
            NamespaceMode::Judged(mode) => (READY, Some(mode)),
        };
        let weakening = report.weakened.get(namespace).filter(|_| mode.is_some());
        Row {
            weakened_by: weakening.into_iter().flatten().map(|mutator| mutator.name.as_str()).collect(),
            namespace,
            state,
            mode,
            errors,
            warnings,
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
    let cells = |row: &Row| {
        let number = |number: usize| if row.mode.is_some() { number.to_string() } else { "-".to_owned() };
        [
            row.namespace.to_owned(),
            row.mode.map_or("-", Mode::name).to_owned(),
            row.state_for_people(),
            row.errors.to_string(),
            row.warnings.to_string(),
            number(row.would_deny),
            number(row.would_patch),
            number(row.exceptions),
            if row.weakened_by.is_empty() { "-".to_owned() } else { list(&row.weakened_by) },
            list(&row.rules),
        ]
    };
    // A column that has nothing to say is left out, so that the table fits a terminal.
    let columns = [
        ("NAMESPACE", true),
        // Without a configuration, the mode is only our default and says nothing of the cluster.
        ("MODE", rows.iter().any(|row| row.mode == Some(Mode::Warn))),
        ("STATE", true),
        ("ERRORS", true),
        ("WARNINGS", true),
        ("WOULD DENY", true),
        ("WOULD PATCH", rows.iter().any(|row| row.would_patch > 0)),
        ("EXCEPTIONS", rows.iter().any(|row| row.exceptions > 0)),
        ("WEAKENED BY", rows.iter().any(|row| !row.weakened_by.is_empty())),
        ("RULES", rows.iter().any(|row| !row.rules.is_empty())),
    ];
    let shown = |row: [String; 10]| {
        row.into_iter().zip(columns).filter(|(_, (_, is_shown))| *is_shown).map(|(cell, _)| cell).collect()
    };
    let heading = columns.map(|(title, _)| title.to_owned());
    aligned([heading].into_iter().chain(rows.iter().map(cells)).map(shown).collect(), report.layout)
}
