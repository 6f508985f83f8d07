//! A unified diff that shows no secret.

use std::ops::Range;

use foregate_model::values::text::printable;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::private;

const CONTEXT: usize = 3;

/// A file as it was read, and the bytes that a patch must match.
pub struct Version<'a> {
    pub text: &'a str,
    pub bytes: &'a [u8],
}

/// The context is cut back until it has no comment and nothing private. `None` if a changed line is private itself.
pub fn unified(name: &str, old: &Version, new: &Version) -> Option<Vec<u8>> {
    let [old_lines, new_lines] =
        [old, new].map(|version| version.bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let [old_private, new_private] = [old, new].map(|version| private_lines(version.text));
    let any_of = |private: &[bool], lines: Range<usize>| private.get(lines).is_none_or(|lines| lines.contains(&true));
    let is_fit = |change: &DiffOp| {
        let has_comment = || old_lines[change.old_range()].iter().any(|line| line.contains(&b'#'));
        !(any_of(&old_private, change.old_range())
            || any_of(&new_private, change.new_range())
            || change.tag() == DiffTag::Equal && has_comment())
    };
    let changes = similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines);
    let mut groupings = (0..=CONTEXT).rev().map(|context| similar::group_diff_ops(changes.clone(), context));
    let hunks = groupings.find(|hunks| hunks.iter().flatten().all(is_fit))?;

    let mut diff =
        if hunks.is_empty() { Vec::new() } else { format!("--- {0}\n+++ {0}\n", heading(name)).into_bytes() };
    let mut shift = 0_isize;
    for hunk in hunks {
        let length = |side: fn(&DiffOp) -> Range<usize>| hunk.iter().map(|change| side(change).len()).sum::<usize>();
        let start = hunk.first()?.old_range().start;
        let before = length(DiffOp::old_range);
        let after = length(DiffOp::new_range);
        diff.extend(
            format!("@@ -{} +{} @@\n", lines(start, before), lines(start.checked_add_signed(shift)?, after)).bytes(),
        );
        shift += after as isize - before as isize;
        for change in hunk.iter().flat_map(|change| change.iter_changes(&old_lines, &new_lines)) {
            diff.extend(change.tag().to_string().bytes());
            diff.extend(change.value());
            if !change.value().ends_with(b"\n") {
                diff.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Some(diff)
}

/// An empty stretch is named by the line before it.
fn lines(start: usize, length: usize) -> String {
    format!("{},{length}", start + usize::from(length > 0))
}

/// `patch` takes a space for the end of a name unless a tab follows it.
fn heading(name: &str) -> String {
    if printable(name) == name {
        return format!("{name}{}", if name.contains(' ') { "\t" } else { "" });
    }
    format!("\"{}\"", name.bytes().map(|byte| format!("\\{byte:03o}")).collect::<String>())
}

/// For each line, whether a secret could be on it.
fn private_lines(text: &str) -> Vec<bool> {
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |offset: usize| ends.partition_point(|end| *end < offset);
    let mut private = vec![false; ends.len() + 1];
    for span in private::spans(text) {
        private[line_of(span.start)..=line_of(span.end - 1)].fill(true);
    }
    private
}
