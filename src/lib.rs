//! Foregate stops Kubernetes specs that can never work, and explains the cause and the cure.
//!
//! ```text
//!  watches ─┐                                      ┌─ serve   admission: deny, warn, patch
//!  files   ─┼─> Cluster (small, indexed) ─> rules ─┼─ check   files before they are applied
//!  AWS     ─┘                            Findings  └─ audit   what already runs
//! ```
//!
//! The stable interface is the command line, so the library exports only its entry point.

mod analysis;
mod cli;
mod cluster;
mod engine;
mod model;
mod report;
mod rewrite;
#[cfg(test)]
mod robustness;
mod rules;
mod scheduler;
mod server;
mod sources;

pub use cli::run;
