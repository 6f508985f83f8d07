//! What the API server or its admission plugins refuse.

mod field;
mod immutable;
mod name_length;
mod namespace;
mod priority;
mod refusal;
mod refused;
mod resources;
mod runtime_class;
mod selector;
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
    &refused::RULE,
    &namespace::RULE,
    &immutable::RULE,
];
