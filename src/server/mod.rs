//! What `serve` runs: the webhook, its certificates, reloading and the periodic audit.

pub mod certificates;
#[cfg(test)]
mod chart_tests;
pub mod listen;
pub mod periodic;
pub mod reload;
pub mod webhook;
mod writes;
