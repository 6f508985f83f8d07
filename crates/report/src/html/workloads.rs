//! The workloads that a change touches, with their ready pods before and after it.

use foregate_engine::whatif::{Harm, Row};
use foregate_model::values::text::printable;
use maud::{Markup, html};

use super::widgets::{Tone, badge, object, table};

pub fn section(rows: &[Row]) -> Markup {
    let headings = html! {
        @for title in ["Workload", "Ready before", "Ready after", "Effect", "Why"] { th scope="col" { (title) } }
    };
    html! {
        section #workloads {
            h2 { "Workloads" }
            @if rows.is_empty() {
                p.empty { "No workload is touched." }
            } @else {
                (table("Workloads before and after", headings, html! { @for each in rows { (row(each)) } }))
            }
        }
    }
}

fn row(Row { object: workload, ready_before, ready_after, harm, why, .. }: &Row) -> Markup {
    let tone = match harm {
        Harm::Down | Harm::MayGoDown | Harm::Degraded => Tone::Bad,
        Harm::KeepsMost | Harm::Gap | Harm::AtRisk => Tone::Caution,
        Harm::Deleted => Tone::Plain,
        Harm::Moves => Tone::Good,
    };
    let whole = ready_after.most.max(*ready_before);
    html! {
        tr {
            th scope="row" { (object(workload)) }
            td.pods data-label="before" { (bar(*ready_before, *ready_before, whole)) (ready_before) }
            td.pods data-label="after" { (bar(ready_after.least, ready_after.most, whole)) (ready_after) }
            td { (badge(tone, &harm.name().replace('-', " "))) }
            td.why { (printable(why)) }
        }
    }
}

/// Of `whole` pods, `least` are surely ready and `most` may be. It is SVG, since `style` attributes are blocked.
fn bar(least: usize, most: usize, whole: usize) -> Markup {
    html! {
        svg.bar viewBox={ "0 0 " (whole.max(1)) " 1" } preserveAspectRatio="none" aria-hidden="true" {
            rect.lost width=(whole) height="1" {}
            rect.unsure width=(most) height="1" {}
            rect.ready width=(least) height="1" {}
        }
    }
}
