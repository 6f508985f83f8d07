//! OpenReports: a Report for each namespace with findings or exceptions, and a ClusterReport for objects without one.

use std::collections::BTreeMap;

use anyhow::Result;
use foregate_engine::rules::family_of;
use foregate_engine::{Lapsed, Severity, Suppressed};
use foregate_model::ObjectRef;
use foregate_model::values::text::printable;
use foregate_report::{Entry, Report};
use serde_json::{Value, json};

use super::coverage::Coverage;
use super::published::{Published, reference};
use crate::writes;

/// Keeps a report well within the size of an object in etcd. Its summary counts all.
const RESULT_LIMIT: usize = 500;
const NAME: &str = "foregate";

#[derive(Default)]
struct Results {
    listed: Vec<Value>,
    counts: BTreeMap<String, usize>,
}

impl Results {
    fn add(&mut self, result: Value) {
        *self.counts.entry(result["result"].as_str().unwrap_or_default().to_owned()).or_default() += 1;
        if self.listed.len() < RESULT_LIMIT {
            self.listed.push(result);
        }
    }

    /// Takes over the results of the last report that this audit could neither find again nor rule out.
    fn keep_undecided(&mut self, last_report: &Value, coverage: &Coverage) {
        let found = self.listed.len();
        for old in last_report["results"].as_array().into_iter().flatten() {
            let is_same = |new: &Value| new["policy"] == old["policy"] && new["resources"] == old["resources"];
            let inputs = old["properties"]["inputs"].as_str().unwrap_or_default();
            if found < RESULT_LIMIT
                && coverage.may_have_missed(&old["resources"][0], inputs)
                && !self.listed.iter().take(found).any(is_same)
            {
                self.add(old.clone());
            }
        }
    }

    fn into_report(self) -> Value {
        let mut summary =
            BTreeMap::from(["pass", "fail", "warn", "error", "skip"].map(|result| (result.to_owned(), 0)));
        summary.extend(self.counts);
        json!({"source": "foregate", "summary": summary, "results": self.listed})
    }
}

pub async fn publish(client: &kube::Client, report: &Report, coverage: &Coverage) -> Result<()> {
    let (of_cluster, namespaced) = results_of(report, coverage).into_iter().partition(|(name, _)| name.is_empty());
    let first = publish_kind(client, "ClusterReport", of_cluster, coverage).await;
    publish_kind(client, "Report", namespaced, coverage).await.and(first)
}

async fn publish_kind(
    client: &kube::Client,
    kind: &str,
    mut by_namespace: BTreeMap<String, Results>,
    coverage: &Coverage,
) -> Result<()> {
    let resource = writes::resource("openreports.io", "v1alpha1", kind);
    let Some(published) = Published::find(client, resource).await? else { return Ok(()) };
    for ((namespace, _), last_report) in &published.existing {
        by_namespace.entry(namespace.clone()).or_default().keep_undecided(last_report, coverage);
    }
    by_namespace.retain(|_, results| !results.listed.is_empty());
    let reports = by_namespace.into_iter().map(|(namespace, all)| ((namespace, NAME.to_owned()), all.into_report()));
    published.replace_with(reports.collect()).await
}

fn results_of(report: &Report, coverage: &Coverage) -> BTreeMap<String, Results> {
    let mut by_namespace: BTreeMap<String, Results> = BTreeMap::new();
    let mut add = |object: &ObjectRef, rule: &str, result: &str, details: Value| {
        let mut whole = json!({
            "source": "foregate",
            "category": family_of(rule),
            "policy": rule,
            "result": result,
            "resources": [reference(object)],
        });
        json_patch::merge(&mut whole, &details);
        by_namespace.entry(object.namespace.clone()).or_default().add(whole);
    };
    for entry in &report.entries {
        let result = if entry.judged.severity() == Severity::Error { "fail" } else { "warn" };
        add(&entry.judged.object, entry.judged.rule, result, of_finding(entry, coverage));
    }
    for each in &report.lapsed {
        add(&each.object, &each.rule, "warn", of_lapse(each));
    }
    for each in &report.suppressed {
        add(&each.judged.object, each.judged.rule, "skip", of_suppression(each));
    }
    by_namespace
}

// These are merge patches, so a null leaves its key out.

fn of_finding(entry: &Entry, coverage: &Coverage) -> Value {
    let judged = &entry.judged;
    json!({
        "severity": if entry.judged.severity() == Severity::Error { "high" } else { "low" },
        "message": entry.explanation(),
        "properties": {
            "verdict": judged.finding.verdict,
            "action": judged.action(),
            "would": judged.would(),
            "inputs": coverage.inputs_of(judged),
        },
    })
}

fn of_lapse(lapsed: &Lapsed) -> Value {
    json!({"severity": "info", "message": printable(lapsed.message()), "properties": {"lapsed": lapsed.lapse}})
}

fn of_suppression(Suppressed { judged, by, reason, until }: &Suppressed) -> Value {
    let [reason, until] = [reason, until].map(|text| text.as_deref().map(printable));
    let properties = json!({"verdict": judged.finding.verdict, "by": by.name(), "reason": reason, "until": until});
    json!({"severity": "info", "message": printable(judged.message()), "properties": properties})
}
