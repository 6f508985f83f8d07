//! Finds the Helm releases whose stored manifests have an API that the upgrade removes.

use std::collections::BTreeMap;

use foregate_clients::live::{Api, pages};
use foregate_manifests::helm_record;
use foregate_model::ObjectRef;
use foregate_model::kinds::manifest::Removal;
use foregate_model::kinds::upgrade::Upgrade;
use kube::api::ListParams;
use serde_json::Value;

use super::{ends_in, text};

/// A record can be a megabyte.
const PAGE_SIZE: u32 = 20;

struct Revision {
    /// Helm upgrades from the last deployed revision, and from a failed one only if there is none.
    rank: (bool, u64),
    /// `None` if the record cannot be read.
    ending: Option<Vec<(ObjectRef, Removal)>>,
}

/// Says whether every release was read.
pub async fn read(api: &Api, namespace: &str, upgrade: &mut Upgrade) -> bool {
    let mut current: BTreeMap<ObjectRef, Revision> = BTreeMap::new();
    let mut unread = Vec::new();
    for resource in ["secrets", "configmaps"] {
        let mut keep = |record: Value| {
            let labels = &record["metadata"]["labels"];
            let mut id = ObjectRef::outside("Release", text(&labels["name"]));
            id.namespace = text(&record["metadata"]["namespace"]).to_owned();
            let rank = (labels["status"] == "deployed", text(&labels["version"]).parse().unwrap_or(0));
            if current.get(&id).is_none_or(|known| known.rank < rank) {
                current.insert(id, Revision { rank, ending: ending_in(&record, resource == "secrets", upgrade) });
            }
        };
        let params = ListParams::default().labels("owner=helm,status in (deployed,failed)").limit(PAGE_SIZE);
        if let Err(why) = pages::list(api, &pages::collection("/api/v1", namespace, resource), params, &mut keep).await
        {
            unread.push(format!("Helm's releases in {resource} could not be read: {why}"));
        }
    }
    for (id, revision) in current {
        match revision.ending {
            Some(ending) if ending.is_empty() => {}
            Some(ending) => drop(upgrade.releases.insert(id, ending)),
            None => unread.push(format!("Helm's record of {id} could not be decoded")),
        }
    }
    let is_complete = unread.is_empty();
    upgrade.unread.extend(unread);
    is_complete
}

fn ending_in(record: &Value, is_secret: bool, upgrade: &Upgrade) -> Option<Vec<(ObjectRef, Removal)>> {
    let with_end = |id: ObjectRef| ends_in(upgrade, id.api_version(), id.kind_name()).map(|end| (id, end));
    Some(helm_record::objects(record, is_secret)?.into_iter().filter_map(with_end).collect())
}
