//! Small pieces that several sections use.

use foregate_model::ObjectRef;
use foregate_model::values::text::printable;
use maud::{Markup, html};

/// A colour of the style sheet, worst first. It always goes with a word, for those who cannot see colours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Caution,
    Good,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Caution => "caution",
            Self::Good => "good",
            Self::Plain => "plain",
        }
    }
}

pub fn badge(tone: Tone, word: &str) -> Markup {
    html! { span.badge.(tone.class()) { (word) } }
}

/// A table's cell. Only a number above zero has the tone. A narrow screen shows the label in place of the heading.
pub fn number_cell(label: &str, number: usize, tone: Tone) -> Markup {
    html! { td.number.(if number == 0 { "zero" } else { tone.class() }) data-label=(label) { (number) } }
}

/// A table that scrolls where it does not fit. It takes the focus, so that the arrow keys scroll it.
pub fn table(label: &str, headings: Markup, rows: Markup) -> Markup {
    html! {
        div.scroll role="region" aria-label=(label) tabindex="0" {
            table { thead { tr { (headings) } } tbody { (rows) } }
        }
    }
}

/// The cure, set apart.
pub fn help(fix: &str) -> Markup {
    html! { p.help { b { "help:" } " " span { (printable(fix)) } } }
}

pub fn object(object: &ObjectRef) -> Markup {
    html! {
        span.kind { (printable(object.kind_name())) } " "
        b {
            @if !object.namespace.is_empty() { (printable(&object.namespace)) "/" }
            (printable(&object.name))
        }
    }
}

/// No namespace can have this name, so it also serves as a value of the filter.
pub fn namespace_label(namespace: &str) -> String {
    if namespace.is_empty() { "(no namespace)".to_owned() } else { printable(namespace) }
}
