//! Asks the API server what becomes of the Pod that a workload's controller would create. Nothing is stored.

use std::sync::Arc;

use axum::http::Method;
use foregate_cluster::dry_runs::PodDryRun;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::field::pointer;
use foregate_model::{Kind, Object, ObjectRef};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::Api;
use super::api::describe;
use super::dry_run::{encoded, request};

/// `json` is the whole workload, since its projection lacks much that a mutator may read.
pub async fn send(api: &Api, id: &ObjectRef, json: Value) -> PodDryRun {
    let Some(workload) = read(id, json.clone()) else { return failed("its workload cannot be read") };
    if id.kind == Kind::Pod {
        return PodDryRun::Created(workload);
    }
    let Some(pod) = pod_of(&workload, &json) else { return failed("its workload has no pod template") };
    let path = format!("/api/v1/namespaces/{}/pods?dryRun=All&fieldManager=foregate", encoded(&id.namespace));
    match api.client.request_text(request(Method::POST, &path, Some(&pod))).await {
        Ok(text) => {
            let mutated = serde_json::from_str(&text).ok().and_then(|pod| with_template(&workload, json, pod));
            mutated.map_or_else(|| failed("the answer cannot be read"), PodDryRun::Created)
        }
        Err(error) => refused(&error),
    }
}

/// The same for a workload that the cluster has.
pub async fn send_stored(api: &Api, id: &ObjectRef) -> PodDryRun {
    // A field selector needs only the permission to list.
    let named = ListParams::default().fields(&format!("metadata.name={}", id.name));
    match api.page(id.kind, &id.namespace, &named).await {
        Ok((items, _)) => match items.first() {
            Some(raw) => send(api, id, raw.value()).await,
            None => failed("its workload is gone"),
        },
        Err(error) => PodDryRun::Failed(describe(&error)),
    }
}

/// Marks an object as a controller's. Foregate's own webhook never denies those, and starts no dry run for them.
pub fn owner_reference(kind: Kind, name: &str) -> Value {
    let uid = "00000000-0000-0000-0000-000000000000";
    json!([{"apiVersion": kind.api_version(), "kind": kind.name(), "name": name, "uid": uid, "controller": true}])
}

fn failed(why: &str) -> PodDryRun {
    PodDryRun::Failed(why.to_owned())
}

fn read(id: &ObjectRef, json: Value) -> Option<Arc<Workload>> {
    match Object::from_value(id.kind, json, &id.namespace) {
        Ok(Object::Workload(workload)) => Some(workload),
        _ => None,
    }
}

fn template_pointer(workload: &Workload) -> String {
    pointer(workload.field("").steps())
}

fn pod_of(workload: &Workload, json: &Value) -> Option<Value> {
    let template = json.pointer(&template_pointer(workload))?;
    let mut spec = template.get("spec")?.as_object()?.clone();
    let name = workload.metadata.name.as_str();
    let owner = match workload.kind {
        Kind::Deployment | Kind::Rollout => owner_reference(Kind::ReplicaSet, &format!("{name}-00000000")),
        Kind::CronJob => owner_reference(Kind::Job, &format!("{name}-00000000")),
        kind => owner_reference(kind, name),
    };
    // A StatefulSet's controller adds a volume for each claim.
    let mut volumes = volumes_without_claims(workload, &template["spec"]);
    for claim in &workload.spec.volume_claim_templates {
        let source = json!({"claimName": workload.first_claim_of(claim)});
        volumes.push(json!({"name": claim.metadata.name, "persistentVolumeClaim": source}));
    }
    spec.insert("volumes".to_owned(), volumes.into());
    let metadata = json!({
        "generateName": format!("{}-", name.trim_end_matches('-')),
        "labels": workload.labels_of_new_pod(),
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": owner,
    });
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

fn volumes_without_claims(workload: &Workload, spec: &Value) -> Vec<Value> {
    let claims = &workload.spec.volume_claim_templates;
    let is_claim = |volume: &Value| claims.iter().any(|claim| volume["name"] == claim.metadata.name);
    spec["volumes"].as_array().into_iter().flatten().filter(|volume| !is_claim(volume)).cloned().collect()
}

/// The workload with the Pod in place of its template.
fn with_template(workload: &Workload, mut json: Value, pod: Value) -> Option<Arc<Workload>> {
    let mut spec = pod.get("spec")?.as_object()?.clone();
    spec.insert("volumes".to_owned(), volumes_without_claims(workload, &pod["spec"]).into());
    let metadata = json!({"labels": pod["metadata"]["labels"], "annotations": pod["metadata"]["annotations"]});
    *json.pointer_mut(&template_pointer(workload))? = json!({"metadata": metadata, "spec": spec});
    read(&workload.id(), json)
}

/// The message may quote the pod, so none of it is kept.
fn refused(error: &kube::Error) -> PodDryRun {
    let kube::Error::Api(status) = error else { return PodDryRun::Failed(describe(error)) };
    let says = |words: &[&str]| words.iter().any(|word| status.message.contains(word));
    match status.code {
        403 if says(&["\" cannot create "]) => failed("it takes the right to create pods"),
        _ if says(&["admission webhook", "AdmissionPolicy"]) => failed("a webhook or a policy refused the Pod"),
        403 if says(&["violates PodSecurity"]) => PodDryRun::BreaksPodSecurity,
        403 if says(&["usage per Container", "usage per Pod", "request ratio per", "must specify"]) => {
            PodDryRun::BreaksLimits
        }
        code => PodDryRun::Failed(format!("the API server refused the Pod with status {code}")),
    }
}
