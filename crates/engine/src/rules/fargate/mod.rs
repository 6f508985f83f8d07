//! Pods on EKS Fargate, and pods that were meant to be.

mod billed_size;
mod claims;
mod daemon_set;
mod efs_driver;
mod miss;
mod near_miss;
mod no_profile;
mod node_selector;
mod reserved_port;
mod sizes;
mod too_large;
mod unsupported;
mod volume;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &no_profile::RULE,
    &near_miss::RULE,
    &unsupported::RULE,
    &volume::RULE,
    &node_selector::RULE,
    &too_large::RULE,
    &billed_size::RULE,
    &reserved_port::RULE,
    &daemon_set::RULE,
    &efs_driver::RULE,
];
