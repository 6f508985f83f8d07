//! Reads a real cluster: once, continuously, or again for a few objects.

pub mod api;
mod connection;
pub mod fresh;
pub mod probe;
mod pulse;
mod raw;
mod shared;
pub mod watch;

use anyhow::{Context, Result};
use futures::StreamExt;
use parking_lot::Mutex;

use crate::cluster::Cluster;
use crate::cluster::knowledge::SetAside;
use crate::model::{Kind, Object};

pub use self::api::Api;
pub use self::shared::SharedCluster;

/// How many kinds are listed at once. More would only raise the peak of memory.
const CONCURRENT_LISTS: usize = 4;

/// Reads everything once. A kind that cannot be read becomes unknown; only an unreachable server is an error.
pub async fn load(api: &Api, cluster: &mut Cluster) -> Result<()> {
    cluster.version = Some(api.version().await?.into());
    let shared = Mutex::new(&mut *cluster);
    for (kind, result) in read_all(api, &|object| shared.lock().put(object)).await {
        cluster.knowledge.mark(kind, result);
    }
    Ok(())
}

/// Passes on every object of every kind, and says how each kind fared.
pub async fn read_all(api: &Api, found: &(dyn Fn(Result<Object, SetAside>) + Sync)) -> Vec<(Kind, Result<(), String>)> {
    let read = |kind| async move { (kind, api.list(kind, "", found).await) };
    futures::stream::iter(Kind::served()).map(read).buffered(CONCURRENT_LISTS).collect().await
}

/// Runs a future from a command that is otherwise synchronous.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the runtime")?
        .block_on(future)
}
