//! Ingresses that the AWS load balancer controller or EKS Auto Mode turns into an ALB.

mod action;
mod annotation_value;
mod auth;
mod backend_protocol;
mod class_params;
mod condition;
mod controller_flag;
mod frontend_nlb;
mod group_conflict;
mod health_check;
mod ignored_annotation;
mod listener;
mod merge;
mod path;
mod shadowed_path;
mod sides;
mod table;
mod target_type;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &class_params::RULE,
    &ignored_annotation::RULE,
    &annotation_value::RULE,
    &action::RULE,
    &condition::RULE,
    &target_type::RULE,
    &backend_protocol::RULE,
    &listener::RULE,
    &health_check::RULE,
    &auth::RULE,
    &path::RULE,
    &shadowed_path::RULE,
    &group_conflict::RULE,
    &frontend_nlb::RULE,
    &controller_flag::RULE,
];

/// Whether a rule reads the annotation with this name.
pub fn reads(name: &str) -> bool {
    table::find(name).is_some()
}
