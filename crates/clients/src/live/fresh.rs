//! Reads objects again just before the webhook acts, since a watch lags an apply by a few milliseconds.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

use foregate_cluster::Cluster;
use foregate_cluster::knowledge::SetAside;
use foregate_cluster::record::{Read, ReadScope};
use foregate_model::{Kind, Object, ObjectRef};
use futures::future::{join_all, try_join_all};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::api::ListParams;
use parking_lot::Mutex;
use serde::Deserialize;

use super::Api;
use super::api::describe;
use super::raw::Head;

/// A set with more objects than this, or with more metadata, is not confirmed.
const SET_LIMIT: u32 = 500;
const SET_BYTES: usize = 900_000;
/// Nor is one in which more objects than this are newer than the cache.
const CHANGED_LIMIT: usize = 16;
/// ReplicaSets with one of these labels are copies of a template, and there are ten for each workload.
const COPY_LABELS: [&str; 2] = ["pod-template-hash", "rollouts-pod-template-hash"];

/// An object as it is now, or `None` if it is gone.
type Current = Option<Result<Object, SetAside>>;

pub struct FreshReads {
    api: Arc<Api>,
    objects: SharedReads<ObjectRef, Current>,
    sets: SharedReads<(Kind, String), Arc<Vec<Head>>>,
}

impl FreshReads {
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, objects: SharedReads(Mutex::default()), sets: SharedReads(Mutex::default()) }
    }

    /// Whether the API server had the kind when it was last asked. This sends no request.
    pub fn is_served(&self, kind: Kind) -> bool {
        self.api.is_known_to_serve(kind)
    }

    /// Brings what each read covers up to what existed at `since` or later, in a private version of the cluster.
    /// A kind for which that fails becomes stale there. Returns whether anything changed.
    pub async fn refresh(
        &self,
        reads: &[Read],
        since: Instant,
        deadline: Instant,
        cluster: &mut Cow<'_, Cluster>,
    ) -> bool {
        let cached: &Cluster = cluster;
        let in_time = |read| async move {
            let answer = tokio::time::timeout_at(deadline.into(), self.differences(read, since, cached)).await;
            answer.unwrap_or_else(|_| Err("the API server was too slow".to_owned()))
        };
        let answers = join_all(reads.iter().map(in_time)).await;
        let changed = answers.iter().any(|answer| !answer.as_ref().is_ok_and(Vec::is_empty));
        for (read, answer) in reads.iter().zip(answers) {
            match answer {
                Ok(differences) => {
                    for (id, current) in differences {
                        match current {
                            Some(object) => cluster.to_mut().put(object),
                            None => cluster.to_mut().remove(&id),
                        }
                    }
                }
                Err(why) => cluster.to_mut().knowledge.mark_lost(read.kind, &why),
            }
        }
        changed
    }

    /// The objects under a read that the cache does not have as they are.
    async fn differences(
        &self,
        read: &Read,
        since: Instant,
        cached: &Cluster,
    ) -> Result<Vec<(ObjectRef, Current)>, String> {
        // A row names another kind without that kind's own row.
        let kind = cached.kinds.in_group(read.kind.group(), read.kind.name()).unwrap_or(read.kind);
        let (wanted, gone) = match &read.scope {
            ReadScope::Anywhere => return Ok(Vec::new()),
            // That changes only when the API server restarts, which the watches notice.
            _ if self.api.is_switched_off(kind) => return Ok(Vec::new()),
            ReadScope::Named(namespace, name) => (vec![ObjectRef::new(kind, namespace, name)], Vec::new()),
            ReadScope::Namespace(namespace) => {
                let heads = self.sets.get((kind, namespace.clone()), since, self.heads(kind, namespace)).await?;
                compare(kind, namespace, &heads, cached)
            }
        };
        if wanted.len() > CHANGED_LIMIT {
            return Err(format!("over {CHANGED_LIMIT} of them are newer than the cache"));
        }
        let current =
            try_join_all(wanted.iter().map(|id| self.objects.get(id.clone(), since, self.object(id)))).await?;
        let differs =
            |(id, current): &(ObjectRef, Current)| match (current, cached.stored(kind, &id.namespace, &id.name)) {
                (Some(Ok(object)), Some(stored)) => object != stored,
                (current, stored) => current.is_some() || stored.is_some(),
            };
        Ok(wanted.into_iter().zip(current).filter(differs).chain(gone.into_iter().map(|id| (id, None))).collect())
    }

    async fn object(&self, id: &ObjectRef) -> Result<Current, String> {
        // A field selector needs only the permission to list, and is safe for any name.
        let name = id.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let named = ListParams::default().fields(&format!("metadata.name={name}"));
        let (items, _) = self.api.page(id.kind, &id.namespace, &named).await.map_err(|error| describe(&error))?;
        Ok(items.first().map(|raw| raw.project(id.kind)))
    }

    /// The metadata of a set.
    async fn heads(&self, kind: Kind, namespace: &str) -> Result<Arc<Vec<Head>>, String> {
        #[derive(Deserialize)]
        struct List {
            items: Option<Vec<Head>>,
            metadata: kube::api::ListMeta,
        }
        let too_large =
            || format!("there are over {SET_LIMIT} of them, or {} kB of metadata, to read again", SET_BYTES / 1000);
        let endpoint = self.api.endpoint(kind, namespace).await.map_err(|error| describe(&error))?;
        let Some(endpoint) = endpoint else { return Ok(Arc::default()) };
        let label_selector =
            if kind == Kind::ReplicaSet { Some(COPY_LABELS.map(|label| format!("!{label}")).join(",")) } else { None };
        let params = ListParams { limit: Some(SET_LIMIT), label_selector, ..ListParams::default() };
        let request = kube::core::Request::new(endpoint.resource_url())
            .list_metadata(&params)
            .map_err(|error| error.to_string())?;
        let response = self.api.client.send(request.map(Into::into)).await.map_err(|error| describe(&error))?;
        let status = response.status();
        let body = Limited::new(response.into_body(), SET_BYTES).collect().await;
        let body =
            body.map_err(|error| if error.is::<LengthLimitError>() { too_large() } else { error.to_string() })?;
        if !status.is_success() {
            return Err(format!("the API server answered {status}"));
        }
        let list: List = serde_json::from_slice(&body.to_bytes()).map_err(|_| "the answer is not a list")?;
        match list.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(_) => Err(too_large()),
            None => Ok(Arc::new(list.items.unwrap_or_default())),
        }
    }
}

/// The objects of a set whose version is new, and those that are gone.
fn compare(kind: Kind, namespace: &str, heads: &[Head], cached: &Cluster) -> (Vec<ObjectRef>, Vec<ObjectRef>) {
    let listed = || heads.iter().map(|head| &head.metadata);
    let new = listed().filter(|each| {
        let stored = cached.stored(kind, &each.namespace, &each.name);
        stored.is_none_or(|stored| !stored.meta().resource_version.is(&each.resource_version))
    });
    let present: HashSet<(&str, &str)> = listed().map(|each| (each.namespace.as_str(), each.name.as_str())).collect();
    let gone = cached.stored_in(kind, namespace).filter(|stored| {
        let meta = stored.meta();
        let was_left_out = kind == Kind::ReplicaSet && COPY_LABELS.iter().any(|label| meta.labels.has(label));
        !was_left_out && !present.contains(&(meta.namespace.as_str(), meta.name.as_str()))
    });
    (new.map(|each| ObjectRef::new(kind, &each.namespace, &each.name)).collect(), gone.map(Object::id).collect())
}

/// The latest read of one thing, and when it began. Its lock is held while a read is under way.
type Slot<V> = tokio::sync::Mutex<Option<(Instant, Result<V, String>)>>;

struct SharedReads<K, V>(Mutex<HashMap<K, Weak<Slot<V>>>>);

impl<K: Eq + std::hash::Hash, V: Clone> SharedReads<K, V> {
    /// Requests that wait behind one read all share the next. An earlier read might have missed their own apply.
    async fn get(&self, key: K, since: Instant, read: impl Future<Output = Result<V, String>>) -> Result<V, String> {
        let slot = self.slot(key);
        let mut latest = slot.lock().await;
        match latest.as_ref() {
            Some((started, answer)) if *started >= since => answer.clone(),
            _ => latest.insert((Instant::now(), read.await)).1.clone(),
        }
    }

    fn slot(&self, key: K) -> Arc<Slot<V>> {
        let mut slots = self.0.lock();
        slots.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            slots.retain(|_, slot| slot.strong_count() > 0);
            let slot = Arc::default();
            slots.insert(key, Arc::downgrade(&slot));
            slot
        })
    }
}
