//! The path that `why` followed, drawn as one tree for each link of depth 0.

use foregate_engine::why::{Link, State};
use foregate_model::values::text::printable;
use maud::{Markup, html};

use super::widgets::{Tone, badge, object};
use super::{ShownReport, findings};
use crate::chain::Chain;

pub fn section(chain: &Chain, shown: ShownReport) -> Markup {
    html! {
        @if !chain.links.is_empty() {
            section #path {
                h2 { "Path" }
                ol.trees { (trees(&chain.links, chain, shown)) }
            }
        }
        @for change in &chain.background.changes {
            section.changes {
                h2 { "What changed" }
                p { (object(&change.object)) (printable(format!(", from revision {} to {}:", change.from, change.to))) }
                ul { @for field in &change.fields { li { code { (printable(field)) } } } }
                p { "To go back: " code { (printable(&change.undo)) } }
            }
        }
    }
}

pub fn look(state: State) -> (Tone, &'static str) {
    match state {
        State::Ok => (Tone::Good, "ok"),
        State::Unknown => (Tone::Caution, "unknown"),
        State::Broken => (Tone::Bad, "broken"),
    }
}

/// The links come in the order of a walk, so the children of one are the deeper links that follow it.
fn trees(links: &[Link], chain: &Chain, shown: ShownReport) -> Markup {
    let top = links.iter().map(|link| link.depth).min().unwrap_or_default();
    let subtrees = links.chunk_by(|_, next| next.depth > top);
    html! {
        @for (link, children) in subtrees.filter_map(<[Link]>::split_first) {
            li {
                (card(link, chain, shown))
                @if !children.is_empty() { ol { (trees(children, chain, shown)) } }
            }
        }
    }
}

fn card(link: &Link, chain: &Chain, shown: ShownReport) -> Markup {
    let (tone, word) = look(link.state);
    let is_broken = link.state == State::Broken;
    let is_cause = is_broken && chain.cause.as_ref().is_some_and(|cause| cause.object == link.object);
    let finding = shown.report.entries.iter().find(|entry| entry.judged.object == link.object);
    html! {
        div.link.(tone.class()).cause[is_cause] {
            p { (badge(tone, word)) " " (object(&link.object)) }
            p.detail { (printable(&link.detail)) }
            @if let Some(entry) = finding {
                a href={ "#" (findings::anchor(shown, entry)) } { @if is_cause { "root cause" } @else { "finding" } }
            } @else if is_cause {
                strong { "root cause" }
            }
        }
    }
}
