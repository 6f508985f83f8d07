//! The grammar of the load balancers' annotations.

pub mod attributes;
pub mod ignored;
pub mod json;
pub mod listeners;
pub mod problem;
pub mod syntax;
pub mod values;
