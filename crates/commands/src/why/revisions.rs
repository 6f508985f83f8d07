//! How the template of a failing workload differs from the last one that worked.

use std::collections::{BTreeMap, BTreeSet};

use foregate_clients::live::{Api, pages};
use foregate_cluster::Cluster;
use foregate_cluster::unhealthy::PodOrJob;
use foregate_manifests::printing::HIDDEN;
use foregate_model::Kind;
use foregate_model::kinds::meta::{HELM_NAMESPACE, HELM_RELEASE};
use foregate_model::kinds::workload::{REVISION_ANNOTATIONS, Workload, revision_hash};
use foregate_model::values::private::is_private;
use foregate_report::chain::{FieldChange, RevisionChange};
use kube::api::ListParams;
use serde_json::Value;

struct Revision {
    name: String,
    template: Value,
}

/// The projections drop most of a template, so the revisions are read whole. Only their difference leaves here.
///
/// `None` if there is no earlier revision, or if the present one has a ready pod.
pub async fn last_change(api: &Api, workload: &Workload, cluster: &Cluster) -> Option<RevisionChange> {
    let (resource, template_at) = match workload.kind {
        Kind::Deployment | Kind::Rollout => ("replicasets", "/spec/template"),
        Kind::StatefulSet | Kind::DaemonSet => ("controllerrevisions", "/data/spec/template"),
        _ => return None,
    };
    let mut revisions: BTreeMap<i64, Revision> = BTreeMap::new();
    let mut keep = |mut object: Value| {
        let meta = &object["metadata"];
        let mut owners = meta["ownerReferences"].as_array().into_iter().flatten();
        if !owners.any(|owner| owner["kind"] == workload.kind.name() && owner["name"] == workload.metadata.name) {
            return;
        }
        let annotated = REVISION_ANNOTATIONS.iter().find_map(|key| meta["annotations"][key].as_str()?.parse().ok());
        let name = meta["name"].as_str().unwrap_or_default().to_owned();
        if let (Some(number), Some(template)) =
            (object["revision"].as_i64().or(annotated), object.pointer_mut(template_at))
        {
            revisions.insert(number, Revision { name, template: template.take() });
        }
    };
    let path = pages::collection("/apis/apps/v1", workload.namespace(), resource);
    pages::list(api, &path, ListParams::default().limit(100), &mut keep).await.ok()?;

    let ready_pods = cluster.pods.groups_of(workload).map(|group| &group.pod_info).filter(|pod| pod.ready);
    let ready_hashes: Vec<&str> = ready_pods.filter_map(|pod| revision_hash(&pod.labels)).collect();
    let has_ready_pod = |revision: &Revision| ready_hashes.iter().any(|hash| revision.name.ends_with(hash));
    let (to, newest) = revisions.pop_last()?;
    // Between two crashes a pod may be ready for a moment.
    let has_restarts = |pod: &&PodOrJob| pod.containers().any(|each| each.restart_count > 0);
    let is_crashing =
        cluster.unhealthy.of(workload.kind, workload.namespace(), &workload.metadata.name).iter().any(has_restarts);
    if has_ready_pod(&newest) && !is_crashing {
        return None;
    }
    let serving = revisions.iter().rev().find(|(_, revision)| has_ready_pod(revision));
    let (from, earlier) = serving.or(revisions.last_key_value())?;
    Some(RevisionChange {
        object: workload.id(),
        from: *from,
        to,
        has_ready_pods: serving.is_some(),
        fields: difference(&earlier.template, &newest.template),
        undo: undo_command(workload, *from),
    })
}

fn undo_command(workload: &Workload, revision: i64) -> String {
    let meta = &workload.metadata;
    let undo = match (meta.annotation(HELM_RELEASE), workload.kind) {
        // Helm counts revisions of its own.
        (Some(release), _) => {
            format!("helm rollback -n {} {release}", meta.annotation(HELM_NAMESPACE).unwrap_or(&meta.namespace))
        }
        (_, Kind::Rollout) => {
            format!("kubectl argo rollouts undo -n {} {} --to-revision={revision}", meta.namespace, meta.name)
        }
        (_, kind) => format!(
            "kubectl rollout undo -n {} {}/{} --to-revision={revision}",
            meta.namespace,
            kind.name().to_lowercase(),
            meta.name
        ),
    };
    let is_from_git = meta.annotations.has("argocd.argoproj.io/tracking-id")
        || meta.labels.keys().any(|key| key.contains(".fluxcd.io/"));
    if is_from_git { format!("revert the commit, since Argo CD or Flux would undo `{undo}`") } else { undo }
}

#[derive(PartialEq)]
struct Leaf<'a> {
    value: &'a Value,
    is_private: bool,
}

fn difference(before: &Value, after: &Value) -> Vec<FieldChange> {
    let [before, after] = [before, after].map(|template| {
        let mut leaves = BTreeMap::new();
        add_leaves(template, String::new(), &mut Vec::new(), &mut leaves);
        leaves
    });
    let shown = |leaf: &Leaf| match leaf.value {
        _ if leaf.is_private => HIDDEN.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let fields: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let changed = fields
        .into_iter()
        .filter(|field| before.get(*field) != after.get(*field) && !field.ends_with("pod-template-hash"));
    changed
        .map(|field| FieldChange {
            field: field.clone(),
            before: before.get(field).map(shown),
            after: after.get(field).map(shown),
        })
        .collect()
}

/// An item of a list goes by its name where it has one, so that a new item does not shift the others.
fn add_leaves<'a>(value: &'a Value, field: String, keys: &mut Vec<&'a str>, leaves: &mut BTreeMap<String, Leaf<'a>>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, inner) in fields {
                keys.push(key);
                add_leaves(inner, if field.is_empty() { key.clone() } else { format!("{field}.{key}") }, keys, leaves);
                keys.pop();
            }
        }
        // Of a private list, not even the items' names are told.
        Value::Array(items)
            if items.iter().all(Value::is_object) && (!is_private(keys) || keys.last() == Some(&"env")) =>
        {
            for (position, item) in items.iter().enumerate() {
                let name = item["mountPath"].as_str().or(item["name"].as_str());
                let label = name.map_or_else(|| position.to_string(), str::to_owned);
                add_leaves(item, format!("{field}[{label}]"), keys, leaves);
            }
        }
        Value::Null => {}
        _ if field.ends_with(&format!("[{}].name", value.as_str().unwrap_or_default())) => {}
        _ => drop(leaves.insert(field, Leaf { value, is_private: is_private(keys) })),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_names_fields_and_keeps_private_values_to_itself() {
        let template = |hash: &str, container: Value| json!({"metadata": {"labels": {"pod-template-hash": hash}, "annotations": {"token": hash}}, "spec": {"containers": [container]}});
        let before =
            json!({"name": "web", "image": "web:1", "args": ["hunter1"], "env": [{"name": "PIN", "value": "hunter1"}]});
        let login = json!({"name": "LOGIN", "valueFrom": {"secretKeyRef": {"name": "db"}}});
        let probe = json!({"httpGet": {"httpHeaders": [{"name": "hunter2", "value": "hunter2"}]}});
        let after = json!({"name": "web", "image": "web:2", "env": [login, {"name": "PIN", "value": "hunter2"}], "livenessProbe": probe});
        let changes = difference(&template("hunter1", before), &template("hunter2", after));
        assert_eq!(
            changes.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [
                "metadata.annotations.token: changed (hidden)",
                "spec.containers[web].args: removed (hidden)",
                "spec.containers[web].env[LOGIN].valueFrom.secretKeyRef.name: added db",
                "spec.containers[web].env[PIN].value: changed (hidden)",
                "spec.containers[web].image: web:1 -> web:2",
                "spec.containers[web].livenessProbe.httpGet.httpHeaders: added (hidden)",
            ]
        );
    }
}
