//! One Warning Event for each finding.

use anyhow::{Context, Result};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::published::{Bodies, Published, reference};
use crate::model::ObjectRef;
use crate::model::kind::Origin;
use crate::model::text::printable;
use crate::report::Entry;
use crate::server::writes::{self, explained};
use crate::sources::live::Api;

/// Each Event costs the API server a read and a write in every audit.
const EVENT_LIMIT: usize = 500;
const MESSAGE_LIMIT: usize = 1024;

pub async fn publish(api: &Api, entries: &[Entry]) -> Result<()> {
    let published = Published::find(&api.client, writes::resource("", "v1", "Event")).await?.context("not served")?;
    let now = json!(jiff::Timestamp::now().round(jiff::Unit::Second)?);
    let (mut wanted, mut failures) = (Bodies::new(), Vec::new());
    for Entry { judged, fingerprint, .. } in entries.iter().take(EVENT_LIMIT) {
        // Events about objects without a namespace must be in `default`.
        let namespace = if judged.object.namespace.is_empty() { "default" } else { &judged.object.namespace };
        let key = (namespace.to_owned(), format!("foregate.{fingerprint}"));
        let uid = match uid_of(api, &judged.object).await {
            Ok(Some(uid)) => uid,
            Ok(None) => continue,
            Err(error) => {
                // The finding stands, so its last Event does too.
                wanted.extend(published.existing.get(&key).map(|last| (key.clone(), last.clone())));
                failures.push(error.context(judged.object.to_string()));
                continue;
            }
        };
        let earlier = |field| published.existing.get(&key)?.get(field);
        let mut message = printable(&format!("[{}] {}; fix: {}", judged.rule, judged.message(), judged.finding.fix));
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        let mut object = reference(&judged.object);
        json_patch::merge(&mut object, &json!({"uid": uid}));
        let event = json!({
            "type": "Warning",
            "reason": "Foregate",
            "message": message,
            "involvedObject": object,
            "source": {"component": "foregate"},
            "firstTimestamp": earlier("firstTimestamp").unwrap_or(&now),
            "lastTimestamp": now,
            "count": earlier("count").and_then(Value::as_u64).unwrap_or(0).saturating_add(1),
        });
        wanted.insert(key, event);
    }
    if let Some(first) = failures.first() {
        tracing::warn!(findings = failures.len(), error = format!("{first:#}"), "some findings got no new Event");
    }
    published.replace_with(wanted).await
}

/// kubectl and Argo CD find an object's Events by its uid, which the cache does not keep. `None` if it is gone.
async fn uid_of(api: &Api, id: &ObjectRef) -> Result<Option<String>> {
    if id.kind.origin() == Origin::Outside {
        return Ok(None);
    }
    let Some(endpoint) = api.endpoint(id.kind, &id.namespace).await.map_err(explained)? else { return Ok(None) };
    let named = ListParams::default().fields(&format!("metadata.name={}", id.name));
    Ok(endpoint.list_metadata(&named).await.map_err(explained)?.items.pop().and_then(|object| object.metadata.uid))
}
