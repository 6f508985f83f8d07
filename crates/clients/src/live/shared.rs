//! The cluster that watches write and reviews read.

use std::sync::Arc;

use arc_swap::ArcSwap;
use foregate_cluster::Cluster;
use parking_lot::Mutex;

/// Readers never wait: a writer changes its own version and then publishes it.
pub struct SharedCluster {
    published: ArcSwap<Cluster>,
    writer: Mutex<()>,
}

impl SharedCluster {
    pub fn new(cluster: Cluster) -> Self {
        Self { published: ArcSwap::from_pointee(cluster), writer: Mutex::new(()) }
    }

    pub fn current(&self) -> Arc<Cluster> {
        self.published.load_full()
    }

    pub fn update(&self, change: impl FnOnce(&mut Cluster)) {
        let _only_writer = self.writer.lock();
        let mut next = Cluster::clone(&self.published.load());
        change(&mut next);
        self.published.store(Arc::new(next));
    }
}
