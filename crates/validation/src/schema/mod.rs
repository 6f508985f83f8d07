//! The fields and types of an object. Built-in kinds and CRDs share this form; only CRDs have constraints.

pub mod constraints;
pub mod defaults;
mod meant;
mod pattern;
mod read;
pub mod shape;
mod string_formats;

use std::collections::BTreeMap;
use std::sync::Arc;

use foregate_model::values::version::Minors;
use serde_json::Value;

pub use self::pattern::{Pattern, WorkLimit};
pub use self::read::Dialect;
use crate::cel;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    #[default]
    Any,
    Object,
    Array,
    String,
    Boolean,
    Number,
    Integer,
    Int32,
    IntOrString,
    Int32OrString,
    Quantity,
    /// Text in base64.
    Bytes,
}

#[derive(Default)]
pub struct Schema {
    pub value_type: Type,
    pub properties: BTreeMap<String, Property>,
    /// Of a map's values.
    pub additional: Option<Arc<Schema>>,
    /// Of a list's items.
    pub items: Option<Arc<Schema>>,
    pub keeps_unknown_fields: bool,
    /// A whole object, whose `apiVersion`, `kind` and `metadata` need not be declared.
    pub is_resource: bool,
    pub is_nullable: bool,
    pub default: Option<Value>,
    pub constraints: Constraints,
    pub rules: Vec<cel::Rule>,
}

pub struct Property {
    pub schema: Arc<Schema>,
    /// The versions of Kubernetes that have it.
    pub minors: Minors,
}

#[derive(Default)]
pub struct Constraints {
    pub required: Vec<String>,
    pub values: Vec<Value>,
    pub format: String,
    pub pattern: Option<Pattern>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,
    /// Of a text's characters, a list's items or a map's entries.
    pub min_size: Option<usize>,
    pub max_size: Option<usize>,
    pub list_type: ListType,
    pub all_of: Vec<Schema>,
    pub any_of: Vec<Schema>,
    pub one_of: Vec<Schema>,
    pub not: Option<Box<Schema>>,
}

#[derive(Clone, Copy)]
pub struct Bound {
    pub value: f64,
    pub is_exclusive: bool,
}

#[derive(Default, PartialEq)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    /// With the fields that tell its items apart.
    Map(Vec<String>),
}

impl Schema {
    /// That of a field or of a map's value.
    pub fn of_key(&self, key: &str) -> Option<&Self> {
        self.properties.get(key).map(|property| &*property.schema).or(self.additional.as_deref())
    }

    /// That of the value, or of its items, to which some keys lead. `None` if a field on the way does not exist.
    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        if let Some(items) = &self.items {
            return items.at(keys);
        }
        match keys.split_first() {
            Some((first, rest)) if self.value_type == Type::Object => self.of_key(first)?.at(rest),
            _ => Some(self),
        }
    }

    /// The item of an older list that an item continues.
    pub fn old_item<'a>(&self, item: &Value, old_list: &'a Value) -> Option<&'a Value> {
        let ListType::Map(keys) = &self.constraints.list_type else { return None };
        old_list.as_array()?.iter().find(|old| keys.iter().all(|key| old[key] == item[key]))
    }
}
