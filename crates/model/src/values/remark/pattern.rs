//! Finds the phrases of the table in a message.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::LazyLock;

use super::phrases::{BEFORE_FOREIGN_TEXT, Cause, READ_BY_RULES, TOOLS, explanations};

/// No name, key or image is longer.
const LONGEST_HOLE: usize = 320;
const PHRASE_LIMIT: usize = 24;

pub struct Phrase {
    pub range: Range<usize>,
    pub cause: Option<Cause>,
}

struct Pattern {
    text: &'static str,
    cause: Option<Cause>,
    is_before_foreign_text: bool,
}

/// By their first character, since every message of every object is searched.
static PATTERNS: LazyLock<BTreeMap<char, Vec<Pattern>>> = LazyLock::new(|| {
    let read = READ_BY_RULES.iter().flat_map(|(cause, texts)| texts.iter().map(|text| (*text, Some(*cause))));
    let explaining = explanations().map(|text| (text, None));
    let mut patterns: BTreeMap<char, Vec<Pattern>> = BTreeMap::new();
    for (text, cause) in read.chain(explaining) {
        let is_before_foreign_text = BEFORE_FOREIGN_TEXT.iter().any(|words| text.contains(words));
        patterns.entry(index_key(text)).or_default().push(Pattern { text, cause, is_before_foreign_text });
    }
    patterns
});

/// The only hole that may begin a pattern is `<number>`.
fn index_key(text: &str) -> char {
    match text.chars().next() {
        Some('0'..='9' | '<') | None => '0',
        Some(first) => first,
    }
}

/// From left to right, the longest phrase at each place. One that is repeated is given once.
pub fn phrases_in(line: &str) -> Vec<Phrase> {
    let mut found: Vec<Phrase> = Vec::new();
    let mut is_foreign = false;
    let mut end = 0;
    for (start, _) in line.char_indices() {
        if start < end || !is_boundary(line, start) {
            continue;
        }
        let Some((pattern, length)) = longest_at(line, start, is_foreign) else { continue };
        end = start + length;
        is_foreign |= pattern.is_before_foreign_text;
        let is_repeated = found.iter().any(|earlier| line[earlier.range.clone()] == line[start..end]);
        if !is_repeated {
            found.push(Phrase { range: start..end, cause: pattern.cause });
        }
        if found.len() == PHRASE_LIMIT {
            break;
        }
    }
    found
}

fn longest_at(line: &str, start: usize, is_foreign: bool) -> Option<(&'static Pattern, usize)> {
    let rest = &line[start..];
    let candidates = PATTERNS.get(&index_key(rest))?.iter();
    let matches = candidates.filter_map(|pattern| Some((pattern, match_length(pattern.text, rest, is_foreign)?)));
    let whole_words = matches.filter(|(_, length)| is_boundary(line, start + length));
    whole_words.max_by_key(|(pattern, length)| (*length, pattern.cause.is_some()))
}

/// Between two words, or between the parts of one such as `AccessDeniedException`.
fn is_boundary(line: &str, at: usize) -> bool {
    let Some(before) = line[..at].chars().next_back() else { return true };
    let Some(after) = line[at..].chars().next() else { return true };
    !before.is_alphanumeric() || !after.is_alphanumeric() || before.is_lowercase() && after.is_uppercase()
}

/// How much of the start of `text` the pattern covers.
fn match_length(mut pattern: &str, text: &str, is_foreign: bool) -> Option<usize> {
    let mut rest = text;
    while let Some((literal, after)) = pattern.split_once('<') {
        rest = rest.strip_prefix(literal)?;
        let (hole, after) = after.split_once('>')?;
        rest = &rest[hole_length(hole, rest, is_foreign)?..];
        pattern = after;
    }
    Some(text.len() - rest.strip_prefix(pattern)?.len())
}

/// In foreign text, what looks like a name may be a secret. Only holes that cannot hold one are filled there.
fn hole_length(hole: &str, text: &str, is_foreign: bool) -> Option<usize> {
    let word = |signs: &str| {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || signs.contains(char::from(*byte));
        let length = text.bytes().take(LONGEST_HOLE).take_while(is_part).count();
        text[..length].trim_end_matches(['.', ',', ':'])
    };
    let (value, is_valid) = match hole {
        "number" => (word("."), is_quantity(word("."))),
        "address" => (word(".:[]"), word(".:[]").parse::<SocketAddr>().is_ok()),
        "tool" => (word("/_"), is_tool(word("/_"))),
        "action" => (word("-:"), is_iam_action(word("-:"))),
        "name" => (word("-._/"), !is_foreign),
        "image" => (word("-._/:@"), !is_foreign),
        "field" => (word("-._/[]"), !is_foreign),
        "amounts" => (word("-._/=,"), !is_foreign),
        _ => return None,
    };
    if is_valid && !value.is_empty() { Some(value.len()) } else { None }
}

/// Such as `3`, `0.5`, `100Mi` or `10s`.
fn is_quantity(word: &str) -> bool {
    let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_unit = ["", "m", "s", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"].contains(&unit);
    is_unit && word.starts_with(|c: char| c.is_ascii_digit())
}

/// Such as `ec2:CreateTags`.
fn is_iam_action(word: &str) -> bool {
    let Some((_, action)) = word.split_once(':') else { return false };
    action.starts_with(|c: char| c.is_ascii_uppercase()) && action.chars().all(|c| c.is_ascii_alphabetic())
}

fn is_tool(word: &str) -> bool {
    let folders = ["/bin/", "/usr/bin/", "/usr/local/bin/"];
    TOOLS.contains(&folders.iter().find_map(|folder| word.strip_prefix(folder)).unwrap_or(word))
}
