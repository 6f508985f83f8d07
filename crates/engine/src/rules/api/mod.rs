//! What the API server or its admission plugins refuse.

mod cel;
mod config_json;
mod duplicate_key;
mod field;
mod immutable;
mod invalid;
mod name_length;
mod namespace;
mod priority;
mod rbac_group;
mod refusal;
mod refused;
mod resources;
mod runtime_class;
mod schema;
mod selector;
mod value;
mod value_type;
mod version;
mod volume_name;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &priority::RULE,
    &runtime_class::RULE,
    &name_length::RULE,
    &resources::RULE,
    &volume_name::RULE,
    &selector::RULE,
    &field::RULE,
    &version::RULE,
    &value_type::RULE,
    &value::RULE,
    &schema::RULE,
    &cel::RULE,
    &duplicate_key::RULE,
    &rbac_group::RULE,
    &config_json::RULE,
    &refused::RULE,
    &namespace::RULE,
    &immutable::RULE,
];
