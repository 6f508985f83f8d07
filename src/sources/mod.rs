//! Everything that fills a `Cluster`.

pub mod aws;
pub mod files;
pub mod live;
pub mod manifests;
pub mod snapshot;
