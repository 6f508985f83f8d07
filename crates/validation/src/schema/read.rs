//! Reads a schema from a CRD, or from a JSON schema that was made from one.

use std::sync::Arc;

use foregate_model::values::version::Minors;
use serde_json::Value;

use super::pattern::Pattern;
use super::{Bound, Constraints, ListType, Property, Schema, Type};
use crate::cel;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The server drops each field that is not declared.
    Crd,
    /// Any field is allowed, unless `additionalProperties` is false.
    JsonSchema,
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn texts(value: &Value) -> Vec<String> {
    items(value).filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Schema {
    /// What cannot be understood allows anything.
    pub fn read(written: &Value, dialect: Dialect) -> Self {
        let inner = |value: &Value| if value.is_object() { Some(Arc::new(Self::read(value, dialect))) } else { None };
        let property = |(name, value): (&String, &Value)| {
            (name.clone(), Property { schema: Arc::new(Self::read(value, dialect)), minors: Minors::ALL })
        };
        let is_open = match dialect {
            Dialect::Crd => written["additionalProperties"] == true,
            Dialect::JsonSchema => written["additionalProperties"] != false || written["patternProperties"].is_object(),
        };
        Self {
            value_type: type_of(written),
            properties: written["properties"].as_object().into_iter().flatten().map(property).collect(),
            additional: inner(&written["additionalProperties"]),
            items: inner(&written["items"]),
            keeps_unknown_fields: is_open || written["x-kubernetes-preserve-unknown-fields"] == true,
            is_resource: written["x-kubernetes-embedded-resource"] == true,
            is_nullable: written["nullable"] == true,
            default: written.get("default").filter(|value| !value.is_null()).cloned(),
            constraints: constraints(written),
            rules: items(&written["x-kubernetes-validations"]).filter_map(cel::Rule::read).collect(),
        }
    }
}

fn type_of(written: &Value) -> Type {
    if written["x-kubernetes-int-or-string"] == true {
        return Type::IntOrString;
    }
    // A JSON schema writes an optional field as `[string, "null"]`.
    let listed: Vec<&str> = items(&written["type"]).filter_map(Value::as_str).filter(|name| *name != "null").collect();
    let name = if let [only] = listed[..] { Some(only) } else { written["type"].as_str() };
    match name.unwrap_or_default() {
        "object" => Type::Object,
        "array" => Type::Array,
        "string" => Type::String,
        "boolean" => Type::Boolean,
        "number" => Type::Number,
        "integer" => Type::Integer,
        _ => Type::Any,
    }
}

fn constraints(written: &Value) -> Constraints {
    // These only add conditions. They declare no field, so they forbid none.
    let condition = |value: &Value| Schema::read(value, Dialect::JsonSchema);
    let conditions = |key: &str| items(&written[key]).map(condition).collect();
    let size = |keys: [&str; 3]| keys.iter().find_map(|key| usize::try_from(written[key].as_u64()?).ok());
    let bound = |key: &str, exclusive: &str| match written[exclusive].as_f64() {
        Some(value) => Some(Bound { value, is_exclusive: true }),
        None => written[key].as_f64().map(|value| Bound { value, is_exclusive: written[exclusive] == true }),
    };
    let list_type = match written["x-kubernetes-list-type"].as_str() {
        Some("set") => ListType::Set,
        Some("map") => ListType::Map(texts(&written["x-kubernetes-list-map-keys"])),
        _ => ListType::Atomic,
    };
    Constraints {
        required: texts(&written["required"]),
        values: items(&written["enum"]).cloned().collect(),
        format: written["format"].as_str().unwrap_or_default().to_owned(),
        pattern: written["pattern"].as_str().map(Pattern::new),
        minimum: bound("minimum", "exclusiveMinimum"),
        maximum: bound("maximum", "exclusiveMaximum"),
        multiple_of: written["multipleOf"].as_f64(),
        min_size: size(["minLength", "minItems", "minProperties"]),
        max_size: size(["maxLength", "maxItems", "maxProperties"]),
        list_type,
        all_of: conditions("allOf"),
        any_of: conditions("anyOf"),
        one_of: conditions("oneOf"),
        not: written.get("not").map(|value| Box::new(condition(value))),
    }
}
