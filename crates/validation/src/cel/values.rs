//! Gives a JSON value the CEL types that its schema says.

use std::collections::HashMap;
use std::sync::Arc;

use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::{self, Context, IdedExpr};
use serde_json::Value;

use super::program;
use crate::field::integer;
use crate::formats::from_base64;
use crate::schema::{ListType, Schema, Type};

pub struct Converter<'a> {
    pub context: &'a Context<'a>,
    /// The server compares sets and keyed lists whatever their order is. That matters against an old value.
    pub sorts_sets: bool,
}

impl Converter<'_> {
    /// `None` for a duration or a time in a form that the crate cannot read.
    pub fn convert(&self, schema: &Schema, value: &Value) -> Option<cel::Value> {
        Some(match value {
            Value::Null => cel::Value::Null,
            Value::Bool(switch) => cel::Value::Bool(*switch),
            Value::Number(number) => match integer(value) {
                Some(whole) if schema.value_type != Type::Number => cel::Value::Int(whole),
                _ => cel::Value::Float(number.as_f64()?),
            },
            Value::String(text) => match schema.constraints.format.as_str() {
                "duration" => self.call("duration", text)?,
                "date-time" => self.call("timestamp", text)?,
                "date" => self.call("timestamp", &format!("{text}T00:00:00Z"))?,
                "byte" => cel::Value::Bytes(Arc::new(from_base64(text)?)),
                _ => text.as_str().into(),
            },
            Value::Array(items) => {
                let mut items: Vec<&Value> = items.iter().collect();
                if self.sorts_sets && schema.constraints.list_type != ListType::Atomic {
                    items.sort_by_cached_key(|item| item.to_string());
                }
                let converted = items.into_iter().map(|item| self.convert_part(schema.items.as_deref(), item));
                cel::Value::List(Arc::new(converted.collect::<Option<_>>()?))
            }
            Value::Object(fields) => {
                let mut entries: HashMap<String, cel::Value> = HashMap::new();
                // `has()` is false for a null.
                for (key, inner) in fields.iter().filter(|(_, inner)| !inner.is_null()) {
                    entries.insert(key.clone(), self.convert_part(schema.of_key(key), inner)?);
                }
                entries.into()
            }
        })
    }

    fn convert_part(&self, schema: Option<&Schema>, value: &Value) -> Option<cel::Value> {
        self.convert(schema.unwrap_or(&Schema::default()), value)
    }

    fn call(&self, function: &str, text: &str) -> Option<cel::Value> {
        let call = CallExpr { func_name: function.to_owned(), target: None, args: vec![program::text(text)] };
        self.context.resolve(&IdedExpr { id: 0, expr: Expr::Call(call) }).ok()
    }
}
