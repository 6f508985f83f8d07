//! A rule's documentation, which is Markdown, as text for a terminal.

use annotate_snippets::renderer::Style;
use foregate_engine::rules::Rule;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::table::aligned;
use crate::{Layout, rule_list};

const BOLD: Style = Style::new().bold();

pub fn page(rule: &Rule, layout: Layout) -> String {
    let title = layout.paragraph(&format!("{BOLD}{}{BOLD:#}: {}.", rule.id, rule.summary), "", "");
    let body = blocks(rule.documentation, layout).join("\n\n");
    format!("{title}\nAt admission: {}\n\n{body}\n", rule_list::abilities(rule))
}

/// The paragraphs, lists, tables and code blocks.
fn blocks(markdown: &str, layout: Layout) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut text = String::new();
    let mut items = Vec::new();
    let mut cells = Vec::new();
    let mut rows = Vec::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            // A word such as <name> looks like HTML to the parser.
            Event::Text(words) | Event::InlineHtml(words) | Event::Html(words) => text += &words,
            // The backticks stay, since colour may be off.
            Event::Code(code) => text += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::Start(Tag::Strong) => text += &BOLD.render().to_string(),
            Event::End(TagEnd::Strong) => text += &BOLD.render_reset().to_string(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => {
                blocks.push(layout.paragraph(&std::mem::take(&mut text), "", ""));
            }
            Event::End(TagEnd::CodeBlock) => {
                blocks.push(textwrap::indent(std::mem::take(&mut text).trim_end(), "    "))
            }
            Event::End(TagEnd::Item) => items.push(layout.paragraph(&std::mem::take(&mut text), "  - ", "    ")),
            Event::End(TagEnd::List(_)) => blocks.push(std::mem::take(&mut items).join("\n")),
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut text)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut cells)),
            Event::End(TagEnd::Table) => blocks.push(aligned(std::mem::take(&mut rows), layout).join("\n")),
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use foregate_engine::rules;

    use super::*;

    #[test]
    fn markdown_becomes_plain_text() {
        let markdown = "See [the page](a.md) and `x`:\n\n- one\n- two\n\n| Kind | Field |\n|---|---|\n| Job | `a` |";
        assert_eq!(
            blocks(markdown, Layout::default()),
            ["See the page and `x`:", "  - one\n  - two", "Kind  Field\nJob   `a`"]
        );
    }

    #[test]
    fn no_page_keeps_markup_or_loses_its_end() {
        for rule in rules::all() {
            let page = page(rule, Layout::default());
            assert!(!page.contains("](") && !page.contains("|---") && !page.contains("```"), "{page}");
            let last_word = rule.documentation.rsplit(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
            assert!(page.contains(last_word.unwrap()), "{page}");
        }
    }
}
