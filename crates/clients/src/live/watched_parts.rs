//! Keeps a few parts of a cluster current, for as long as one command runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use foregate_cluster::Cluster;
use foregate_model::kinds::kind::KindSource;
use foregate_model::{Kind, ObjectRef};
use futures::StreamExt;
use kube::runtime::watcher;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::Api;
use super::api::{JUST_NOW, describe, page_size, status};
use super::heartbeat::WATCH_SECONDS;
use super::partial::{Part, note_list};
use super::watch::cause_of;

/// The pause before a part is listed again, after its watch has failed.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
enum PartState {
    Listing,
    /// It is watched, or there is nothing that may be read.
    Settled,
    /// With the reason.
    Lost(String),
}

struct Picture {
    cluster: Cluster,
    parts: BTreeMap<Part, PartState>,
}

/// The watches end when this is dropped.
pub struct WatchedParts {
    api: Arc<Api>,
    picture: Arc<Mutex<Picture>>,
    tasks: JoinSet<()>,
}

/// Why the cluster cannot be judged just now.
pub enum NotCurrent {
    Listing,
    Lost(String),
}

impl WatchedParts {
    pub fn new(api: Arc<Api>, cluster: Cluster) -> Self {
        Self { api, picture: Arc::new(Mutex::new(Picture { cluster, parts: BTreeMap::new() })), tasks: JoinSet::new() }
    }

    /// Says whether any part was new.
    pub fn watch(&mut self, wanted: BTreeSet<Part>) -> bool {
        let mut picture = self.picture.lock();
        let before = picture.parts.len();
        for part in wanted.into_iter().filter(|(kind, _)| kind.origin() != KindSource::Outside) {
            if !picture.parts.contains_key(&part) && !picture.cluster.knowledge.knows_in(part.0, &part.1) {
                picture.parts.insert(part.clone(), PartState::Listing);
                self.tasks.spawn(PartWatch { part, api: self.api.clone(), picture: self.picture.clone() }.run());
            }
        }
        picture.parts.len() > before
    }

    pub fn current(&self) -> Result<Cluster, NotCurrent> {
        let picture = self.picture.lock();
        for state in picture.parts.values() {
            if let PartState::Lost(why) = state {
                return Err(NotCurrent::Lost(why.clone()));
            }
        }
        if picture.parts.values().any(|state| *state == PartState::Listing) {
            return Err(NotCurrent::Listing);
        }
        Ok(picture.cluster.clone())
    }
}

struct PartWatch {
    part: Part,
    api: Arc<Api>,
    picture: Arc<Mutex<Picture>>,
}

impl PartWatch {
    /// Whatever ends a watch, the part is listed again. That covers a restart and an expired version alike.
    async fn run(self) {
        let (kind, _) = self.part;
        let mut was_listed = false;
        loop {
            let Err(error) = self.list_and_watch(&mut was_listed).await else { return self.settle(Ok(())) };
            match status(&error) {
                Some(404) => return self.settle(Ok(())),
                // A kind that cannot be had must not hold up the others. Without a status, the server itself is away.
                Some(code) if !was_listed && (code == 403 || kind.origin() == KindSource::Optional) => {
                    return self.settle(Err(describe(&error)));
                }
                _ => self.set(PartState::Lost(format!("cannot watch {}: {}", kind.plural(), describe(&error)))),
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// It returns `Ok` only if the kind is not served.
    async fn list_and_watch(&self, was_listed: &mut bool) -> Result<(), kube::Error> {
        let (kind, namespace) = &self.part;
        if self.api.lacks(*kind, JUST_NOW).await {
            return Ok(());
        }
        let Some(endpoint) = self.api.endpoint(*kind, namespace).await? else { return Ok(()) };
        let config = watcher::Config::default().page_size(page_size(*kind)).timeout(WATCH_SECONDS);
        let mut events = watcher::watcher(endpoint.clone(), config.clone()).boxed();
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(raw)) => {
                    listed.insert(raw.id(*kind));
                    self.change(|cluster| cluster.put(raw.project(*kind)));
                }
                Ok(Event::InitDone) => {
                    self.change(|cluster| self.drop_all_but(&listed, cluster));
                    self.settle(Ok(()));
                    *was_listed = true;
                }
                Ok(Event::Apply(raw)) => self.change(|cluster| cluster.put(raw.project(*kind))),
                Ok(Event::Delete(raw)) => self.change(|cluster| cluster.remove(&raw.id(*kind))),
                // A user who may list and not watch is served by lists.
                Err(watcher::Error::WatchStartFailed(error)) if status(&error) == Some(403) => {
                    tokio::time::sleep(PAUSE).await;
                    events = watcher::watcher(endpoint.clone(), config.clone()).boxed();
                }
                Err(error) => return Err(cause_of(error)),
            }
        }
        Ok(())
    }

    /// Once the kind is watched in all namespaces, only that watch writes, so that no older event undoes a newer one.
    fn change(&self, change: impl FnOnce(&mut Cluster)) {
        let (kind, namespace) = &self.part;
        let cluster = &mut self.picture.lock().cluster;
        if namespace.is_empty() || !cluster.knowledge.knows_in(*kind, "") {
            change(cluster);
        }
    }

    fn drop_all_but(&self, listed: &HashSet<ObjectRef>, cluster: &mut Cluster) {
        let (kind, namespace) = &self.part;
        for id in cluster.ids(*kind) {
            if (namespace.is_empty() || id.namespace == *namespace) && !listed.contains(&id) {
                cluster.remove(&id);
            }
        }
    }

    fn settle(&self, result: Result<(), String>) {
        let (kind, namespace): &(Kind, String) = &self.part;
        note_list(*kind, namespace, result, &mut self.picture.lock().cluster);
        self.set(PartState::Settled);
    }

    fn set(&self, state: PartState) {
        self.picture.lock().parts.insert(self.part.clone(), state);
    }
}
