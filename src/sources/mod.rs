//! Everything that fills a `Cluster`.

pub mod aws;
pub mod digest;
pub mod files;
pub mod gitops;
pub mod live;
pub mod manifests;
pub mod registry;
pub mod snapshot;
mod transport;
