//! Everything that fills a `Cluster`.

pub mod files;
pub mod live;
pub mod manifests;
