//! Foregate stops Kubernetes specs that can never work, and explains the cause and the cure.
//!
//! This crate is only the command line. `docs/development.md` says what each of the others does.

mod cli;

pub use cli::run;
