//! The webhook's certificate: self-managed in a Secret, or read from files that are reloaded when they change.

mod configuration;
pub mod files;
mod replicas;
mod rotation;
pub mod secret;
