//! Facts that several rule families need.

pub mod alb;
pub mod annotations;
pub mod backends;
pub mod balancer;
pub mod chain;
pub mod controller;
pub mod dials;
pub mod fargate;
pub mod gateway;
pub mod health_check;
pub mod instance_targets;
pub mod listening;
pub mod makers;
pub mod mutators;
pub mod nlb;
pub mod placement;
pub mod pods;
pub mod quota_usage;
pub mod reachability;
pub mod route;
pub mod scaling;
pub mod settings;
pub mod skew;
pub mod symptom;
pub mod whereabouts;
