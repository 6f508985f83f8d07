//! The webhook's certificate: self-managed in a Secret, or read from files that are reloaded when they change.

pub mod files;
mod rotation;
pub mod secret;
