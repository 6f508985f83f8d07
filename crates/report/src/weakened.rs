//! What a report says of the unknown mutators that keep faults from being denied.

use std::collections::BTreeSet;

use foregate_model::values::text::{list, printable};
use serde::Serialize;

use crate::Report;

#[derive(Serialize)]
pub struct Row<'a> {
    mutator: &'a str,
    message: String,
}

pub fn rows(report: &Report) -> Vec<Row<'_>> {
    report.weakening.iter().map(|each| Row { mutator: &each.name, message: each.explanation() }).collect()
}

pub fn lines(report: &Report) -> Vec<String> {
    report.weakening.iter().map(|mutator| printable(format!("{}.", mutator.explanation()))).collect()
}

/// The end of the last line.
pub fn clause(report: &Report) -> Option<String> {
    if report.weakening.is_empty() {
        return None;
    }
    let names: BTreeSet<&String> = report.weakening.iter().map(|mutator| &mutator.name).collect();
    Some(format!("enforcement is weakened by {}", printable(list(names))))
}
