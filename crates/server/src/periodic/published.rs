//! Makes the objects of a kind that audits have written equal to those of the latest.

use std::collections::BTreeMap;

use anyhow::Result;
use foregate_clients::live::api::status;
use foregate_model::ObjectRef;
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams};
use serde_json::{Value, json};

use crate::writes;
use crate::writes::explained;

const LABEL: &str = "foregate.dev/audit";

/// On an Event, what `Coverage::inputs_of` gave for its finding.
pub const INPUTS: &str = "foregate.dev/inputs";

/// Objects without type, name or labels, by namespace and name.
pub type Bodies = BTreeMap<(String, String), Value>;

pub struct Published<'a> {
    client: &'a kube::Client,
    resource: ApiResource,
    pub existing: Bodies,
}

impl<'a> Published<'a> {
    /// `None` if the cluster does not serve the kind.
    pub async fn find(client: &'a kube::Client, resource: ApiResource) -> Result<Option<Self>> {
        let everywhere: kube::Api<DynamicObject> = kube::Api::all_with(client.clone(), &resource);
        let list = match everywhere.list(&ListParams::default().labels(LABEL)).await {
            Err(error) if status(&error) == Some(404) => return Ok(None),
            list => list.map_err(explained)?,
        };
        let entry = |DynamicObject { metadata, mut data, .. }| {
            if let Some(inputs) = metadata.annotations.unwrap_or_default().get(INPUTS) {
                json_patch::merge(&mut data, &json!({"metadata": {"annotations": {INPUTS: inputs}}}));
            }
            ((metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default()), data)
        };
        Ok(Some(Self { client, resource, existing: list.items.into_iter().map(entry).collect() }))
    }

    /// Does all that it can before it returns an error, so that one namespace cannot stop the others.
    pub async fn replace_with(self, wanted: Bodies) -> Result<()> {
        let mut result = Ok(());
        for (namespace, name) in self.existing.keys().filter(|key| !wanted.contains_key(key)) {
            let deletion = self.endpoint(namespace).delete(name, &DeleteParams::default()).await;
            if let Some(error) = deletion.err().filter(|error| status(error) != Some(404)) {
                result = Err(explained(error));
            }
        }
        for ((namespace, name), body) in wanted.iter().filter(|(key, body)| self.existing.get(key) != Some(body)) {
            let labels = json!({LABEL: "true", "app.kubernetes.io/managed-by": "foregate"});
            let api_version = &self.resource.api_version;
            let kind = &self.resource.kind;
            let mut object =
                json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels}});
            json_patch::merge(&mut object, body);
            let written = writes::try_apply(&self.endpoint(namespace), name, object).await;
            if let Some(error) = written.err().filter(|error| !is_namespace_going(error)) {
                result = Err(explained(error));
            }
        }
        result
    }

    fn endpoint(&self, namespace: &str) -> kube::Api<DynamicObject> {
        match namespace {
            "" => kube::Api::all_with(self.client.clone(), &self.resource),
            namespace => kube::Api::namespaced_with(self.client.clone(), namespace, &self.resource),
        }
    }
}

/// A namespace that is terminating or gone takes no new object, and needs none.
fn is_namespace_going(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    status.details.as_ref().is_some_and(|details| {
        details.causes.iter().any(|cause| cause.reason == "NamespaceTerminating")
            || status.code == 404 && details.kind == "namespaces"
    })
}

/// An `ObjectReference`.
pub fn reference(ObjectRef { namespace, kind, name, .. }: &ObjectRef) -> Value {
    let mut reference = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "name": name});
    if !namespace.is_empty() {
        json_patch::merge(&mut reference, &json!({"namespace": namespace}));
    }
    reference
}
