//! Objects that a pod names, and that must exist before it can start.

mod agents;
mod binding;
mod claim;
mod claim_binding;
mod class;
mod config_map;
mod csi_driver;
mod device_plugin;
mod mounted;
mod priority_class;
mod pull_secret;
mod resource_claim;
mod runtime_class;
mod secret;
mod service_account;
mod storage_class;

use crate::rules::Rule;

pub const RULES: &[&Rule] = &[
    &config_map::RULE,
    &secret::RULE,
    &pull_secret::RULE,
    &service_account::RULE,
    &claim::RULE,
    &claim_binding::RULE,
    &storage_class::RULE,
    &priority_class::RULE,
    &runtime_class::RULE,
    &resource_claim::RULE,
    &csi_driver::RULE,
    &device_plugin::RULE,
];
