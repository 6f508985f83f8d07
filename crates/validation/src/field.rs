//! A field of the object that is validated, and the checks that many fields share.
//!
//! A value may be unknown, such as a placeholder. A check of one value skips it. Code that *reads* it, to decide about
//! other fields, makes the rest of its scope unsure, and nothing is refused there. So no check needs to know of this.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use compact_str::CompactString;
use foldhash::HashSet;
use foregate_model::FieldPath;
use foregate_model::kinds::manifest::{Correction, Invalid, Stage};
use foregate_model::values::field::Step;
use foregate_model::values::placeholder;
use foregate_model::values::private::is_private;
use foregate_model::values::text::{alternatives, nearest};
use foregate_model::values::version::Minors;
use serde_json::Value;

use crate::formats::Format;

/// Stands for a value that an earlier stage has already refused.
pub const UNKNOWN: &str = "${UNKNOWN}";
/// How many refusals are kept of one object.
const KEPT: usize = 100;

/// One stage of validation on one object.
pub struct Run {
    stage: Stage,
    /// Nothing is known of a custom resource's fields, so any of its values may be a secret.
    is_custom: bool,
    /// Each field that was visited, with the position of its parent. The object itself has no entry.
    visited: RefCell<Vec<(Option<usize>, Name)>>,
    is_unsure: Cell<bool>,
    found: RefCell<Vec<Invalid>>,
}

enum Name {
    Key(CompactString),
    Index(usize),
}

impl Run {
    pub fn new(stage: Stage) -> Self {
        let is_custom = matches!(stage, Stage::Schema | Stage::Cel);
        Self { stage, is_custom, visited: RefCell::default(), is_unsure: Cell::new(false), found: RefCell::default() }
    }

    pub fn root<'a>(&'a self, object: &'a Value) -> Field<'a> {
        Field { run: self, value: object, position: None, is_unknown: is_unknown(object), minors: Minors::ALL }
    }

    pub fn found(&self) -> Vec<Invalid> {
        self.found.take()
    }
}

fn is_unknown(value: &Value) -> bool {
    value.as_str().is_some_and(placeholder::is_in)
}

/// Whether a value, or anything in it, is a placeholder.
pub fn holds_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_unknown),
        Value::Object(fields) => fields.iter().any(|(key, inner)| placeholder::is_in(key) || holds_unknown(inner)),
        scalar => is_unknown(scalar),
    }
}

/// A field, which may be absent. As in Go, an absent field reads as empty, zero or false.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    run: &'a Run,
    /// Null if it is absent.
    value: &'a Value,
    position: Option<usize>,
    is_unknown: bool,
    /// The versions of Kubernetes that make the checks that follow.
    minors: Minors,
}

/// Moving through the object.
impl<'a> Field<'a> {
    fn child(self, name: Name, value: &'a Value) -> Self {
        let mut visited = self.run.visited.borrow_mut();
        visited.push((self.position, name));
        Self { value, position: Some(visited.len() - 1), is_unknown: self.is_unknown || is_unknown(value), ..self }
    }

    pub fn get(self, key: &str) -> Self {
        self.child(Name::Key(key.into()), &self.value[key])
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.read().as_array().into_iter().flatten();
        items.enumerate().map(move |(index, item)| self.child(Name::Index(index), item))
    }

    /// A map's entries, but for those whose key is a placeholder.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let all = self.read().as_object().into_iter().flatten();
        all.filter(|(key, _)| !placeholder::is_in(key))
            .map(move |(key, value)| (key.as_str(), self.child(Name::Key(key.into()), value)))
    }

    /// Runs a check in a scope of its own, even if the field is absent.
    pub fn with(self, check: impl FnOnce(Self)) -> Self {
        if !self.is_unknown {
            let was_unsure = self.run.is_unsure.get();
            check(self);
            self.run.is_unsure.set(was_unsure);
        }
        self
    }

    pub fn with_all(self, checks: &[fn(Field)]) {
        for check in checks {
            self.with(check);
        }
    }

    pub fn if_set(self, check: impl FnOnce(Self)) -> Self {
        if self.value.is_null() { self } else { self.with(check) }
    }

    /// Runs a check on each item of a list.
    pub fn each(self, mut check: impl FnMut(Self)) -> Self {
        self.if_set(|list| {
            for item in list.items() {
                item.with(&mut check);
            }
        })
    }

    /// For checks that Kubernetes has made since this minor version.
    pub fn since(self, first: u32) -> Self {
        Self { minors: Minors { first: first.max(self.minors.first), ..self.minors }, ..self }
    }

    /// For checks that Kubernetes dropped after this minor version.
    pub fn until(self, last: u32) -> Self {
        Self { minors: Minors { last: last.min(self.minors.last), ..self.minors }, ..self }
    }

    pub fn path(self) -> FieldPath {
        let visited = self.run.visited.borrow();
        let mut steps = Vec::new();
        let mut position = self.position;
        while let Some((parent, name)) = position.and_then(|at| visited.get(at)) {
            steps.push(match name {
                Name::Key(key) => Step::Key(key.to_string()),
                Name::Index(index) => Step::Index(*index),
            });
            position = *parent;
        }
        steps.into_iter().rev().collect()
    }
}

/// Reading values.
impl<'a> Field<'a> {
    pub fn read(self) -> &'a Value {
        if self.is_unknown {
            self.run.is_unsure.set(true);
        }
        self.value
    }

    /// The value, if it is written and known. It leaves the scope sure.
    pub fn known(self) -> Option<&'a Value> {
        if self.is_unknown || self.value.is_null() { None } else { Some(self.value) }
    }

    /// Written as null, or absent. A placeholder is neither.
    pub fn is_null(self) -> bool {
        self.value.is_null()
    }

    pub fn text(self) -> &'a str {
        self.read().as_str().unwrap_or_default()
    }

    pub fn text_or(self, default: &'a str) -> &'a str {
        if self.text().is_empty() { default } else { self.text() }
    }

    pub fn integer(self) -> Option<i64> {
        integer(self.read())
    }

    pub fn is_true(self) -> bool {
        self.read() == true
    }

    pub fn is_set(self) -> bool {
        !self.read().is_null()
    }

    /// Absent, or an empty text, list or map.
    pub fn is_empty(self) -> bool {
        match self.read() {
            Value::Object(fields) => fields.is_empty(),
            other => is_blank(other),
        }
    }

    pub fn len(self) -> usize {
        self.read().as_array().map_or(0, Vec::len)
    }

    /// Whether a list has this text.
    pub fn contains(self, text: &str) -> bool {
        self.items().any(|item| item.text() == text)
    }

    /// Whether a map has this key, even with no value.
    pub fn has_key(self, key: &str) -> bool {
        let mut keys = self.read().as_object().into_iter().flat_map(|fields| fields.keys());
        keys.any(|own| placeholder::could_be(own, key))
    }
}

/// kubectl sends `1.0` as `1`.
pub fn integer(value: &Value) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    value.as_i64().or_else(|| Some(value.as_f64().filter(is_whole)? as i64))
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Refusing. Each cause is worded to follow the field's path.
impl<'a> Field<'a> {
    fn report(self, cause: String, correction: Option<Correction>, is_absent: bool) {
        let mut found = self.run.found.borrow_mut();
        if !self.run.is_unsure.get() && self.minors.first <= self.minors.last && found.len() < KEPT {
            let Self { run, minors, .. } = self;
            found.push(Invalid { stage: run.stage, field: self.path(), cause, correction, is_absent, minors });
        }
    }

    pub fn refuse(self, cause: impl Display) {
        self.refuse_with(cause, None);
    }

    pub fn refuse_with(self, cause: impl Display, correction: Option<Correction>) {
        if !self.is_unknown {
            self.report(cause.to_string(), correction, false);
        }
    }

    /// For a number in quotes, where text has another meaning.
    pub fn refuse_quoted(self, cause: impl Display, number: Value) {
        self.refuse_with(cause, Some(Correction::Unquote(number)));
    }

    pub fn refuse_as_absent(self, cause: impl Display) {
        if !self.is_unknown {
            self.report(cause.to_string(), None, true);
        }
    }

    /// A guess that is made from the value shows the value.
    pub fn guess(self, value: Option<String>) -> Option<Correction> {
        let path = self.path();
        let keys: Vec<&str> = path.steps().iter().filter_map(Step::key).collect();
        if self.run.is_custom || is_private(&keys) { None } else { value.map(Correction::Guess) }
    }

    /// For a field in which Go cannot tell empty or zero from absent.
    pub fn optional(self) -> Self {
        if is_blank(self.value) || self.value == 0 { Self { value: &Value::Null, ..self } } else { self }
    }

    pub fn required(self) -> Self {
        self.required_when("")
    }

    /// `condition` is such as " when type is Local".
    pub fn required_when(self, condition: &str) -> Self {
        if !is_blank(self.value) {
            return self;
        }
        self.refuse_as_absent(format!("is required{condition}"));
        Self { value: &Value::Null, ..self }
    }

    /// `condition` is such as "when type is Recreate".
    pub fn forbidden(self, condition: &str) {
        if !self.value.is_null() {
            self.refuse(format!("may not be set {condition}"));
        }
    }

    pub fn one_of(self, values: &[&str]) -> Self {
        let Some(text) = self.known().and_then(Value::as_str) else { return self };
        if !values.contains(&text) {
            let same_letters: Vec<&&str> = values.iter().filter(|value| value.eq_ignore_ascii_case(text)).collect();
            let correction = match same_letters[..] {
                [only] => Some(Correction::Case((*only).to_owned())),
                _ => nearest(text, values.iter().copied()).map(|value| Correction::Guess(value.to_owned())),
            };
            self.refuse_with(format!("must be {}", alternatives(values)), correction);
        }
        self
    }

    pub fn is(self, format: Format) -> Self {
        if let Some(text) = self.known().and_then(Value::as_str)
            && !(format.accepts)(text)
        {
            self.refuse_with(format!("must be {}", format.description), self.guess(format.nearest_valid(text)));
        }
        self
    }

    /// Go reads a null in a list of texts as an empty one.
    fn or_empty(self) -> Self {
        static EMPTY: Value = Value::String(String::new());
        if self.value.is_null() { Self { value: &EMPTY, ..self } } else { self }
    }

    /// Checks each text of a list.
    pub fn all_are(self, format: Format) -> Self {
        self.each(|item| {
            item.or_empty().is(format);
        })
    }

    pub fn all_one_of(self, values: &[&str]) -> Self {
        self.each(|item| {
            item.or_empty().one_of(values);
        })
    }

    /// Checks each key of a map.
    pub fn keys_are(self, format: Format) -> Self {
        self.if_set(|map| {
            for (_, entry) in map.entries().filter(|(key, _)| !(format.accepts)(key)) {
                // The key is wrong whatever its value is.
                entry.report(format!("has a key that is not {}", format.description), None, false);
            }
        })
    }

    pub fn between(self, least: i64, most: i64) -> Self {
        if self.known().and_then(integer).is_some_and(|number| number < least || number > most) {
            self.refuse(format!("must be from {least} to {most}"));
        }
        self
    }

    pub fn at_least(self, least: i64) -> Self {
        if self.known().and_then(integer).is_some_and(|number| number < least) {
            self.refuse(format!("must be {least} or more"));
        }
        self
    }

    pub fn at_most_items(self, most: usize) -> Self {
        if self.known().and_then(Value::as_array).is_some_and(|items| items.len() > most) {
            self.refuse(format!("may have at most {most} items"));
        }
        self
    }

    /// No two items of a list have the same value in this field.
    pub fn unique_by(self, key: &str) -> Self {
        self.if_set(|list| unique(list.items().map(|item| item.get(key))))
    }

    pub fn unique_items(self) -> Self {
        self.if_set(|list| unique(list.items()))
    }

    pub fn at_most_one_of(self, keys: &[&str]) -> Self {
        self.with(|map| {
            let mut written = keys.iter().filter(|key| !is_blank(map.get(key).read()));
            if let Some(first) = written.next() {
                for key in written {
                    map.get(key).refuse(format!("may not be set together with {first}"));
                }
            }
        })
    }

    pub fn exactly_one_of(self, keys: &[&str]) -> Self {
        self.at_most_one_of(keys).with(|map| {
            if keys.iter().all(|key| is_blank(map.get(key).read())) {
                map.refuse_as_absent(format!("must have {}", alternatives(keys)));
            }
        })
    }
}

/// Refuses each field that repeats an earlier one's value.
pub fn unique<'a>(fields: impl Iterator<Item = Field<'a>>) {
    let mut seen = HashSet::default();
    for field in fields {
        if field.optional().known().is_some_and(|value| !seen.insert(value)) {
            field.refuse("must be unique, and an earlier one is the same");
        }
    }
}
