//! Objects that a pod names, and that must exist before it can start.

mod binding;
mod class;
pub mod makers;
mod mounted;
pub mod whereabouts;

rules! {
    config_map,
    secret,
    pull_secret,
    service_account,
    claim,
    claim_binding,
    storage_class,
    priority_class,
    runtime_class,
}
