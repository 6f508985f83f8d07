//! `check --dry-run`: settles the findings that only an unknown mutator holds back, by dry runs of their Pods.

use std::collections::BTreeSet;

use foregate_clients::live::dry_run::{Answer, CONCURRENT_REQUESTS, DryRun};
use foregate_clients::live::{Api, pod_dry_run};
use foregate_cluster::dry_runs::PodDryRun;
use foregate_engine::Engine;
use foregate_model::{Kind, ObjectRef};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::input::{Document, Input};

/// A finding on a Service is held by one of its workloads at a time.
const ROUNDS: usize = 4;

/// Adds the answers to the input's cluster.
pub async fn send(api: &Api, dry_run: &DryRun<'_>, objects: &[(Value, Document)], engine: &Engine, input: &mut Input) {
    for _ in 0..ROUNDS {
        let batch = engine.check(&input.change, &input.cluster);
        let awaited = batch.findings.iter().filter_map(|judged| judged.awaited_dry_run());
        let wanted: BTreeSet<&ObjectRef> = awaited.filter(|id| !input.cluster.dry_runs.contains_key(*id)).collect();
        if wanted.is_empty() {
            return;
        }
        let send_one = async |id: &ObjectRef| {
            let written = objects.iter().rfind(|(_, document)| document.id.as_ref() == Some(id));
            let answer = match written {
                Some((object, _)) => send_written(api, dry_run, id, object).await,
                None => pod_dry_run::send_stored(api, id).await,
            };
            (id.clone(), answer)
        };
        let answers: Vec<_> = futures::stream::iter(wanted).map(send_one).buffered(CONCURRENT_REQUESTS).collect().await;
        input.cluster.dry_runs.extend(answers);
    }
}

/// A workload in a file has yet to pass the mutators itself, so its Pod is made from what they give back.
async fn send_written(api: &Api, dry_run: &DryRun<'_>, id: &ObjectRef, object: &Value) -> PodDryRun {
    // Foregate's own webhook would otherwise deny the very fault that is being asked about.
    let mut owned = object.clone();
    let owner = pod_dry_run::owner_reference(Kind::Namespace, &id.namespace);
    json_patch::merge(&mut owned, &json!({"metadata": {"ownerReferences": owner}}));
    match dry_run.send(&owned, &id.namespace, false).await.answer {
        Answer::Accepted(Some(mut mutated)) => {
            json_patch::merge(&mut mutated, &json!({"metadata": {"ownerReferences": null, "creationTimestamp": null}}));
            pod_dry_run::send(api, id, mutated).await
        }
        Answer::Untried(why) => PodDryRun::Failed(why),
        _ => PodDryRun::Failed("the API server does not take its workload yet".to_owned()),
    }
}
