//! The admission webhook.

pub mod access;
pub mod admission;
mod case;
mod confirm;
mod dry_runs;
pub mod images;
mod latency;
mod ledger;
pub mod metrics;
mod mutation;
mod omitted;
mod registration;
mod request;
mod response;
pub mod routes;
pub mod server;
pub mod tls;
mod victims;
mod wording;
