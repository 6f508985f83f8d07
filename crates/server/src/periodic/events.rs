//! One Warning Event for each finding.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use foregate_clients::live::Api;
use foregate_model::ObjectRef;
use foregate_model::kinds::kind::KindSource;
use foregate_model::values::text::printable;
use foregate_report::Entry;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::coverage::Coverage;
use super::published::{Bodies, INPUTS, Published, reference};
use crate::writes;
use crate::writes::explained;

/// Each Event costs the API server a read and a write in every audit.
const EVENT_LIMIT: usize = 500;
const MESSAGE_LIMIT: usize = 1024;

pub async fn publish(api: &Api, entries: &[Entry], coverage: &Coverage) -> Result<()> {
    let published = Published::find(&api.client, writes::resource("", "v1", "Event")).await?.context("not served")?;
    let now = json!(jiff::Timestamp::now().round(jiff::Unit::Second)?);
    let mut wanted = still_standing(&published.existing, entries, coverage);
    let mut failures = Vec::new();
    for entry in fair_share(entries) {
        let judged = &entry.judged;
        let key = key_of(entry);
        let uid = match uid_of(api, &judged.object).await {
            Ok(Some(uid)) => uid,
            Ok(None) => continue,
            Err(error) => {
                failures.push(error.context(judged.object.to_string()));
                continue;
            }
        };
        let earlier = |field| published.existing.get(&key)?.get(field);
        let mut message = printable(format!("[{}] {}; help: {}", judged.rule, judged.message(), judged.finding.fix));
        message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
        let mut object = reference(&judged.object);
        json_patch::merge(&mut object, &json!({"uid": uid}));
        let event = json!({
            "metadata": {"annotations": {INPUTS: coverage.inputs_of(judged)}},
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

fn key_of(Entry { judged, fingerprint, .. }: &Entry) -> (String, String) {
    // Events about objects without a namespace must be in `default`.
    let namespace = if judged.object.namespace.is_empty() { "default" } else { &judged.object.namespace };
    (namespace.to_owned(), format!("foregate.{fingerprint}"))
}

/// The Events whose faults are not known to be cured. They stay, even if this audit does not write them again.
fn still_standing(existing: &Bodies, entries: &[Entry], coverage: &Coverage) -> Bodies {
    let found: BTreeSet<(String, String)> = entries.iter().map(key_of).collect();
    let mut standing = existing.clone();
    standing.retain(|key, event| {
        let inputs = event["metadata"]["annotations"][INPUTS].as_str().unwrap_or_default();
        found.contains(key) || coverage.may_have_missed(&event["involvedObject"], inputs)
    });
    standing
}

/// The worst finding of each namespace, then the second worst of each, and so on up to the limit.
fn fair_share(entries: &[Entry]) -> Vec<&Entry> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut ranked = Vec::new();
    for entry in entries {
        let count = counts.entry(&entry.judged.object.namespace).or_default();
        ranked.push((*count, entry));
        *count += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(EVENT_LIMIT).map(|(_, entry)| entry).collect()
}

/// kubectl and Argo CD find an object's Events by its uid, which the cache does not keep. `None` if it is gone.
async fn uid_of(api: &Api, id: &ObjectRef) -> Result<Option<String>> {
    if id.kind.origin() == KindSource::Outside {
        return Ok(None);
    }
    let Some(endpoint) = api.endpoint(id.kind, &id.namespace).await.map_err(explained)? else { return Ok(None) };
    let named = ListParams::default().fields(&format!("metadata.name={}", id.name));
    Ok(endpoint.list_metadata(&named).await.map_err(explained)?.items.pop().and_then(|object| object.metadata.uid))
}
