//! Keeps a shared cluster current.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};

use super::SharedCluster;
use super::api::{self, Api, Raw};
use crate::cluster::Cluster;
use crate::model::{Kind, hash_of};

/// How often a kind that is not served is tried again.
const RECHECK: Duration = Duration::from_secs(5);
/// Secrets are forbidden by default, and each refusal is a line in the audit log, so retries slow down to this.
const RECHECK_REFUSED: Duration = Duration::from_secs(300);
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// Events that are ready together are published together.
const BATCH: usize = 250;

/// Starts one task for each kind, and one for the server's version.
pub fn start(api: &Arc<Api>, cluster: &Arc<SharedCluster>) {
    for kind in Kind::watched() {
        tokio::spawn(follow(kind, api.clone(), cluster.clone()));
    }
    tokio::spawn(follow_version(api.clone(), cluster.clone()));
}

/// Whether every kind has been listed or refused once.
pub fn is_synced(cluster: &Cluster) -> bool {
    cluster.version.is_some() && Kind::watched().all(|kind| cluster.has_tried(kind))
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

/// Why a watch ended.
enum End {
    NotServed,
    /// Trying again soon will not help.
    Refused(String),
    Broken(String),
}

impl From<kube::Error> for End {
    fn from(error: kube::Error) -> Self {
        match api::status(&error) {
            Some(404) => Self::NotServed,
            Some(403) => Self::Refused(api::describe(&error)),
            _ => Self::Broken(api::describe(&error)),
        }
    }
}

async fn follow(kind: Kind, api: Arc<Api>, shared: Arc<SharedCluster>) {
    let mut retry = FIRST_RETRY;
    loop {
        let end = watch(kind, &api, &shared).await;
        let was_known = shared.current().knows(kind);
        let pause = match end {
            End::NotServed => {
                api.forget(kind);
                shared.update(|cluster| finish_list(kind, &HashSet::new(), cluster));
                RECHECK
            }
            End::Refused(why) => {
                mark_unreadable(kind, &why, &shared);
                retry = if was_known { RECHECK } else { (retry * 2).clamp(RECHECK, RECHECK_REFUSED) };
                retry
            }
            // Before the first sync, staying unready says more than an unknown kind would.
            End::Broken(why) => {
                if shared.current().has_tried(kind) {
                    mark_unreadable(kind, &why, &shared);
                } else {
                    tracing::warn!(%kind, why, "cannot list");
                }
                retry = if was_known { FIRST_RETRY } else { (retry * 2).min(RECHECK) };
                retry
            }
        };
        tokio::time::sleep(pause).await;
    }
}

/// What is stored of the kind may now be out of date, so no rule may rely on it.
fn mark_unreadable(kind: Kind, why: &str, shared: &SharedCluster) {
    let cluster = shared.current();
    if cluster.knows(kind) || !cluster.has_tried(kind) {
        tracing::warn!(%kind, why, "cannot watch; rules that need this kind are skipped");
    }
    shared.update(|cluster| cluster.mark_unreadable(kind, why));
}

async fn watch(kind: Kind, api: &Api, shared: &SharedCluster) -> End {
    let endpoint = match api.endpoint(kind, "").await {
        Ok(Some(endpoint)) => endpoint,
        Ok(None) => return End::NotServed,
        Err(error) => return error.into(),
    };
    let config = watcher::Config::default().page_size(api::page_size(kind));
    let mut batches = std::pin::pin!(watcher::watcher(endpoint, config).ready_chunks(BATCH));
    let mut listed = HashSet::new();
    while let Some(batch) = batches.next().await {
        let mut end = None;
        shared
            .update(|cluster| end = batch.into_iter().find_map(|event| apply(kind, event, &mut listed, cluster).err()));
        if let Some(end) = end {
            return end;
        }
        tokio::task::yield_now().await;
    }
    End::Broken("the watch ended".to_owned())
}

/// A list is applied in place, so that a second copy of a large kind is never held.
fn apply(
    kind: Kind,
    event: watcher::Result<Event<Raw>>,
    listed: &mut HashSet<u64>,
    cluster: &mut Cluster,
) -> Result<(), End> {
    let project = |raw: Raw| raw.project(kind).map_err(End::Refused);
    match event {
        Ok(Event::Init) => listed.clear(),
        Ok(Event::InitApply(raw)) => {
            let object = project(raw)?;
            listed.insert(hash_of(object.id()));
            cluster.insert(object);
        }
        Ok(Event::InitDone) => finish_list(kind, &std::mem::take(listed), cluster),
        Ok(Event::Apply(raw)) => cluster.insert(project(raw)?),
        Ok(Event::Delete(raw)) => cluster.remove(&project(raw)?.id()),
        // The watcher resumes a dropped connection by itself. Failing to is the next error.
        Err(watcher::Error::WatchFailed(error)) if api::status(&error).is_none() => {}
        Err(
            watcher::Error::InitialListFailed(error)
            | watcher::Error::WatchStartFailed(error)
            | watcher::Error::WatchFailed(error),
        ) => {
            return Err(error.into());
        }
        Err(watcher::Error::WatchError(status)) => return Err(kube::Error::Api(status).into()),
        Err(error) => return Err(End::Broken(error.to_string())),
    }
    Ok(())
}

fn finish_list(kind: Kind, listed: &HashSet<u64>, cluster: &mut Cluster) {
    if cluster.has_tried(kind) {
        cluster.ids(kind).iter().filter(|id| !listed.contains(&hash_of(id))).for_each(|id| cluster.remove(id));
    }
    cluster.mark_known(kind);
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::model::Object;
    use crate::sources::manifests::{objects_in, single_value};

    fn deployed(file: &str) -> String {
        std::fs::read_to_string(format!("{}/deploy/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    #[test]
    fn the_chart_grants_just_what_is_watched() {
        let mut watched: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for kind in Kind::watched().filter(|kind| *kind != Kind::Secret) {
            watched.entry(kind.group()).or_default().insert(kind.resource());
        }
        let granted = single_value(&deployed("chart/watched.yaml")).unwrap();
        assert_eq!(granted, serde_json::json!(watched), "edit deploy/chart/watched.yaml, then run deploy/generate.sh");
    }

    #[test]
    fn the_chart_sends_just_what_is_admitted() {
        let objects = objects_in(&deployed("plain/foregate.yaml"), "default").unwrap();
        let hook = objects.iter().find_map(|object| match object {
            Object::MutatingWebhookConfiguration(configuration) => configuration.webhooks.first(),
            _ => None,
        });
        for kind in Kind::served() {
            assert_eq!(hook.unwrap().sees_creation_of(kind.group(), kind.resource()), kind.is_admitted(), "{kind}");
        }
    }
}
