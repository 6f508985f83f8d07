//! The table of a fleet's clusters.

use foregate_engine::Severity;
use foregate_model::values::text::printable;
use maud::{Markup, html};

use super::widgets::{Tone, badge, number_cell, table};
use super::{ShownReport, findings};
use crate::fleet::{AuditedCluster, Fleet};
use crate::{Report, summary};

pub fn section(fleet: &Fleet) -> Markup {
    let headings = html! {
        th scope="col" { "Cluster" }
        th.number scope="col" { "Errors" }
        th.number scope="col" { "Warnings" }
        th scope="col" { "Summary" }
    };
    let rows = html! {
        @for AuditedCluster { name, report } in &fleet.clusters {
            @if let Ok(report) = report {
                (row(name, report))
            } @else {
                tr {
                    th scope="row" { (printable(name)) }
                    td.number.zero { "–" }
                    td.number.zero { "–" }
                    td.wide { (badge(Tone::Bad, "could not be read")) }
                }
            }
        }
    };
    html! { section #clusters { h2 { "Clusters" } (table("Clusters", headings, rows)) } }
}

fn row(name: &str, report: &Report) -> Markup {
    let shown = ShownReport { cluster: Some(name), report };
    html! {
        tr {
            th scope="row" { (findings::filter_link(shown, None, report.entries.first())) }
            (number_cell("errors", report.count(Severity::Error), Tone::Bad))
            (number_cell("warnings", report.count(Severity::Warning), Tone::Caution))
            td.wide {
                p { (summary::totals(report)) }
                p.detail { (printable(&report.subject)) }
            }
        }
    }
}
