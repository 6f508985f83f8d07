//! Reads a cluster a kind and a namespace at a time, as they are found to be needed.

use std::collections::BTreeSet;

use foregate_cluster::Cluster;
use foregate_model::Kind;
use foregate_model::kinds::kind::KindSource;
use futures::StreamExt;
use parking_lot::Mutex;

use super::Api;

/// Most of these lists are small, and many are of kinds that the cluster does not serve.
const CONCURRENT_LISTS: usize = 12;

/// A kind in a namespace or, if that is empty, in all.
pub type Part = (Kind, String);

#[derive(Default)]
pub struct Partial {
    tried: BTreeSet<Part>,
}

impl Partial {
    /// Says whether any part was new.
    pub async fn read(&mut self, wanted: BTreeSet<Part>, api: &Api, cluster: &mut Cluster) -> bool {
        let is_pending = |kind: Kind, namespace: &str| {
            let part = (kind, namespace.to_owned());
            wanted.contains(&part) && !self.tried.contains(&part) && !cluster.knowledge.knows_in(kind, namespace)
        };
        let is_new = |(kind, namespace): &&Part| {
            kind.origin() != KindSource::Outside
                && is_pending(*kind, namespace)
                && (namespace.is_empty() || !is_pending(*kind, ""))
        };
        let new: Vec<Part> = wanted.iter().filter(is_new).cloned().collect();
        let shared = Mutex::new(&mut *cluster);
        let put = |object| shared.lock().put(object);
        let list = async |(kind, namespace): &Part| api.list(*kind, namespace, &put).await;
        let results: Vec<_> = futures::stream::iter(&new).map(list).buffered(CONCURRENT_LISTS).collect().await;
        for ((kind, namespace), result) in new.iter().cloned().zip(results) {
            note_list(kind, &namespace, result, cluster);
        }
        self.tried.extend(new.iter().cloned());
        !new.is_empty()
    }
}

/// Records how the list of one part went. It takes nothing away from what is known of the kind elsewhere.
pub(super) fn note_list(kind: Kind, namespace: &str, result: Result<(), String>, cluster: &mut Cluster) {
    match result {
        Ok(()) if namespace.is_empty() => cluster.knowledge.mark_known(kind),
        Ok(()) if cluster.knowledge.knows_in(kind, namespace) => {}
        Ok(()) => cluster.knowledge.mark_known_in(kind, namespace),
        Err(_) if cluster.knowledge.knows(kind) => {}
        Err(why) => cluster.knowledge.mark_unreadable(kind, &why),
    }
}
