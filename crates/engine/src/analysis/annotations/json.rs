//! JSON in annotations, read as Go reads it: field names in any case, and null as absent.
//!
//! Errors are worded to follow the annotation's name.

use serde_json::Value;

pub type Checked<T = ()> = Result<T, String>;

pub fn parse(text: &str) -> Checked<Value> {
    serde_json::from_str(text).map_err(|error| format!("is not valid JSON ({error})"))
}

pub fn get<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object
        .as_object()?
        .iter()
        .find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null())
        .map(|(_, value)| value)
}

fn typed<'a, T>(
    object: &'a Value,
    name: &str,
    expected: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Checked<Option<T>> {
    get(object, name).map(|value| read(value).ok_or_else(|| format!("has a {name} that is not {expected}"))).transpose()
}

pub fn text<'a>(object: &'a Value, name: &str) -> Checked<Option<&'a str>> {
    typed(object, name, "a string in quotes", Value::as_str)
}

pub fn number(object: &Value, name: &str) -> Checked<Option<i64>> {
    typed(object, name, "a whole number without quotes", Value::as_i64)
}

pub(crate) fn switch(object: &Value, name: &str) -> Checked<Option<bool>> {
    typed(object, name, "true or false without quotes", Value::as_bool)
}

pub(crate) fn array<'a>(object: &'a Value, name: &str) -> Checked<&'a [Value]> {
    Ok(typed(object, name, "a list", Value::as_array)?.map_or(&[], Vec::as_slice))
}

pub fn required<'a>(object: &'a Value, name: &str) -> Checked<&'a Value> {
    get(object, name).ok_or_else(|| format!("has no {name}"))
}

pub(crate) fn required_text<'a>(object: &'a Value, name: &str) -> Checked<&'a str> {
    text(object, name)?.filter(|text| !text.is_empty()).ok_or_else(|| format!("has no {name}"))
}

/// The items of a document that must be a list.
pub fn list(document: &Value) -> Checked<&[Value]> {
    match document {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(&[]),
        _ => Err("is not a JSON list; put it in [ ]".to_owned()),
    }
}

pub fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub(crate) fn one_of(name: &str, value: &str, allowed: &[&str]) -> Checked {
    ensure(allowed.contains(&value), || format!("has the {name} {value:?}, which is not {}", allowed.join(" or ")))
}

pub(crate) fn has_texts(document: &str, names: &[&str]) -> Checked {
    let object = parse(document)?;
    names.iter().try_for_each(|name| required_text(&object, name).map(drop))
}
