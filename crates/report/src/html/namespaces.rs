//! The table of namespaces, worst first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foregate_engine::config::Mode;
use foregate_model::values::text::{list, printable};
use maud::{Markup, html};

use super::widgets::{Tone, badge, number_cell, table};
use super::{ShownReport, findings};
use crate::{Entry, readiness};

struct Row<'a> {
    shown: ShownReport<'a>,
    namespace: String,
    errors: usize,
    warnings: usize,
    worst_finding: Option<&'a Entry>,
    /// Only an audit has it.
    readiness: Option<readiness::Row<'a>>,
}

pub fn section(reports: &[ShownReport]) -> Markup {
    let mut rows: Vec<Row> = reports.iter().flat_map(|shown| rows_of(*shown)).collect();
    if rows.is_empty() {
        return html! {};
    }
    rows.sort_by_key(|row| Reverse((row.errors, row.warnings)));
    let shows_readiness = rows.iter().any(|row| row.readiness.is_some());
    let headings = html! {
        th scope="col" { "Namespace" }
        @if reports.iter().any(|shown| shown.cluster.is_some()) { th scope="col" { "Cluster" } }
        th.number scope="col" { "Errors" }
        th.number scope="col" { "Warnings" }
        @if shows_readiness {
            th scope="col" { "State" }
            @for title in ["Would deny", "Would patch", "Exceptions"] { th.number scope="col" { (title) } }
        }
    };
    let body = html! {
        @for row in &rows {
            tr {
                th scope="row" { (findings::filter_link(row.shown, Some(&row.namespace), row.worst_finding)) }
                @if let Some(cluster) = row.shown.cluster { td data-label="cluster" { (printable(cluster)) } }
                (number_cell("errors", row.errors, Tone::Bad))
                (number_cell("warnings", row.warnings, Tone::Caution))
                @if let Some(readiness) = &row.readiness {
                    (readiness_cells(readiness))
                } @else if shows_readiness {
                    td colspan="4" {}
                }
            }
        }
    };
    html! { section #namespaces { h2 { "Namespaces" } (table("Namespaces", headings, body)) } }
}

fn rows_of(shown: ShownReport) -> impl Iterator<Item = Row> {
    let new_row = |namespace: &String| Row {
        shown,
        namespace: namespace.clone(),
        errors: 0,
        warnings: 0,
        worst_finding: None,
        readiness: None,
    };
    let mut rows = BTreeMap::new();
    for entry in &shown.report.entries {
        let row = rows.entry(entry.judged.object.namespace.clone()).or_insert_with_key(new_row);
        row.worst_finding.get_or_insert(entry);
        if entry.judged.is_error() {
            row.errors += 1;
        } else {
            row.warnings += 1;
        }
    }
    for readiness in readiness::rows(shown.report) {
        let row = rows.entry(readiness.namespace.to_owned()).or_insert_with_key(new_row);
        row.readiness = Some(readiness);
    }
    rows.into_values()
}

fn readiness_cells(readiness: &readiness::Row) -> Markup {
    let tone = match readiness.state {
        readiness::READY => Tone::Good,
        readiness::NOT_READY => Tone::Bad,
        readiness::PARTLY_JUDGED => Tone::Caution,
        _ => Tone::Plain,
    };
    let counts = [
        ("would deny", readiness.would_deny),
        ("would patch", readiness.would_patch),
        ("exceptions", readiness.exceptions),
    ];
    html! {
        td {
            (badge(tone, &readiness.state_for_people()))
            @if readiness.mode == Some(Mode::Warn) { p.detail { "in warn mode" } }
            @if !readiness.weakened_by.is_empty() {
                p.detail { "weakened by " (printable(list(&readiness.weakened_by))) }
            }
        }
        @for (label, number) in counts {
            // Enforcement does not reach a namespace that has no mode.
            @if readiness.mode.is_some() {
                (number_cell(label, number, Tone::Plain))
            } @else {
                td.number.zero { "–" }
            }
        }
    }
}
