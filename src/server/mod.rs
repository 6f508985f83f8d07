//! What `serve` runs: the webhook, its certificates, reloading and the periodic audit.

pub mod certificates;
pub mod listen;
pub mod periodic;
pub mod reload;
pub mod webhook;
mod writes;
