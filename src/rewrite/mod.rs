//! Writes repairs into the user's files, leaving every other byte as it is.

pub mod diff;
pub mod encode;
pub mod render;
pub mod save;
mod splice;

use std::ops::Range;

use crate::engine::edits;
use crate::model::FieldPath;
use crate::model::repair::Repair;
use crate::sources::manifests::yaml;

/// Applies a repair to the object at `within` in one document of `text`, and moves the document's end accordingly.
/// The result is read back and must be exactly what the repair means; if not, nothing changes.
pub fn apply(
    text: &mut String,
    document: &mut Range<usize>,
    within: &FieldPath,
    repair: &Repair,
) -> Result<(), &'static str> {
    const UNSAFE: &str =
        "the place is shared through an anchor or merge key, or is written in a way that cannot be edited safely";
    let (mut edited, mut range) = (text.clone(), document.clone());
    let read = |text: &str, range: &Range<usize>| yaml::tree(text, range.clone()).ok_or(UNSAFE);
    for edit in &repair.edits {
        let edit = edit.at(within.join(edit.field().steps()));
        let root = read(&edited, &range)?;
        let mut expected = root.to_json();
        edits::apply(&edit, &mut expected).ok_or("the field is not in this file as the repair expects it")?;
        if expected == root.to_json() {
            continue;
        }
        let (replaced, replacement) =
            splice::plan(&edited, &root, &edit).filter(|(at, _)| edited.get(at.clone()).is_some()).ok_or(UNSAFE)?;
        range.end = (range.end + replacement.len()).saturating_sub(replaced.len());
        edited.replace_range(replaced, &replacement);
        if read(&edited, &range)?.to_json() != expected {
            return Err(UNSAFE);
        }
    }
    (*text, *document) = (edited, range);
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::repair::Edit;

    fn edited(text: &str, edit: Edit) -> Result<String, &'static str> {
        let (mut text, mut range) = (text.to_owned(), 0..text.len());
        apply(
            &mut text,
            &mut range,
            &FieldPath::default(),
            &Repair { patch: None, summary: String::new(), edits: vec![edit] },
        )
        .map(|()| text)
    }

    fn set(text: &str, field: &str, value: impl Into<Value>) -> String {
        edited(text, Edit::Set(FieldPath::of(field), value.into())).unwrap()
    }

    fn append(text: &str) -> String {
        edited(text, Edit::Append(FieldPath::of("a.list"), json!({"effect": "E", "key": "on"}))).unwrap()
    }

    #[test]
    fn a_value_keeps_its_quotes_and_comment() {
        assert_eq!(set("a: '512m'  # why\n", "a", "512Mi"), "a: '512Mi'  # why\n");
        assert_eq!(set("a: \"x\"\nb: x\n", "a", "z"), "a: \"z\"\nb: x\n");
        assert_eq!(set("a: x\n", "a", "true"), "a: \"true\"\n");
        assert_eq!(set("a: 'http'\n", "a", 80), "a: 80\n");
    }

    #[test]
    fn a_new_key_follows_its_siblings_in_their_style() {
        assert_eq!(
            set("a:\r\n    b: 1 # one\r\n# next\r\nz: 2", "a.c.d", "x"),
            "a:\r\n    b: 1 # one\r\n    c:\r\n        d: x\r\n# next\r\nz: 2"
        );
        assert_eq!(set("a:\n  b: |\n    text\n\nz: 2\n", "a.c", 1), "a:\n  b: |\n    text\n  c: 1\n\nz: 2\n");
        assert_eq!(set("a:\n  b:\nz: é", "a.c", 1), "a:\n  b:\n  c: 1\nz: é");
        assert_eq!(set("a: {b: 1}\n", "a.c.d", "x"), "a: {b: 1, c: {d: x}}\n");
        assert_eq!(
            set("{\n\t\"a\": {\n\t\t\"b\": 1\n\t}\n}", "a.c", "x"),
            "{\n\t\"a\": {\n\t\t\"b\": 1,\n\t\t\"c\": \"x\"\n\t}\n}"
        );
    }

    #[test]
    fn tags_anchors_marks_and_odd_line_ends_stay() {
        assert_eq!(set("a: &a !!str 512m\n", "a", "512Mi"), "a: &a !!str 512Mi\n");
        assert_eq!(set("\u{feff}a: 1\n", "b", 2), "\u{feff}a: 1\nb: 2\n");
        assert_eq!(set("a: {b: ${B}}\n", "a.c", 2), "a: {b: ${B}, c: 2}\n");
        for end in ["\r", "\r\r\n", "\u{85}", "\u{2028}"] {
            let text = "a:\n  b: 1 # one\nz: 2\n";
            assert_eq!(set(&text.replace('\n', end), "a.c", 3), text.replace("z", "  c: 3\nz").replace('\n', end));
        }
    }

    #[test]
    fn empty_parents_are_filled() {
        assert_eq!(set("a:  # none yet\nz: 1\n", "a.b", "x"), "a:  # none yet\n  b: x\nz: 1\n");
        assert_eq!(set("a: null\n", "a.b", "x"), "a:\n  b: x\n");
        assert_eq!(set("a: {}\n", "a.b", "x"), "a: {b: x}\n");
        assert_eq!(set("a:\nz: 1\n", "a", 2), "a: 2\nz: 1\n");
    }

    #[test]
    fn items_are_appended_in_the_lists_style() {
        assert_eq!(
            append("a:\n  list:\n  - key: k\n  z: 1\n"),
            "a:\n  list:\n  - key: k\n  - key: \"on\"\n    effect: E\n  z: 1\n"
        );
        assert_eq!(
            append("a:\n  other:\n    - 1\n"),
            "a:\n  other:\n    - 1\n  list:\n    - key: \"on\"\n      effect: E\n"
        );
        assert_eq!(append("a:\n  list: []\n"), "a:\n  list: [{key: \"on\", effect: E}]\n");
    }

    #[test]
    fn what_an_alias_shares_is_left() {
        for field in ["a.x", "b.x", "c.inner.x"] {
            assert!(
                edited("a: &a {x: 1, inner: {y: 1}}\nb: *a\nc:\n  <<: *a\n", Edit::Set(FieldPath::of(field), 2.into()))
                    .is_err(),
                "{field}"
            );
        }
        assert_eq!(set("a: &a {x: 1}\nc:\n  <<: *a\n", "c.x", 2), "a: &a {x: 1}\nc:\n  <<: *a\n  x: 2\n");
    }
}
