//! The admission webhook.

pub(crate) mod access;
pub(crate) mod admission;
mod confirm;
mod context;
mod dry_runs;
pub mod images;
mod latency;
mod ledger;
pub(crate) mod metrics;
mod mutation;
mod namespace_findings;
mod omitted;
mod registration;
mod removal;
mod request;
mod response;
pub(crate) mod routes;
pub(crate) mod server;
pub(crate) mod tls;
mod victims;
mod wording;
