//! Services that become a load balancer on AWS.

mod action;
mod addresses;
mod annotation_value;
mod controller_flag;
mod health_check;
mod ignored_annotation;
mod legacy_annotation;
mod legacy_provider;
mod listener;
mod local_traffic;
mod protocol;
mod scheme;
mod table;
mod target_type;
mod unowned;

use crate::analysis::nlb::{PREFIX, SOURCE_RANGES};
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &unowned::RULE,
    &ignored_annotation::RULE,
    &annotation_value::RULE,
    &target_type::RULE,
    &scheme::RULE,
    &listener::RULE,
    &addresses::RULE,
    &health_check::RULE,
    &local_traffic::RULE,
    &legacy_provider::RULE,
    &legacy_annotation::RULE,
    &action::RULE,
    &controller_flag::RULE,
];

/// Whether a rule reads the annotation with this key.
pub fn reads(key: &str) -> bool {
    key == SOURCE_RANGES || key.starts_with(action::ACTIONS) || key.strip_prefix(PREFIX).and_then(table::find).is_some()
}
