//! Jobs and hooks that never end, or never start.

mod hook_order;
mod hook_ttl;
mod sidecar;
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[&sidecar::RULE, &hook_ttl::RULE, &hook_order::RULE];
