//! Settles the findings that only an unknown mutator holds back, by dry runs of their Pods.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Instant;

use foregate_clients::live::{Api, pod_dry_run};
use foregate_cluster::Cluster;
use foregate_cluster::dry_runs::PodDryRun;
use foregate_engine::Outcome;
use foregate_model::ObjectRef;
use futures::future::join_all;

use super::request::Request;

/// A review may cause this many. It takes one for each workload behind a Service.
const LIMIT: usize = 4;

/// The dry runs of one review.
pub struct DryRuns<'a, 'r> {
    pub api: &'a Api,
    pub request: &'a Request<'r>,
}

impl DryRuns<'_, '_> {
    /// Adds the answers to a private version of the cluster. Returns whether there are new ones.
    pub async fn send(&self, outcome: &Outcome, deadline: Instant, cluster: &mut Cow<'_, Cluster>) -> bool {
        let held = outcome.findings.iter().filter(|judged| judged.is_held());
        let wanted: BTreeSet<(&ObjectRef, bool)> = held
            .filter_map(|judged| judged.awaited_dry_run().map(|workload| (workload, *workload == judged.object)))
            .filter(|(workload, _)| !cluster.dry_runs.contains_key(*workload))
            .collect();
        let room = LIMIT.saturating_sub(cluster.dry_runs.len());
        let sending = wanted.into_iter().take(room).map(|(workload, is_reviewed)| async move {
            let answer = tokio::time::timeout_at(deadline.into(), self.send_one(workload, is_reviewed)).await;
            (workload.clone(), answer.unwrap_or_else(|_| PodDryRun::Failed("the API server was too slow".to_owned())))
        });
        let answers = join_all(Vec::from_iter(sending)).await;
        if answers.is_empty() {
            return false;
        }
        cluster.to_mut().dry_runs.extend(answers);
        true
    }

    async fn send_one(&self, workload: &ObjectRef, is_reviewed: bool) -> PodDryRun {
        if !is_reviewed {
            return pod_dry_run::send_stored(self.api, workload).await;
        }
        let json = self.request.object().and_then(|json| serde_json::from_str(json.get()).ok());
        pod_dry_run::send(self.api, workload, json.unwrap_or_default()).await
    }
}
