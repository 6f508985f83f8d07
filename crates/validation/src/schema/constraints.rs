//! What a CRD asks of values that have the right type.

use std::cell::Cell;

use foldhash::HashSet;
use foregate_model::kinds::manifest::Stage;
use foregate_model::values::text::{alternatives, list};
use serde_json::Value;

use super::{Bound, Constraints, ListType, Schema, WorkLimit, string_formats};
use crate::field::{Field, Run, holds_unknown, integer};
use crate::metadata;

/// What it costs to visit one value, beside a step of a pattern.
const VISIT: u64 = 20;

pub struct Checker<'a> {
    work_limit: &'a WorkLimit,
    /// Set once a constraint could not be checked.
    pub has_skipped: Cell<bool>,
}

impl<'a> Checker<'a> {
    pub fn new(work_limit: &'a WorkLimit) -> Self {
        Self { work_limit, has_skipped: Cell::new(false) }
    }

    pub fn check(&self, schema: &Schema, field: Field) {
        let Some(value) = field.known() else { return };
        let constraints = &schema.constraints;
        if !self.work_limit.spend(VISIT + (constraints.values.len() + constraints.required.len()) as u64) {
            return self.has_skipped.set(true);
        }
        if !schema.accepts(value) {
            // Only a condition of `anyOf` and the like gets here, since the shape has been checked.
            return field.refuse("has the wrong type");
        }
        listed_value(constraints, field, value);
        match value {
            Value::String(text) => self.text(constraints, field, text),
            Value::Number(_) => number(constraints, field, value),
            Value::Array(_) => self.list(schema, field),
            Value::Object(fields) => {
                size(constraints, field, fields.len(), "entries");
                self.map(schema, field);
            }
            Value::Null | Value::Bool(_) => {}
        }
        for condition in &constraints.all_of {
            self.check(condition, field);
        }
        self.choices(constraints, field, value);
    }

    fn text(&self, constraints: &Constraints, field: Field, text: &str) {
        size(constraints, field, text.chars().count(), "characters");
        if let Some(format) = string_formats::named(&constraints.format) {
            field.is(format);
        }
        if let Some(pattern) = &constraints.pattern {
            match pattern.matches(text, self.work_limit) {
                Some(true) => {}
                Some(false) => field.refuse(format!("must match the pattern {}", pattern.source)),
                None => self.has_skipped.set(true),
            }
        }
    }

    fn list(&self, schema: &Schema, list: Field) {
        size(&schema.constraints, list, list.len(), "items");
        if let Some(of_items) = &schema.items {
            list.each(|item| self.check(of_items, item));
        }
        match &schema.constraints.list_type {
            ListType::Atomic => {}
            ListType::Set => unique_items(list, "value", |item| vec![item]),
            ListType::Map(keys) if keys.is_empty() => {}
            ListType::Map(keys) => {
                unique_items(list, &self::list(keys), |item| keys.iter().map(|key| &item[key]).collect());
            }
        }
    }

    fn map(&self, schema: &Schema, map: Field) {
        for key in schema.constraints.required.iter().filter(|key| !map.has_key(key)) {
            map.get(key).refuse_as_absent("is required");
        }
        for (key, entry) in map.entries() {
            if let Some(own) = schema.of_key(key) {
                self.check(own, entry);
            }
        }
        if schema.is_resource && !map.path().steps().is_empty() {
            map.get("apiVersion").required();
            map.get("kind").required();
            metadata::labels_and_annotations(map.get("metadata"));
        }
    }

    fn choices(&self, constraints: &Constraints, field: Field, value: &Value) {
        let Constraints { any_of, one_of, not, .. } = constraints;
        if any_of.is_empty() && one_of.is_empty() && not.is_none() || holds_unknown(value) {
            return;
        }
        let met = |conditions: &[Schema]| -> Option<usize> {
            conditions.iter().map(|condition| self.meets(condition, value).map(usize::from)).sum()
        };
        if !any_of.is_empty() && met(any_of) == Some(0) {
            field.refuse(format!("must have one of the forms that its CRD allows{}", fields_of(any_of)));
        }
        if !one_of.is_empty() && met(one_of).is_some_and(|count| count != 1) {
            field.refuse(format!("must have exactly one of the forms that its CRD allows{}", fields_of(one_of)));
        }
        if let Some(forbidden) = not
            && self.meets(forbidden, value) == Some(true)
        {
            field.refuse("has a form that its CRD forbids");
        }
    }

    /// `None` if that cannot be told.
    fn meets(&self, condition: &Schema, value: &Value) -> Option<bool> {
        let trial = Self::new(self.work_limit);
        let run = Run::new(Stage::Schema);
        trial.check(condition, run.root(value));
        if trial.has_skipped.get() {
            self.has_skipped.set(true);
            return None;
        }
        Some(run.found().is_empty())
    }
}

/// The fields that tell some forms apart, as the end of a sentence.
fn fields_of(forms: &[Schema]) -> String {
    let names: Vec<String> = forms.iter().map(|form| form.constraints.required.join(" with ")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    if names.is_empty() { String::new() } else { format!(": {}", alternatives(&names)) }
}

fn listed_value(constraints: &Constraints, field: Field, value: &Value) {
    let allowed = &constraints.values;
    let is_same = |other: &Value| other == value || other.is_number() && other.as_f64() == value.as_f64();
    if allowed.is_empty() || allowed.iter().any(is_same) || holds_unknown(value) {
        return;
    }
    let texts: Vec<&str> = allowed.iter().filter_map(Value::as_str).collect();
    if value.is_string() && !texts.is_empty() {
        field.one_of(&texts);
    } else {
        let written: Vec<String> = allowed.iter().map(Value::to_string).collect();
        field.refuse(format!("must be {}", alternatives(&Vec::from_iter(written.iter().map(String::as_str)))));
    }
}

fn size(constraints: &Constraints, field: Field, size: usize, parts: &str) {
    match (constraints.min_size, constraints.max_size) {
        (Some(1), _) if size == 0 => field.refuse("may not be empty"),
        (Some(least), _) if size < least => field.refuse(format!("must have at least {least} {parts}")),
        (_, Some(most)) if size > most => field.refuse(format!("may have at most {most} {parts}")),
        _ => {}
    }
}

fn number(constraints: &Constraints, field: Field, value: &Value) {
    let number = value.as_f64().unwrap_or_default();
    match constraints.minimum {
        Some(Bound { value, is_exclusive: true }) if number <= value => field.refuse(format!("must be above {value}")),
        Some(Bound { value, .. }) if number < value => field.refuse(format!("must be {value} or more")),
        _ => {}
    }
    match constraints.maximum {
        Some(Bound { value, is_exclusive: true }) if number >= value => field.refuse(format!("must be below {value}")),
        Some(Bound { value, .. }) if number > value => field.refuse(format!("must be {value} or less")),
        _ => {}
    }
    // The server's test of fractions allows for rounding.
    if let Some(factor) = constraints.multiple_of.filter(|factor| factor.fract() == 0.0 && *factor > 0.0)
        && integer(value).is_some()
        && number % factor != 0.0
    {
        field.refuse(format!("must be a multiple of {factor}"));
    }
}

fn unique_items<'f>(list: Field<'f>, what: &str, identity: impl Fn(&'f Value) -> Vec<&'f Value>) {
    let mut seen = HashSet::default();
    for item in list.items() {
        let Some(own) = item.known().map(&identity) else { continue };
        if !own.iter().any(|part| holds_unknown(part)) && !seen.insert(own) {
            item.refuse(format!("has the same {what} as an earlier item"));
        }
    }
}
