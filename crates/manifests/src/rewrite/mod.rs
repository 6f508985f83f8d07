//! Writes repairs into the user's files, leaving every other byte as it is.

pub mod diff;
pub mod encode;
pub mod render;
pub mod save;
mod splice;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use foregate_model::FieldPath;
use foregate_model::findings::edits;
use foregate_model::findings::repair::{Edit, Repair};
use foregate_model::values::field::pointer;

use crate::yaml;

const UNSAFE: &str =
    "the place is shared through an anchor or merge key, or is written in a way that cannot be edited safely";

pub type Applied = Result<(), &'static str>;

/// Applies repairs, each to the object at its path in one document of `text`, and moves the document's end accordingly.
/// The result is read back and must be exactly what they mean; a repair for which it is not changes nothing.
pub fn apply(text: &mut String, document: &mut Range<usize>, repairs: &[(&FieldPath, &Repair)]) -> Vec<Applied> {
    let before = text.get(document.start..).unwrap_or_default().to_owned();
    let range = document.clone();
    let applied = apply_together(text, document, repairs);
    if applied.is_err() {
        text.replace_range(range.start.., &before);
        *document = range;
    }
    if applied.is_ok() || repairs.len() < 2 {
        return vec![applied; repairs.len()];
    }
    repairs.chunks(repairs.len().div_ceil(2)).flat_map(|half| apply(text, document, half)).collect()
}

/// Each round makes the next edit of every object, so that a `List` is read a few times and not once for each.
fn apply_together(text: &mut String, document: &mut Range<usize>, repairs: &[(&FieldPath, &Repair)]) -> Applied {
    let mut waiting: HashMap<&FieldPath, VecDeque<&Edit>> = HashMap::new();
    for (within, repair) in repairs.iter() {
        waiting.entry(within).or_default().extend(&repair.edits);
    }
    let mut root = yaml::tree(text, document.clone()).ok_or(UNSAFE)?;
    let mut expected = root.to_json();
    while waiting.values().any(|edits| !edits.is_empty()) {
        let mut splices = Vec::new();
        for (within, edit) in waiting.iter_mut().filter_map(|(within, edits)| Some((within, edits.pop_front()?))) {
            const MISSING: &str = "the field is not in this file as the repair expects it";
            let object = expected.pointer_mut(&pointer(within.steps())).ok_or(MISSING)?;
            let unedited = object.clone();
            edits::apply(edit, object).ok_or(MISSING)?;
            if *object != unedited {
                splices.extend(splice::plan(text, &root, &edit.at(within.join(edit.field().steps()))).ok_or(UNSAFE)?);
            }
        }
        let length = text.len();
        splice::make(text, splices).ok_or(UNSAFE)?;
        document.end = (document.end + text.len()).saturating_sub(length);
        root = yaml::tree(text, document.clone()).filter(|root| root.to_json() == expected).ok_or(UNSAFE)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use foregate_model::findings::repair::Relocation;
    use foregate_testing::EditText;
    use serde_json::{Value, json};

    use super::*;

    fn edited(text: &str, edit: Edit) -> Result<String, &'static str> {
        let (mut text, mut range) = (text.to_owned(), 0..text.len());
        apply(&mut text, &mut range, &[(&FieldPath::default(), &Repair::suggest_edits("", vec![edit]))])[0]
            .map(|()| text)
    }

    #[test]
    fn a_repair_that_cannot_be_made_spoils_no_other_of_its_list() {
        let mut text = "items:\n- a: 1\n- a: &shared 1\n- a: *shared\n- a: 1\n".to_owned();
        let places = [0, 1, 3, 3].map(|at| FieldPath::of("items").index(at));
        let repairs = ["a", "a", "b.c", "b.d"].map(|field| Repair::suggest(FieldPath::of(field), 2));
        let mut range = 0..text.len();
        let applied = apply(&mut text, &mut range, &Vec::from_iter(places.iter().zip(&repairs)));
        assert_eq!(applied, [Ok(()), Err(UNSAFE), Ok(()), Ok(())]);
        assert_eq!(text, "items:\n- a: 2\n- a: &shared 1\n- a: *shared\n- a: 1\n  b:\n    c: 2\n    d: 2\n");
        assert_eq!(range, 0..text.len());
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
            assert_eq!(set(&text.edit("\n", end), "a.c", 3), text.edit("z", "  c: 3\nz").edit("\n", end));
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

    #[test]
    fn a_moved_field_keeps_its_lines_and_comments() {
        let moved = |text: &str, field: &str, to: &str| {
            let field = FieldPath::of(field);
            edited(text, Edit::Move(field.clone(), Relocation::between(&field.parent(), &FieldPath::of(to))))
        };
        let inside = "a:\n  b: 1\n  c: # why\n    - |\n      x\n\n      y\nz: 1\n";
        let outside = "a:\n  b: 1\nz: 1\nc: # why\n  - |\n    x\n\n    y\n";
        assert_eq!(moved(inside, "a.c", "").unwrap(), outside);
        assert_eq!(moved(outside, "c", "a").unwrap(), inside);
        assert_eq!(moved("a:\r\n  b: 1\r\nc: 2\r\n", "c", "a").unwrap(), "a:\r\n  b: 1\r\n  c: 2\r\n");
        assert_eq!(moved("a: {b: 1, c: 2}\n", "a.c", ""), Err(UNSAFE));
    }
}
