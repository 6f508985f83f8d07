//! Reads objects again just before the webhook acts, since a watch lags an apply by a few milliseconds.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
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

    /// Brings each basis up to what existed at `since` or later, in a private version of the cluster.
    /// Returns whether that changed anything.
    pub async fn refresh(
        &self,
        bases: &[Basis],
        since: Instant,
        cluster: &mut Cow<'_, Cluster>,
    ) -> Result<bool, String> {
        let mut changed = false;
        let reads = futures::future::try_join_all(bases.iter().map(|basis| self.read(basis, since))).await?;
        for (basis, objects) in bases.iter().zip(reads) {
            let present: HashSet<ObjectRef> = objects.iter().map(Object::id).collect();
            let stored = match &basis.name {
                Some(name) => vec![ObjectRef::new(basis.kind, &basis.namespace, name)],
                None => cluster.stored_in(basis.kind, &basis.namespace).map(Object::id).collect(),
            };
            for gone in stored.iter().filter(|id| !present.contains(id)) {
                cluster.to_mut().remove(gone);
                changed = true;
            }
            for object in objects.iter() {
                if cluster.stored(object.kind(), &object.meta().namespace, &object.meta().name) != Some(object) {
                    cluster.to_mut().insert(object.clone());
                    changed = true;
                }
            }
        }
        Ok(changed)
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
