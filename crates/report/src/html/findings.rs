//! The findings, each with a link of its own, and the controls that filter them.
//!
//! `page.js` compares each `select` with the findings' `data-` attribute of the same name.

use std::collections::BTreeSet;

use foregate_engine::Action;
use foregate_manifests::location::Location;
use foregate_model::findings::sentence::Evidence;
use foregate_model::values::digest::digest;
use foregate_model::values::text::{count, list, printable};
use maud::{Markup, html};

use super::ShownReport;
use super::widgets::{Tone, badge, help, namespace_label, object};
use crate::Entry;

pub fn section(reports: &[ShownReport]) -> Markup {
    let mut all = Vec::new();
    for shown in reports {
        all.extend(shown.report.entries.iter().map(|entry| (*shown, entry)));
    }
    // One report has its order already. In a fleet, all clusters' errors come before any warning.
    if reports.len() > 1 {
        all.sort_by_key(|(_, entry)| entry.judged.severity());
    }
    html! {
        section #findings tabindex="-1" {
            h2 { "Findings " span #count role="status" { (all.len()) } }
            @if all.is_empty() {
                p.empty { "There are no findings." }
            } @else {
                (filters(&all))
                p #no-match .empty hidden { "No finding matches these filters." }
                @for (shown, entry) in &all { (finding(*shown, entry)) "\n" }
            }
        }
    }
}

/// The finding's id in the page. It stays the same from run to run, so a link to it keeps working.
pub fn anchor(shown: ShownReport, entry: &Entry) -> String {
    match shown.cluster {
        // The same fault has the same fingerprint in every cluster.
        Some(cluster) => format!("finding-{}", digest(&format!("{cluster}\n{}", entry.fingerprint))),
        None => format!("finding-{}", entry.fingerprint),
    }
}

/// The name of a namespace, or else of a cluster. It leads to its first finding, until the script makes it a filter.
pub fn filter_link(shown: ShownReport, namespace: Option<&str>, first: Option<&Entry>) -> Markup {
    let cluster = shown.cluster.map(printable);
    let namespace = namespace.map(namespace_label);
    let name = namespace.as_deref().or(cluster.as_deref()).unwrap_or_default();
    let Some(first) = first else { return html! { (name) } };
    html! {
        a.filter href={ "#" (anchor(shown, first)) } data-cluster=[&cluster] data-namespace=[&namespace] { (name) }
    }
}

/// They are hidden until the script runs, since they do nothing without it.
fn filters(all: &[(ShownReport, &Entry)]) -> Markup {
    let entries = || all.iter().map(|(_, entry)| entry);
    let clusters = all.iter().filter_map(|(shown, _)| shown.cluster).map(printable).collect();
    let namespaces = entries().map(|entry| namespace_label(&entry.judged.object.namespace)).collect();
    let rules = entries().map(|entry| entry.judged.rule.to_owned()).collect();
    let severities = entries().map(|entry| entry.level().to_owned()).collect();
    html! {
        div #filters role="search" aria-label="Filter the findings" hidden {
            (select("Cluster", clusters))
            (select("Namespace", namespaces))
            (select("Rule", rules))
            (select("Severity", severities))
            label { "Text" input type="search" name="text" autocomplete="off" spellcheck="false"; }
            button #clear type="button" { "Clear" }
        }
    }
}

fn select(label: &str, values: BTreeSet<String>) -> Markup {
    html! {
        @if !values.is_empty() {
            label {
                (label)
                select name=(label.to_lowercase()) autocomplete="off" {
                    option value="" { "All" }
                    @for value in values { option value=(value) { (value) } }
                }
            }
        }
    }
}

fn finding(shown: ShownReport, entry: &Entry) -> Markup {
    let Entry { judged, location, roots, .. } = entry;
    let finding = &judged.finding;
    let tone = if judged.is_error() { Tone::Bad } else { Tone::Caution };
    let id = anchor(shown, entry);
    let cluster = shown.cluster.map(printable);
    let tells_of_enforcement = !shown.report.namespaces.is_empty() && shown.report.is_audit;
    html! {
        article.finding.(tone.class()) id=(id) tabindex="-1" data-cluster=[&cluster]
            data-namespace=(namespace_label(&judged.object.namespace))
            data-rule=(judged.rule) data-severity=(entry.level())
        {
            p.tags {
                (badge(tone, entry.level())) " "
                code { (judged.rule) } " "
                @if let Some(cluster) = &cluster { span { "cluster " (cluster) } " " }
                @if shown.report.roots > 1 { span { "in " (printable(list(roots))) } " " }
                @if tells_of_enforcement && judged.enforced() != Action::Warn {
                    span { "enforcement would " (judged.enforced().name()) } " "
                }
                a.permalink href={ "#" (id) } aria-label="Link to this finding" { "link" }
            }
            h3 { (object(&judged.object)) " " (printable(&finding.outcome)) }
            (place(location.as_ref(), entry))
            (evidence(&finding.evidence))
            (help(&finding.fix.to_string()))
        }
    }
}

/// The line in the file, or else the field.
fn place(location: Option<&Location>, entry: &Entry) -> Markup {
    let finding = &entry.judged.finding;
    let file = html! { @if let Some(at) = location { code { (printable(&at.file)) ":" (at.line) } " " } };
    if let Some(at) = location
        && !at.excerpt.is_empty()
    {
        let part = |range| printable(at.excerpt.get(range).unwrap_or_default());
        let note = printable(&finding.note);
        return html! {
            p.place { (file) }
            p.excerpt {
                code {
                    (part(0..at.highlight.start).trim_start())
                    mark { (part(at.highlight.clone())) }
                    (part(at.highlight.end..at.excerpt.len()))
                }
                @if !note.is_empty() { " " span { (note) } }
            }
        };
    }
    let has_field = !finding.field.steps().is_empty();
    html! {
        @if has_field || location.is_some() {
            p.place { (file) @if has_field { "at " code { (printable(&finding.field)) } } }
        }
    }
}

/// What the text shows only with `--verbose` is folded away.
fn evidence(all: &[Evidence]) -> Markup {
    let (folded, shown): (Vec<_>, Vec<_>) = all.iter().partition(|line| line.is_detail());
    html! {
        @if !shown.is_empty() {
            ul { @for line in shown { li { (printable(line)) } } }
        }
        @if !folded.is_empty() {
            details {
                summary { (count(folded.len(), "more fact")) }
                ul { @for line in folded { li { (printable(line)) } } }
            }
        }
    }
}
