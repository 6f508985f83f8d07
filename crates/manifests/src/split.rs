//! Splits a file as kubectl does, so that one broken document spoils no other.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::value::RawValue;

use crate::yaml;
use crate::yaml::SyntaxError;
use crate::yaml::json::span_in;

const SEPARATOR: &str = "---";

#[derive(Default)]
pub struct Stream {
    /// The JSON values that the file begins with.
    pub json: Vec<Range<usize>>,
    /// The YAML documents after them.
    pub yaml: Vec<Range<usize>>,
    /// Why it is not JSON from some point on, if it began like JSON. With no `yaml`, the rest is lost.
    pub(crate) not_json: Option<SyntaxError>,
}

/// A file that begins with `{` is JSON as far as it goes. It may go on as YAML, but not after a second value.
pub fn stream(text: &str) -> Stream {
    let mut stream = Stream::default();
    if !text.trim_start().starts_with('{') {
        return Stream { yaml: documents(text, 0), ..stream };
    }
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        match value {
            Ok(value) => stream.json.push(span_in(text, value.get())),
            Err(error) => {
                let rest = text.get(stream.json.last().map_or(0, |last| last.end)..).unwrap_or_default();
                let rest = rest.trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
                if stream.json.len() < 2 {
                    stream.yaml = documents(text, span_in(text, rest.strip_prefix('\n').unwrap_or(rest)).start);
                }
                stream.not_json = Some(json_error(text, &error));
                break;
            }
        }
    }
    stream
}

fn json_error(text: &str, error: &serde_json::Error) -> SyntaxError {
    let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    SyntaxError::new(text.floor_char_boundary(line + error.column().saturating_sub(1)), format!("not JSON: {message}"))
}

/// The lines that begin with `---`, each with what follows that on it.
fn dashed_lines(text: &str, from: usize) -> impl Iterator<Item = (Range<usize>, &str)> {
    let later = text[from..].match_indices("\n---").map(move |(at, _)| from + at + 1);
    [from].into_iter().chain(later).filter_map(|start| {
        let line = text[start..].split_inclusive('\n').next()?;
        Some((start..start + line.len(), line.strip_prefix(SEPARATOR)?))
    })
}

fn is_comment_or_blank(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// The YAML documents from an offset on. What kubectl would refuse is split as YAML has it.
pub fn documents(text: &str, from: usize) -> Vec<Range<usize>> {
    let mut start = from;
    let mut documents = Vec::new();
    for (line, rest) in dashed_lines(text, from) {
        let before = &text[start..line.start];
        let is_preamble =
            before.lines().all(|line| line.starts_with('%') || is_comment_or_blank(line)) && has_directive(before);
        // kubectl leaves a separator with nothing before it to the parser.
        if !before.is_empty() && !is_preamble && (is_comment_or_blank(rest) || rest.starts_with(char::is_whitespace)) {
            documents.push(start..line.start);
            start = if is_comment_or_blank(rest) { line.end } else { line.start };
        }
    }
    documents.extend(Some(start..text.len()).filter(|last| !last.is_empty()));
    documents
}

fn has_directive(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("%YAML") || line.starts_with("%TAG"))
}

/// The first line of a document at which kubectl's own splitting would fail.
pub(crate) fn refused_separator(text: &str, document: &Range<usize>) -> Option<SyntaxError> {
    dashed_lines(text.get(..document.end)?, document.start).find_map(|(line, rest)| match is_comment_or_blank(rest) {
        false if rest.trim_end().contains('\r') => {
            Some(SyntaxError::new(line.start, "the lines end in CR alone, so save the file with LF or CRLF"))
        }
        false => Some(SyntaxError::new(line.start, "kubectl allows only a comment after `---` at the start of a line")),
        true if line.start == document.start => None,
        true => Some(SyntaxError::new(document.start, "kubectl refuses a `%YAML` or `%TAG` directive; remove it")),
    })
}

/// Where something of substance stands between the end of a document and the next separator.
pub(crate) fn ignored_rest(text: &str, rest: Range<usize>) -> Option<usize> {
    let mut lines = text.get(rest)?.split(yaml::is_line_break).map(str::trim);
    let line =
        lines.find(|line| !is_comment_or_blank(line.trim_start_matches(['.', '-'])) && !line.starts_with('%'))?;
    Some(span_in(text, line).start)
}

/// The items of a `List` as `kubectl get -o yaml` lays it out. They are parsed one at a time, since the tree of a whole
/// cluster would take many times the file's size.
pub(crate) fn list_items(text: &str, document: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let body = text.get(document.clone())?.trim_start_matches(['-', '\r', '\n']);
    let items = body.strip_prefix("apiVersion: v1\nitems:\n").filter(|items| items.starts_with("- "))?;
    let length = items.rfind("\nkind: List\n")? + 1;
    let (items, start) = (&items[..length], document.end - items.len());
    let begins_item = |line: &str| {
        let key = line.strip_prefix("- ").and_then(|entry| entry.split_once(':'));
        key.is_some_and(|(key, _)| key.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    let anchors: HashSet<&str> = names_after('&', items).collect();
    // An alias could refer to another item.
    let is_plain = (anchors.is_empty() || !names_after('*', items).any(|alias| anchors.contains(alias)))
        && items.lines().all(|line| line.is_empty() || line.starts_with([' ', '#']) || begins_item(line));
    let starts: Vec<usize> =
        [0].into_iter().chain(items.match_indices("\n- ").map(|(at, _)| at + 1)).chain([length]).collect();
    if !is_plain {
        return None;
    }
    Some(starts.windows(2).map(|pair| start + pair[0]..start + pair[1]).collect())
}

/// What could be the names of anchors, or of aliases.
fn names_after(sign: char, text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices(sign).filter(|(at, _)| text[..*at].ends_with([' ', '\t', '[', '{', ',', ':']));
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
    starts.filter_map(move |(at, _)| text[at + 1..].split(ends_name).next().filter(|name| !name.is_empty()))
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::*;

    fn texts(text: &str, ranges: Vec<Range<usize>>) -> Vec<&str> {
        ranges.into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn kubectls_lists_are_split_unless_items_share_an_anchor() {
        let text = "apiVersion: v1\nitems:\n- a:\n  - 1\n- b: 2\nkind: List\nmetadata: {}\n";
        assert_eq!(texts(text, list_items(text, &(0..text.len())).unwrap()), ["- a:\n  - 1\n", "- b: 2\n"]);
        let shared = text.edit("- 1", "- [&a 1]").edit("2", "*a");
        assert_eq!(list_items(&shared, &(0..shared.len())), None);
    }

    #[test]
    fn documents_split_only_at_separators() {
        let text = "---\na: 1\n---# two\nb: |\n  ---\n----x: 1\n---\n";
        assert_eq!(texts(text, documents(text, 0)), ["---\na: 1\n", "b: |\n  ---\n----x: 1\n"]);
    }

    #[test]
    fn one_json_value_may_go_on_as_yaml_and_two_may_not() {
        let text = "{} \nb: 1\n";
        let Stream { json, yaml, .. } = stream(text);
        assert_eq!((texts(text, json), texts(text, yaml)), (vec!["{}"], vec!["b: 1\n"]));
        let Stream { json, yaml, not_json } = stream("{}{}\nb: 1\n");
        assert_eq!((json.len(), yaml.len(), not_json.unwrap().offset), (2, 0, 5));
    }
}
