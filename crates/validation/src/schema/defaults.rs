//! Makes a custom resource what the server validates: without unknown fields and nulls, and with its defaults.

use serde_json::Value;

use super::{Schema, Type};

/// Defaults within defaults could multiply an object.
const ADDED_LIMIT: usize = 100_000;

/// `None` if the defaults would make it too large.
pub fn completed(schema: &Schema, object: &Value) -> Option<Value> {
    let mut object = object.clone();
    let mut room = ADDED_LIMIT;
    complete(schema, &mut object, false, &mut room)?;
    Some(object)
}

fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(fields) => 1 + fields.iter().map(|(key, inner)| key.len() / 64 + size(inner)).sum::<usize>(),
        other => 1 + other.as_str().map_or(0, |text| text.len() / 64),
    }
}

fn complete(schema: &Schema, value: &mut Value, list_keeps_unknown: bool, room: &mut usize) -> Option<()> {
    if let Some(default) = &schema.default
        && value.is_null()
        && !schema.is_nullable
    {
        *room = room.checked_sub(size(default))?;
        value.clone_from(default);
    }
    let keeps_unknown = schema.keeps_unknown_fields || list_keeps_unknown || schema.value_type == Type::Any;
    match (value, &schema.items) {
        (Value::Array(items), Some(of_items)) => {
            for item in items {
                complete(of_items, item, keeps_unknown, room)?;
            }
        }
        (Value::Object(fields), _) => {
            let is_own = |key: &str| schema.is_resource && matches!(key, "apiVersion" | "kind" | "metadata");
            fields.retain(|key, inner| match schema.of_key(key) {
                Some(own) => !inner.is_null() || own.is_nullable || own.default.is_some(),
                None => keeps_unknown || is_own(key) || foregate_model::values::placeholder::is_in(key),
            });
            for (key, property) in &schema.properties {
                if let Some(default) = &property.schema.default
                    && !fields.contains_key(key)
                {
                    *room = room.checked_sub(size(default))?;
                    fields.insert(key.clone(), default.clone());
                }
            }
            for (key, inner) in fields.iter_mut().filter(|(key, _)| !is_own(key)) {
                if let Some(own) = schema.of_key(key) {
                    complete(own, inner, false, room)?;
                }
            }
        }
        _ => {}
    }
    Some(())
}
