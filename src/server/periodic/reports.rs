//! OpenReports: a Report for each namespace with findings or exceptions, and a ClusterReport for objects without one.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::published::{Bodies, Published, reference};
use crate::engine::batch::Severity;
use crate::engine::{Lapsed, Suppressed};
use crate::model::ObjectRef;
use crate::model::text::printable;
use crate::report::{Entry, Report};
use crate::rules::family_of;
use crate::server::writes;

/// Keeps a report well within the size of an object in etcd. Its summary counts all.
const RESULT_LIMIT: usize = 500;

#[derive(Default)]
struct Results {
    listed: Vec<Value>,
    counts: BTreeMap<&'static str, usize>,
}

pub async fn publish(client: &kube::Client, report: &Report) -> Result<()> {
    let mut by_namespace: BTreeMap<String, Results> = BTreeMap::new();
    let mut add = |object: &ObjectRef, rule: &str, result: &'static str, details: &dyn Fn() -> Value| {
        let results = by_namespace.entry(object.namespace.clone()).or_default();
        *results.counts.entry(result).or_default() += 1;
        if results.listed.len() < RESULT_LIMIT {
            let mut whole = json!({
                "source": "foregate",
                "category": family_of(rule),
                "policy": rule,
                "result": result,
                "resources": [reference(object)],
            });
            json_patch::merge(&mut whole, &details());
            results.listed.push(whole);
        }
    };
    for entry in &report.entries {
        let result = if entry.severity == Severity::Error { "fail" } else { "warn" };
        add(&entry.judged.object, entry.judged.rule, result, &|| of_finding(entry));
    }
    report.lapsed.iter().for_each(|each| add(&each.object, &each.rule, "warn", &|| of_lapse(each)));
    report
        .suppressed
        .iter()
        .for_each(|each| add(&each.judged.object, each.judged.rule, "skip", &|| of_suppression(each)));

    let all = by_namespace.into_iter().map(|(namespace, Results { listed, counts })| {
        let mut summary = BTreeMap::from(["pass", "fail", "warn", "error", "skip"].map(|result| (result, 0)));
        summary.extend(counts);
        ((namespace, "foregate".to_owned()), json!({"source": "foregate", "summary": summary, "results": listed}))
    });
    let (of_cluster, namespaced): (Bodies, Bodies) = all.partition(|((namespace, _), _)| namespace.is_empty());
    let mut result = Ok(());
    for (kind, wanted) in [("ClusterReport", of_cluster), ("Report", namespaced)] {
        if let Some(published) = Published::find(client, writes::resource("openreports.io", "v1alpha1", kind)).await? {
            result = published.replace_with(wanted).await.and(result);
        }
    }
    result
}

// These are merge patches, so a null leaves its key out.

fn of_finding(entry: &Entry) -> Value {
    let judged = &entry.judged;
    json!({
        "severity": if entry.severity == Severity::Error { "high" } else { "low" },
        "message": entry.explanation(),
        "properties": {"verdict": judged.finding.verdict, "action": judged.action, "would": judged.would()},
    })
}

fn of_lapse(lapsed: &Lapsed) -> Value {
    json!({"severity": "info", "message": printable(&lapsed.message()), "properties": {"lapsed": lapsed.lapse}})
}

fn of_suppression(Suppressed { judged, by, reason, until }: &Suppressed) -> Value {
    let [reason, until] = [reason, until].map(|text| text.as_deref().map(printable));
    let properties = json!({"verdict": judged.finding.verdict, "by": by.name(), "reason": reason, "until": until});
    json!({"severity": "info", "message": printable(&judged.message()), "properties": properties})
}
