//! What has happened, as statuses and Events show it. Only `audit`, `why` and `wait` run these rules.

mod cannot_start;
mod claim;
mod crash_loop;
mod failed_create;
mod gateway;
mod image_pull;
mod job;
mod load_balancer;
mod mount;
mod no_endpoints;
mod node_pool;
mod not_ready;
mod out_of_memory;
mod probe;
mod rejected;
mod rollout;
mod route;
mod sandbox;
mod scaler;
mod secret;
mod symptom;
mod target_health;
mod unfinished;
mod unschedulable;

pub use self::unschedulable::CAUSES as CAUSES_OF_PENDING_PODS;
use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &image_pull::RULE,
    &cannot_start::RULE,
    &out_of_memory::RULE,
    &crash_loop::RULE,
    &probe::RULE,
    &mount::RULE,
    &sandbox::RULE,
    &rejected::RULE,
    &unschedulable::RULE,
    &claim::RULE,
    &not_ready::RULE,
    &failed_create::RULE,
    &rollout::RULE,
    &job::RULE,
    &no_endpoints::RULE,
    &route::RULE,
    &gateway::RULE,
    &load_balancer::RULE,
    &target_health::RULE,
    &scaler::RULE,
    &node_pool::RULE,
    &secret::RULE,
    &unfinished::RULE,
];
