//! Clients of the API server, of AWS and of registries. Each fills a `Cluster`.

pub mod aws;
pub mod download;
pub mod live;
pub mod registry;
mod transport;

pub use self::transport::trust::provider as crypto_provider;
