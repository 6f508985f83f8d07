//! The admission webhook.

pub mod admission;
mod confirm;
pub mod metrics;
mod mutation;
mod review;
pub mod routes;
pub mod server;
pub mod tls;
mod wording;
