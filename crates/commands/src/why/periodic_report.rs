//! What the server's periodic audit, which sees the nodes, has published about a Pending workload.

use foregate_clients::live::{Api, pages};
use foregate_engine::rules;
use foregate_engine::why::Cause;
use foregate_model::kinds::workload::Workload;
use kube::api::ListParams;
use serde_json::Value;

/// `None` if there is no report, if it may not be read, or if it says nothing of the workload's place.
pub async fn why_pending(api: &Api, workload: &Workload) -> Option<Cause> {
    let path = pages::collection("/apis/openreports.io/v1alpha1", workload.namespace(), "reports");
    let mut cause = None;
    let mut search = |report: Value| cause = cause_in(&report, workload);
    pages::list(api, &path, ListParams::default().fields("metadata.name=foregate"), &mut search).await.ok()?;
    cause
}

fn cause_in(report: &Value, workload: &Workload) -> Option<Cause> {
    let id = workload.id();
    report["results"].as_array()?.iter().find_map(|result| {
        let resource = &result["resources"][0];
        if result["result"] != "fail" || resource["kind"] != id.kind_name() || resource["name"] != id.name {
            return None;
        }
        let rule = rules::all().find(|rule| result["policy"] == rule.id && rules::explains_pending_pods(rule.id))?;
        // The server writes the message first, and the cure last, after a label.
        let mut lines = result["message"].as_str()?.lines();
        let message = format!("{} (from the last periodic audit)", lines.next()?);
        let (_, fix) = lines.next_back()?.split_once(": ")?;
        Some(Cause { object: id.clone(), rule: Some(rule.id), message, fix: fix.to_owned() })
    })
}
