//! Reads a real cluster: once, continuously, or again for a few objects.

pub mod api;
mod connection;
pub mod custom;
pub mod deprecated;
mod discovery;
pub mod dry_run;
pub mod fresh;
mod heartbeat;
pub mod logs;
mod optional;
pub mod pages;
pub mod partial;
pub mod pod_dry_run;
pub mod probe;
pub mod proxy;
pub mod pull_secrets;
mod raw;
pub mod refusals;
mod shared;
pub mod watch;
pub mod watched_parts;

use anyhow::{Context, Result};
use foregate_cluster::Cluster;
use foregate_cluster::knowledge::SetAside;
use foregate_model::{Kind, KindSet, Object};
use futures::StreamExt;
use parking_lot::Mutex;

pub use self::api::Api;
pub use self::shared::SharedCluster;

/// How many kinds are listed at once. More would only raise the peak of memory.
const CONCURRENT_LISTS: usize = 4;

/// Reads each kind that has not been asked for yet. A kind that cannot be read becomes unknown; only an unreachable
/// server is an error.
pub async fn load(api: &Api, cluster: &mut Cluster) -> Result<()> {
    cluster.version = Some(api.version().await?.into());
    let kinds: Vec<Kind> = cluster.kinds.listed().filter(|kind| !cluster.knowledge.has_tried(*kind)).collect();
    let shared = Mutex::new(&mut *cluster);
    for (kind, result) in read_all(api, kinds, &|object| shared.lock().put(object)).await {
        cluster.knowledge.mark(kind, result);
    }
    Ok(())
}

/// A tenant may list in their own namespaces what they may not list everywhere.
pub async fn load_within(api: &Api, namespaces: &[String], cluster: &mut Cluster) {
    let refused: Vec<Kind> =
        cluster.kinds.listed().filter(|kind| kind.is_namespaced() && !cluster.knowledge.knows(*kind)).collect();
    let shared = Mutex::new(&mut *cluster);
    let put = |object| shared.lock().put(object);
    let mut read = Vec::new();
    for namespace in namespaces {
        let list = async |kind: &Kind| api.list(*kind, namespace, &put).await.ok().map(|()| *kind);
        let kinds: Vec<_> = futures::stream::iter(&refused).map(list).buffered(CONCURRENT_LISTS).collect().await;
        let kinds: KindSet = kinds.into_iter().flatten().collect();
        if kinds.iter().any(Kind::shows_access) {
            read.push((namespace.clone(), kinds));
        }
    }
    // A namespace that is closed altogether stays unknown, and spoils no other.
    for (namespace, kinds) in read {
        for kind in kinds.iter() {
            cluster.knowledge.mark_known_in(kind, &namespace);
        }
    }
}

/// Passes on every object of these kinds, and says how each kind fared.
pub async fn read_all(
    api: &Api,
    kinds: impl IntoIterator<Item = Kind>,
    found: &(dyn Fn(Result<Object, SetAside>) + Sync),
) -> Vec<(Kind, Result<(), String>)> {
    let read = |kind| async move { (kind, api.list(kind, "", found).await) };
    futures::stream::iter(kinds).map(read).buffered(CONCURRENT_LISTS).collect().await
}

/// Runs a future from a command that is otherwise synchronous.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the runtime")?
        .block_on(future)
}
