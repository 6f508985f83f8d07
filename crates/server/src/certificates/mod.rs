//! The webhook's certificate: self-managed in a Secret, or read from files that are reloaded when they change.

mod configuration;
pub(crate) mod files;
mod replicas;
mod rotation;
pub(crate) mod secret;
pub(crate) mod start;
