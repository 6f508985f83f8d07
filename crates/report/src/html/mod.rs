//! `--format html`: one page that loads nothing from outside.
//!
//! maud escapes all text, and `printable` shows control characters. Only `document.rs` writes unescaped text: our own
//! style sheet and script. The script adds the filters, and the page can be read without it.

mod chain;
mod clusters;
mod document;
mod findings;
mod namespaces;
mod notes;
mod overview;
mod widgets;
mod workloads;

use std::io;
use std::io::Write;

use maud::html;

use crate::fleet::Fleet;
use crate::{Entry, Report};

/// One of the reports that a page shows. Only a fleet has several.
#[derive(Clone, Copy)]
struct ShownReport<'a> {
    /// Its cluster's name in the fleet.
    cluster: Option<&'a str>,
    report: &'a Report,
}

pub fn write(report: &Report, fails: impl Fn(&Entry) -> bool, out: &mut dyn Write) -> io::Result<()> {
    let shown = ShownReport { cluster: None, report };
    let content = html! {
        (overview::of_report(report, fails))
        @if let Some(chain) = &report.chain { (chain::section(chain, shown)) }
        @if let Some(rows) = &report.workloads { (workloads::section(rows)) }
        @if report.chain.is_none() { (namespaces::section(&[shown])) }
        (findings::section(&[shown]))
        (notes::section(&[shown]))
    };
    document::write(title(report), &report.subject, content, out)
}

pub fn write_fleet(fleet: &Fleet, out: &mut dyn Write) -> io::Result<()> {
    let shown: Vec<_> = fleet.reports().map(|(name, report)| ShownReport { cluster: Some(name), report }).collect();
    let content = html! {
        (overview::of_fleet(fleet))
        (clusters::section(fleet))
        (namespaces::section(&shown))
        (findings::section(&shown))
        (notes::section(&shown))
    };
    document::write("Audit of the fleet", "", content, out)
}

fn title(report: &Report) -> &'static str {
    if let Some(chain) = &report.chain {
        if chain.is_of_wait { "Wait" } else { "Why" }
    } else if report.workloads.is_some() {
        "What if"
    } else if report.is_audit {
        "Audit"
    } else {
        "Check"
    }
}
