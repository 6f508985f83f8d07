//! What `serve` runs: the webhook, its certificates, reloading and the periodic audit.

mod certificates;
#[cfg(test)]
mod chart_tests;
mod listen;
mod periodic;
mod reload;
mod start;
mod webhook;
mod writes;

pub use foregate_clients::crypto_provider;

pub use self::certificates::start::{CertificateOptions, parse_host};
pub use self::listen::Address;
pub use self::start::Server;
