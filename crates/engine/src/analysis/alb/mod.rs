//! An Ingress that becomes an ALB.

pub mod group;
pub mod listeners;
pub mod owner;
pub mod paths;
pub mod targets;
