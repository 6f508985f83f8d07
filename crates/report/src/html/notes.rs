//! All that is not a finding: what was skipped or suppressed, and the state of the webhooks.

use foregate_model::values::text::printable;
use maud::{Markup, html};

use super::ShownReport;
use crate::summary;

pub fn section(reports: &[ShownReport]) -> Markup {
    let mut lists = Vec::new();
    for ShownReport { cluster, report } in reports {
        let lines = [summary::unchecked(report), summary::remarks(report)].concat();
        if !lines.is_empty() {
            lists.push((cluster, lines));
        }
    }
    html! {
        @if !lists.is_empty() {
            section #notes {
                h2 { "Notes" }
                @for (cluster, lines) in lists {
                    @if let Some(cluster) = cluster { h3 { (printable(cluster)) } }
                    ul { @for line in lines { li { (line) } } }
                }
            }
        }
    }
}
