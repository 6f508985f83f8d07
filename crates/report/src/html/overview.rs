//! The top of a page: the answer in one sentence, the totals, and what could not be read.

use foregate_engine::Severity;
use foregate_engine::whatif::Harm;
use foregate_model::values::text::printable;
use maud::{Markup, html};

use super::widgets::{Tone, help};
use crate::chain::Chain;
use crate::fleet::Fleet;
use crate::{Entry, Report, markdown, summary, verdict};

pub fn of_report(report: &Report, fails: impl Fn(&Entry) -> bool) -> Markup {
    if let Some(chain) = &report.chain {
        return of_chain(chain, report);
    }
    let totals = summary::totals(report);
    let (answer, details) = if let Some(verdict) = verdict::of(report) {
        (format!("Verdict: {verdict}."), vec![totals])
    } else if report.is_audit {
        (totals, summary::enforcement(report))
    } else if report.objects == 0 && report.entries.is_empty() && report.problems.is_empty() {
        ("No object was checked.".to_owned(), vec![totals])
    } else {
        (markdown::verdict(report, fails).to_owned(), vec![totals])
    };
    html! {
        (panel(tone(report), &answer, html! { @for line in details { p { (line) } } }))
        (unreadable(report.problems.iter().map(ToString::to_string).collect()))
    }
}

pub fn of_fleet(fleet: &Fleet) -> Markup {
    let failures: Vec<String> = fleet.failures().collect();
    let of_failures = if failures.is_empty() { Tone::Good } else { Tone::Caution };
    let worst = fleet.reports().map(|(_, report)| tone(report)).fold(of_failures, Tone::min);
    html! { (panel(worst, &fleet.totals(), html! {})) (unreadable(failures)) }
}

fn of_chain(chain: &Chain, report: &Report) -> Markup {
    if let Some(cause) = &chain.cause {
        return panel(Tone::Bad, &format!("Root cause: {}", cause.message), help(&cause.fix));
    }
    let worst = chain.links.iter().map(|link| super::chain::look(link.state).0).fold(tone(report), Tone::min);
    panel(worst, &chain.conclusion(report).join(" "), html! {})
}

/// Green is only for a report that found nothing and left nothing unread.
fn tone(report: &Report) -> Tone {
    if report.count(Severity::Error) > 0 || !report.problems.is_empty() {
        return Tone::Bad;
    }
    let is_harmed = report.workloads.iter().flatten().any(|row| row.harm < Harm::Deleted);
    let has_gaps = !report.missed.is_empty() || !report.unchecked.is_empty();
    if is_harmed || has_gaps || !report.entries.is_empty() { Tone::Caution } else { Tone::Good }
}

fn panel(tone: Tone, answer: &str, details: Markup) -> Markup {
    html! {
        section #summary .panel.(tone.class()) aria-label="Summary" {
            p.answer { (printable(answer)) }
            (details)
        }
    }
}

fn unreadable(reasons: Vec<String>) -> Markup {
    html! {
        @if !reasons.is_empty() {
            section #unreadable .panel.bad {
                h2 { "Could not be read" }
                ul { @for reason in reasons { li { (printable(reason)) } } }
            }
        }
    }
}
