//! Autoscalers, and the workloads that they scale.

mod conflict;
mod maximum;
mod metrics_api;
mod replicas;
mod requests;
mod target;
mod trigger;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &target::RULE,
    &requests::RULE,
    &metrics_api::RULE,
    &conflict::RULE,
    &replicas::RULE,
    &maximum::RULE,
    &trigger::RULE,
];
