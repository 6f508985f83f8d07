//! Says what a newcomer can do about a syntax error, which the parser's own words seldom do.

use std::ops::Range;

use crate::yaml;
use crate::yaml::SyntaxError;

pub const STRAY_MARK: &str =
    "the text has a byte order mark (U+FEFF), which is allowed only at the start of a document";
const COMMENT: &str = "JSON has no comments, and YAML's begin with `#`; remove this one";

/// The error with its likely cause, at the place of that cause. It quotes nothing, since any line may hold a secret.
pub fn explained(text: &str, document: &Range<usize>, error: SyntaxError) -> SyntaxError {
    let body = text.get(document.clone()).unwrap_or_default();
    let (before, rest) = body.split_at_checked(error.offset.saturating_sub(document.start)).unwrap_or((body, ""));
    let line = body[before.rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or_default();
    let cause = if let Some(at) = foreign_comment(body, before.len()) {
        return SyntaxError::new(document.start + at, COMMENT);
    } else if body.starts_with("---#") {
        return SyntaxError::new(document.start, "a `---` that begins the first document needs a space before its `#`");
    } else if rest.starts_with('\0') {
        "if the file is UTF-16, save it as UTF-8 or with a byte order mark"
    } else if body.lines().any(|line| line.starts_with("```")) {
        "remove the Markdown fence (```) around the manifest"
    } else if body.lines().any(|line| line.starts_with("<<<<<<< ")) {
        "the file has the markers of a merge conflict"
    } else if rest.starts_with('\t') || line.trim_start_matches(' ').starts_with('\t') && !is_json(body) {
        "indent with spaces, not tabs"
    } else if body.trim_start_matches('\u{feff}').contains('\u{feff}') {
        STRAY_MARK
    } else if body.contains('\u{a0}') {
        "the text has a no-break space (U+00A0), which YAML does not take for a space"
    } else if body.contains('\r') && !body.contains('\n') {
        "the lines end in CR alone, so save the file with LF or CRLF"
    } else if error.message.contains("unknown escape") {
        "write `\\\\` for a backslash, or use single quotes"
    } else if error.message.starts_with("mapping values") {
        "check the line's indentation, and put a value that has `: ` in quotes"
    } else if error.message.contains("while parsing a block") {
        "check the line's indentation, and its quotes"
    } else if error.message.contains("cannot start any token") {
        "put a value that begins with this character in quotes"
    } else {
        return error;
    };
    SyntaxError::new(error.offset, format!("{}; {cause}", error.message))
}

/// Whether a document was meant as JSON, and not as YAML in braces.
pub fn is_json(document: &str) -> bool {
    let mut lines = document.lines().map(str::trim).filter(|line| !is_foreign_comment(line) && *line != "---");
    let mut characters = lines.by_ref().flat_map(str::chars).filter(|c| !c.is_whitespace());
    (characters.next(), characters.next()) == (Some('{'), Some('"'))
}

fn is_foreign_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

/// A `//` or `/*` comment that an error at `failed_at` comes of: in JSON the first, and in YAML one on a line nearby.
fn foreign_comment(document: &str, failed_at: usize) -> Option<usize> {
    let is_json = is_json(document);
    let failed_line = document[..failed_at].matches('\n').count();
    document.lines().enumerate().take(failed_line + 1).find_map(|(number, line)| {
        let comment = match is_json {
            true => outside_strings(line).map(|at| &line[at..]).find(|rest| is_foreign_comment(rest)),
            false => Some(line.trim_start()).filter(|line| number + 1 >= failed_line && line.starts_with("// ")),
        };
        comment.map(|comment| yaml::json::span_in(document, comment).start)
    })
}

fn outside_strings(line: &str) -> impl Iterator<Item = usize> {
    let mut in_string = false;
    let mut is_escaped = false;
    line.char_indices().filter_map(move |(at, c)| {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if !in_string { Some(at) } else { None }
    })
}

/// A comment in JSON that YAML takes for a part of the next key, so that the key is lost without a word.
pub fn swallowed_comment(text: &str, document: &Range<usize>) -> Option<SyntaxError> {
    let body = text.get(document.clone()).filter(|body| is_json(body))?;
    foreign_comment(body, body.len()).map(|at| SyntaxError::new(document.start + at, COMMENT))
}
