//! Reads objects again just before the webhook acts, since a watch lags an apply by a few milliseconds.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;

use super::Api;
use crate::cluster::Cluster;
use crate::model::{Basis, Object, ObjectRef};

/// The latest read of one basis. Its lock is held while a read is under way.
type Slot = tokio::sync::Mutex<Option<Read>>;

#[derive(Clone)]
struct Read {
    started: Instant,
    objects: Result<Arc<Vec<Object>>, String>,
}

pub struct FreshReads {
    api: Arc<Api>,
    slots: Mutex<HashMap<Basis, Weak<Slot>>>,
}

impl FreshReads {
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, slots: Mutex::default() }
    }

    /// Replaces, in a private version of the cluster, each basis with what existed at `since` or later.
    pub async fn refresh(&self, bases: &[Basis], since: Instant, cluster: &mut Cluster) -> Result<(), String> {
        let reads = futures::future::try_join_all(bases.iter().map(|basis| self.read(basis, since))).await?;
        for (basis, objects) in bases.iter().zip(reads) {
            let stored = match &basis.name {
                Some(name) => vec![ObjectRef::new(basis.kind, &basis.namespace, name)],
                None => cluster.ids(basis.kind, &basis.namespace),
            };
            stored.iter().for_each(|id| cluster.remove(id));
            objects.iter().for_each(|object| cluster.insert(object.clone()));
        }
        Ok(())
    }

    /// Requests that wait behind one read all share the next. An earlier read might have missed their own apply.
    async fn read(&self, basis: &Basis, since: Instant) -> Result<Arc<Vec<Object>>, String> {
        let slot = self.slot(basis);
        let mut latest = slot.lock().await;
        if let Some(read) = latest.as_ref().filter(|read| read.started >= since) {
            return read.objects.clone();
        }
        let (started, found) = (Instant::now(), Mutex::new(Vec::new()));
        let result = self.api.read(basis, &|object| found.lock().push(object)).await;
        let objects =
            result.map(|()| Arc::new(found.into_inner())).map_err(|why| format!("{}: {why}", basis.kind.plural()));
        latest.insert(Read { started, objects }).objects.clone()
    }

    fn slot(&self, basis: &Basis) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        slots.get(basis).and_then(Weak::upgrade).unwrap_or_else(|| {
            slots.retain(|_, slot| slot.strong_count() > 0);
            let slot = Arc::default();
            slots.insert(basis.clone(), Arc::downgrade(&slot));
            slot
        })
    }
}
