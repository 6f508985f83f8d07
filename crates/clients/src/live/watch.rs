//! Keeps a shared cluster current, and marks each kind for which it cannot.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use foregate_cluster::Cluster;
use foregate_cluster::knowledge::SetAside;
use foregate_model::kinds::kind::KindSource;
use foregate_model::{Kind, KindSet, Object, hash_of};
use futures::StreamExt;
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};

use super::api::Api;
use super::heartbeat::{Heartbeat, Signs, WATCH_SECONDS};
use super::raw::Raw;
use super::{SharedCluster, api, optional};

/// How often a kind that is not served is tried again.
pub(super) const RECHECK: Duration = Duration::from_secs(5);
/// Secrets are forbidden by default, and each refusal is a line in the audit log, so retries slow down to this.
const RECHECK_REFUSED: Duration = Duration::from_secs(300);
/// A watch that has given no sign of life for this long is stale.
const QUIET_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 10);
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The server stays unready through this many failures of the first list of a built-in kind.
const FAILURES_AT_START: u32 = 3;
/// Events that are ready together are published together.
const BATCH: usize = 250;
/// All kinds are listed at once, so their pages make the peak of memory. In a cluster, more requests cost little.
const PAGE_LIMIT: u32 = 50;

/// Starts one task for each kind that every cluster has, one for all the others, and one for the server's version.
pub fn start(api: &Arc<Api>, cluster: &Arc<SharedCluster>) {
    for kind in Kind::watched().filter(|kind| kind.origin() == KindSource::Core) {
        tokio::spawn(follow(kind, api.clone(), cluster.clone()));
    }
    tokio::spawn(optional::follow_all(api.clone(), cluster.clone()));
    tokio::spawn(follow_version(api.clone(), cluster.clone()));
}

/// Whether every kind with a projection has been listed or refused once.
pub fn is_synced(cluster: &Cluster) -> bool {
    static WATCHED: LazyLock<KindSet> = LazyLock::new(|| Kind::watched().collect());
    cluster.version.is_some() && cluster.knowledge.has_tried_all(&WATCHED)
}

async fn follow_version(api: Arc<Api>, cluster: Arc<SharedCluster>) {
    loop {
        let version = api.version().await;
        match &version {
            Ok(version) => cluster.update(|cluster| cluster.version = Some(version.as_str().into())),
            Err(error) => tracing::warn!(error = format!("{error:#}"), "cannot read the server's version"),
        }
        tokio::time::sleep(Duration::from_secs(if version.is_ok() { 60 } else { 1 })).await;
    }
}

/// Why a watcher was given up. It recovers from anything else by itself.
enum End {
    NotServed,
    Refused(String),
}

/// What is known of one kind's watch.
struct WatchState {
    kind: Kind,
    shared: Arc<SharedCluster>,
    /// The objects of the list that is under way.
    listing: Option<HashSet<u64>>,
    /// Whether anything was ever stored, which a new list may no longer have.
    has_stored: bool,
    listed_at: Option<Instant>,
    /// The last failure, until a list or a whole watch has made up for it.
    failure: Option<(Instant, String)>,
    failures: u32,
}

pub(super) async fn follow(kind: Kind, api: Arc<Api>, shared: Arc<SharedCluster>) {
    let mut follower =
        WatchState { kind, shared, listing: None, has_stored: false, listed_at: None, failure: None, failures: 0 };
    let mut refused_pause = RECHECK;
    loop {
        let end = match api.resource(kind).await {
            Ok(Some(resource)) => Some(follower.watch(&api.client, &resource).await),
            Ok(None) => Some(End::NotServed),
            Err(error) => follower.fail(&error),
        };
        let was_current = follower.shared.current().knowledge.is_current(kind);
        let pause = match end {
            Some(End::NotServed) => {
                api.forget(kind);
                follower.shared.update(|cluster| finish_list(kind, Some(&HashSet::new()), cluster));
                tokio::time::sleep(RECHECK).await;
                while api.lacks(kind, RECHECK / 2).await {
                    tokio::time::sleep(RECHECK).await;
                }
                Duration::ZERO
            }
            Some(End::Refused(why)) => {
                follower.publish(Some(why));
                refused_pause = if was_current { RECHECK } else { refused_pause.min(RECHECK_REFUSED) };
                let doubled = refused_pause * 2;
                std::mem::replace(&mut refused_pause, doubled)
            }
            None => {
                follower.publish(follower.failure_to_tell());
                RECHECK
            }
        };
        tokio::time::sleep(pause).await;
    }
}

impl WatchState {
    async fn watch(&mut self, client: &kube::Client, resource: &kube::api::ApiResource) -> End {
        let heartbeat = Heartbeat::new();
        let shared = self.shared.clone();
        let config =
            watcher::Config::default().page_size(api::page_size(self.kind).min(PAGE_LIMIT)).timeout(WATCH_SECONDS);
        let events = watcher::watcher(kube::Api::<Raw>::all_with(heartbeat.client(client), resource), config);
        let mut batches = std::pin::pin!(events.default_backoff().ready_chunks(BATCH));
        loop {
            if let Ok(batch) = tokio::time::timeout(LOOK_EVERY, batches.next()).await {
                let Some(batch) = batch else { return End::Refused("the watch ended".to_owned()) };
                let mut end = None;
                shared.update(|cluster| end = batch.into_iter().find_map(|event| self.apply(event, cluster)));
                if let Some(end) = end {
                    return end;
                }
                tokio::task::yield_now().await;
            }
            self.look_at(heartbeat.signs());
        }
    }

    /// A list is applied in place, so that a second copy of a large kind is never held.
    fn apply(&mut self, event: watcher::Result<Event<Raw>>, cluster: &mut Cluster) -> Option<End> {
        let kind = self.kind;
        match event {
            Ok(Event::Init) => {
                self.has_stored |=
                    self.listing.replace(HashSet::new()).is_some_and(|unfinished| !unfinished.is_empty());
            }
            Ok(Event::InitApply(raw)) => {
                let read = raw.project(kind);
                let id = read.as_ref().map_or_else(|unparsed| unparsed.id.clone(), Object::id);
                self.listing.get_or_insert_default().insert(hash_of(id));
                put(read, cluster);
            }
            Ok(Event::InitDone) => {
                let listed = self.listing.take().unwrap_or_default();
                finish_list(kind, self.has_stored.then_some(&listed), cluster);
                self.has_stored = true;
                self.listed_at = Some(Instant::now());
                self.failure = None;
            }
            Ok(Event::Apply(raw)) => put(raw.project(kind), cluster),
            Ok(Event::Delete(raw)) => cluster.on_delete(&raw.id(kind)),
            Err(error) => return self.fail(&cause_of(error)),
        }
        None
    }

    fn fail(&mut self, error: &kube::Error) -> Option<End> {
        let why = api::describe(error);
        match api::status(error) {
            Some(404) => return Some(End::NotServed),
            Some(403) => return Some(End::Refused(why)),
            _ if self.listed_at.is_none() => tracing::warn!(kind = %self.kind, why, "cannot list; trying again"),
            _ => {}
        }
        self.failure = Some((Instant::now(), why));
        // While the API server itself is away, no kind is to blame.
        self.failures += u32::from(self.shared.current().version.is_some());
        None
    }

    /// Before the first sync, staying unready for a while says more than an unknown built-in kind would.
    fn failure_to_tell(&self) -> Option<String> {
        let is_starting = !self.shared.current().knowledge.has_tried(self.kind);
        let bears_with = if self.kind.origin() == KindSource::Core { FAILURES_AT_START } else { 1 };
        self.failure.clone().map(|(_, why)| why).filter(|_| !is_starting || self.failures >= bears_with)
    }

    fn look_at(&mut self, signs: Signs) {
        let is_following = self.listing.is_none() && self.listed_at.is_some();
        self.failure.take_if(|(failed, _)| is_following && signs.proven_since > Some(*failed));
        let is_quiet = self.listed_at.is_some_and(|listed| listed.max(signs.heard).elapsed() > QUIET_LIMIT);
        let trouble = self
            .failure_to_tell()
            .or_else(|| if is_quiet { Some("the watch has gone silent".to_owned()) } else { None });
        if trouble.is_none() && is_following && !self.shared.current().knowledge.is_current(self.kind) {
            tracing::info!(kind = %self.kind, "the watch works again");
            self.shared.update(|cluster| cluster.knowledge.mark_known(self.kind));
        }
        self.publish(trouble);
    }

    fn publish(&self, trouble: Option<String>) {
        let kind = self.kind;
        let cluster = self.shared.current();
        let Some(why) = trouble.filter(|why| cluster.knowledge.trouble(kind) != Some(why)) else { return };
        if cluster.knowledge.trouble(kind).is_none() {
            tracing::warn!(%kind, why, "cannot watch; nothing that rests on this kind is denied");
        }
        self.shared.update(|cluster| cluster.knowledge.mark_lost(kind, &why));
    }
}

fn put(mut read: Result<Object, SetAside>, cluster: &mut Cluster) {
    read.iter_mut().for_each(Object::compact);
    if let Err(unparsed) = &read
        && cluster.knowledge.set_aside().all(|earlier| earlier != unparsed)
    {
        tracing::warn!(object = %unparsed.id, problem = unparsed.problem, "set aside an object of an unexpected shape");
    }
    cluster.put(read);
}

/// Drops what was stored earlier and is not among `listed`.
fn finish_list(kind: Kind, listed: Option<&HashSet<u64>>, cluster: &mut Cluster) {
    if let Some(listed) = listed {
        for id in cluster.ids(kind).iter().filter(|id| !listed.contains(&hash_of(id))) {
            cluster.on_delete(id);
        }
    }
    cluster.knowledge.mark_known(kind);
}

pub(super) fn cause_of(error: watcher::Error) -> kube::Error {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => error,
        watcher::Error::WatchError(status) => kube::Error::Api(status),
        other => kube::Error::Service(other.into()),
    }
}
