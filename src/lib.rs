//! Foregate stops Kubernetes specs that can never work, and explains the cause and the cure.
//!
//! `docs/development.md` draws how the parts fit.
//! The stable interface is the command line, so the library exports only its entry point.

mod analysis;
mod cli;
mod cluster;
mod engine;
mod model;
mod parallel;
mod report;
mod rewrite;
#[cfg(test)]
mod robustness;
mod rules;
mod scheduler;
mod server;
mod sources;

pub use cli::run;
