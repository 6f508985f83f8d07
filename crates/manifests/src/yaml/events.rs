//! libyaml's events, with byte offsets in the whole text.
//!
//! kubectl's port of libyaml takes a few characters for plain text where ours stops or panics. The parser is given
//! stand-ins for those, and they are put back in the scalars that come out.

use std::borrow::Cow;
use std::io::{BufReader, Cursor};
use std::ops::Range;

use libyaml_safer::{Encoding, EventData, Mark, Parser, ScalarStyle};

use super::SyntaxError;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// A stand-in is this code point, which is for private use, plus the last byte of its character's.
const STAND_INS: u32 = 0x10_fe00;
/// The parser widens all that it is given at once to four bytes a character.
const PORTION: usize = 4096;
/// Our port ends a tag at these, and kubectl's does not.
const TAG_STOPS: [char; 3] = [',', '[', ']'];

pub struct Events<'a> {
    text: &'a str,
    range: Range<usize>,
    parser: Parser<BufReader<Cursor<String>>>,
    /// Where the parser's text and the real one go on after each replaced character.
    shifts: Vec<(usize, usize)>,
    /// After an error, the offset in the document of a tag that kubectl would read on over a comma or a bracket.
    pub long_tag: Option<usize>,
}

impl<'a> Events<'a> {
    /// The characters at `as_text` lose their meaning in YAML, and so do the commas and brackets in the `long_tags`.
    /// Both are offsets in the document.
    pub fn new(text: &'a str, range: Range<usize>, mut as_text: Vec<usize>, long_tags: &[usize]) -> Self {
        let mut document = Cow::from(text.get(range.clone()).unwrap_or_default());
        for &start in long_tags {
            let tag = tag_at(&document, start);
            let span = start..start + tag.len();
            let name = tag.replace(TAG_STOPS, ".");
            document.to_mut().replace_range(span, &name);
        }
        let document = document.as_ref();
        as_text.extend(differences(document));
        as_text.sort_unstable();
        as_text.dedup();
        let mut copied = document.len() - document.trim_start_matches(BYTE_ORDER_MARK).len();
        let mut given = String::with_capacity(document.len() + 1);
        let mut shifts = vec![(0, range.start + copied)];
        for at in as_text {
            let Some((before, c)) =
                document.get(copied..at).zip(document.get(at..).and_then(|rest| rest.chars().next()))
            else {
                continue;
            };
            given.push_str(before);
            given.extend(stand_in(c).filter(|_| c != '\r'));
            copied = at + c.len_utf8();
            shifts.push((given.len(), range.start + copied));
        }
        given.push_str(document.get(copied..).unwrap_or_default());
        // kubectl ends the last line too. The parser panics on a block scalar or an escape that the end cuts short.
        if !given.ends_with('\n') {
            given.push('\n');
        }
        let mut parser = Parser::new();
        parser.set_encoding(Encoding::Utf8);
        parser.set_input(BufReader::with_capacity(PORTION, Cursor::new(given)));
        Self { text, range, parser, shifts, long_tag: None }
    }

    pub fn next(&mut self) -> Result<(EventData, Range<usize>), SyntaxError> {
        let mut event = self.parser.parse().map_err(|failure| self.explain(&failure))?;
        let span = self.offset(event.start_mark)..self.offset(event.end_mark);
        if let EventData::Scalar { value, style, .. } = &mut event.data
            && self.shifts_before(event.start_mark) != self.shifts_before(event.end_mark)
        {
            if *style == ScalarStyle::Plain && value.chars().next() == stand_in('!') {
                self.note_tag(span.start);
                return Err(SyntaxError::new(span.start, "a tag needs a space between it and a comma"));
            }
            let is_escape = |c: char| *style == ScalarStyle::DoubleQuoted && Some(c) == stand_in('\\');
            *value = value.chars().filter(|c| !is_escape(*c)).map(original).collect();
        }
        Ok((event.data, span))
    }

    /// Notes the first tag from an offset on, if it is a long one.
    fn note_tag(&mut self, from: usize) {
        let start = self.text.get(from..self.range.end).and_then(|rest| Some(from + rest.find('!')?));
        let is_long = |start: &usize| tag_at(&self.text[..self.range.end], *start).contains(TAG_STOPS);
        self.long_tag = start.filter(is_long).map(|start| start - self.range.start);
    }

    fn shifts_before(&self, mark: Mark) -> usize {
        self.shifts.partition_point(|(given, _)| *given as u64 <= mark.index)
    }

    fn offset(&self, mark: Mark) -> usize {
        let (given, real) = self.shifts.get(self.shifts_before(mark).saturating_sub(1)).copied().unwrap_or_default();
        (real + mark.index as usize - given).min(self.range.end)
    }

    fn explain(&mut self, failure: &libyaml_safer::Error) -> SyntaxError {
        let Some(mark) = failure.problem_mark() else {
            let document = self.text.get(self.range.clone()).unwrap_or_default();
            let (at, c) = document.char_indices().find(|(_, c)| is_forbidden(*c)).unwrap_or_default();
            let message = format!("YAML does not allow the character U+{:04X}", u32::from(c));
            return SyntaxError::new(self.range.start + at, message);
        };
        let mut at = self.offset(mark);
        let problem = failure.problem();
        if let Some(start) = failure.context_mark()
            && failure.context() == Some("while scanning a tag")
        {
            self.note_tag(self.offset(start));
        }
        // What was never closed is noticed only further on, and it is its beginning that helps.
        if at == self.range.end || problem == "could not find expected ':'" {
            at = failure.context_mark().map_or(at, |mark| self.offset(mark));
        }
        SyntaxError::new(at, format!("{problem} {}", failure.context().unwrap_or_default()).trim_end())
    }
}

fn is_in_tag(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_;/?:@&=+$.%!~*'()".contains(byte)
}

/// A tag as far as kubectl reads it.
fn tag_at(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    &rest[..rest.bytes().take_while(|byte| is_in_tag(byte) || TAG_STOPS.contains(&char::from(*byte))).count()]
}

fn is_forbidden(c: char) -> bool {
    c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}') || matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn stand_in(c: char) -> Option<char> {
    char::from_u32(STAND_INS + (u32::from(c) & 0xff))
}

fn original(c: char) -> char {
    match u32::from(c).checked_sub(STAND_INS) {
        Some(0xff) => BYTE_ORDER_MARK,
        Some(ascii @ ..0x80) => char::from(ascii as u8),
        _ => c,
    }
}

/// The offsets of the characters that the two ports would read differently.
fn differences(document: &str) -> Vec<usize> {
    let bytes = document.as_bytes();
    let mut found = Vec::new();
    let mut escaped = usize::MAX;
    for at in 0..bytes.len() {
        match bytes[at] {
            // `\'` is an escape to kubectl.
            b'\\' if at != escaped => {
                escaped = at + 1;
                if bytes.get(escaped) == Some(&b'\'') {
                    found.push(at);
                }
            }
            // A value in brackets may end in a colon.
            b':' if matches!(bytes.get(at + 1), Some(b',' | b']' | b'}')) => {
                let last = bytes[..at].iter().rfind(|byte| !b" \t".contains(byte));
                found.extend(last.filter(|last| !b"\r\n\"'[]{},?".contains(last)).map(|_| at));
            }
            b',' => found.extend(tag_before(&bytes[..at])),
            // kubectl drops one CR from each line before it parses.
            b'\r' if bytes[at..].starts_with(b"\r\r\n") => found.push(at + 1),
            // A mark is text anywhere but at the start.
            0xef if bytes[at..].starts_with("\u{feff}".as_bytes()) => found.push(at),
            _ => {}
        }
    }
    found
}

/// The `!`s of what could be a tag at the end of `before`. The parser panics on a tag that a comma follows.
fn tag_before(before: &[u8]) -> impl Iterator<Item = usize> {
    let span = match before.strip_suffix(b">") {
        Some(inside) => {
            let name = inside.iter().rev().take_while(|byte| is_in_tag(byte) || b",[]".contains(byte)).count();
            let opening = &inside[..inside.len() - name];
            if opening.ends_with(b"!<") { opening.len() - 2..opening.len() } else { 0..0 }
        }
        None => before.len() - before.iter().rev().take_while(|byte| is_in_tag(byte)).count()..before.len(),
    };
    span.filter(move |at| before[*at] == b'!')
}
