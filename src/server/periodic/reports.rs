//! OpenReports: a Report for each namespace with findings, and a ClusterReport for objects without one.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::published::{Bodies, Published, reference};
use crate::engine::batch::Severity;
use crate::report::Entry;
use crate::rules::family_of;
use crate::server::writes;

/// Keeps a report well within the size of an object in etcd. Its summary counts all.
const RESULT_LIMIT: usize = 500;

pub async fn publish(client: &kube::Client, entries: &[Entry]) -> Result<()> {
    let mut by_namespace: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    entries.iter().for_each(|entry| by_namespace.entry(&entry.judged.object.namespace).or_default().push(entry));
    let all = by_namespace
        .iter()
        .map(|(namespace, entries)| (((*namespace).to_owned(), "foregate".to_owned()), report(entries)));
    let (of_cluster, namespaced): (Bodies, Bodies) = all.partition(|((namespace, _), _)| namespace.is_empty());
    let mut result = Ok(());
    for (kind, wanted) in [("ClusterReport", of_cluster), ("Report", namespaced)] {
        if let Some(published) = Published::find(client, writes::resource("openreports.io", "v1alpha1", kind)).await? {
            result = published.replace_with(wanted).await.and(result);
        }
    }
    result
}

fn report(entries: &[&Entry]) -> Value {
    let failed = entries.iter().filter(|entry| entry.severity == Severity::Error).count();
    json!({
        "source": "foregate",
        "summary": {"pass": 0, "fail": failed, "warn": entries.len() - failed, "error": 0, "skip": 0},
        "results": entries.iter().take(RESULT_LIMIT).map(|entry| result(entry)).collect::<Vec<_>>(),
    })
}

fn result(entry: &Entry) -> Value {
    let judged = &entry.judged;
    let (result, severity) = if entry.severity == Severity::Error { ("fail", "high") } else { ("warn", "low") };
    json!({
        "source": "foregate",
        "category": family_of(judged.rule),
        "policy": judged.rule,
        "result": result,
        "severity": severity,
        "message": entry.explanation(),
        "resources": [reference(&judged.object)],
        "properties": {"verdict": judged.finding.verdict, "action": judged.action},
    })
}
