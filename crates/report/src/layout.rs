//! How much text for people says, and how it is fitted to a terminal.

use foregate_model::Finding;
use foregate_model::findings::sentence::Evidence;
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

/// Text is never squeezed into fewer columns, however narrow the terminal is.
const NARROWEST: usize = 30;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Whether the details of the evidence are shown.
    pub is_verbose: bool,
    /// The terminal's columns. Without them no line is wrapped.
    pub width: Option<usize>,
}

impl Layout {
    pub(crate) fn evidence(self, finding: &Finding) -> impl Iterator<Item = &Evidence> {
        finding.evidence.iter().filter(move |line| self.is_verbose || !line.is_detail())
    }

    /// Wraps text whose lines will each stand after a margin.
    pub(crate) fn after(self, margin: usize, text: &str) -> String {
        let Some(width) = self.width else { return text.to_owned() };
        let options = Options::new(width.saturating_sub(margin).max(NARROWEST))
            // A name or a path that is cut cannot be copied.
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .word_separator(WordSeparator::Custom(words));
        textwrap::fill(text, options)
    }

    /// Wraps text, with `first` before its first line and `rest` before the others.
    pub(crate) fn paragraph(self, text: &str, first: &str, rest: &str) -> String {
        let margin = display_width(first).max(display_width(rest));
        format!("{first}{}", self.after(margin, text).replace('\n', &format!("\n{rest}")))
    }
}

/// A command in backticks is one word, so that it can be copied.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut is_code = false;
    let ends_word = move |letter: char| {
        is_code ^= letter == '`';
        letter == ' ' && !is_code
    };
    Box::new(line.split_inclusive(ends_word).map(Word::from))
}

#[cfg(test)]
mod tests {
    use super::Layout;

    #[test]
    fn lines_break_between_words_and_never_within_a_command() {
        let text = "first read the log with `kubectl logs -n shop api` and then restart pod api-7d9c-x2v";
        assert_eq!(
            Layout { width: Some(40), ..Layout::default() }.paragraph(text, "help: ", "      "),
            "help: first read the log with\n      `kubectl logs -n shop api` and\n      then restart pod api-7d9c-x2v"
        );
        assert_eq!(Layout::default().paragraph(text, "", "  "), text);
    }
}
