//! The two fields of a webhook configuration that Foregate writes: the CA bundle and the path.

use anyhow::Result;
use base64::Engine;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use crate::writes;
use crate::writes::explained;

/// Each kind with its plain path.
pub const KINDS: [(&str, &str); 2] =
    [("MutatingWebhookConfiguration", "/mutate"), ("ValidatingWebhookConfiguration", "/validate")];
const PATH_MANAGER: &str = "foregate-path";

pub struct Configuration {
    endpoint: kube::Api<DynamicObject>,
    object: DynamicObject,
    plain_path: &'static str,
}

/// How the API server calls one webhook.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// The chart leaves the path to Foregate.
    NoPath,
    PlainPath,
    SecretPath,
    /// By a URL, or through a proxy's path. Foregate does not change it.
    Other,
}

impl Configuration {
    /// Those that exist. Deleting them is the emergency switch, so they are never made here.
    pub async fn read_all(client: &kube::Client, name: &str) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for (kind, plain_path) in KINDS {
            let endpoint =
                kube::Api::all_with(client.clone(), &writes::resource("admissionregistration.k8s.io", "v1", kind));
            let object = endpoint.get_opt(name).await.map_err(explained)?;
            found.extend(object.map(|object| Self { endpoint, object, plain_path }));
        }
        Ok(found)
    }

    fn own_hooks(&self) -> impl Iterator<Item = &Value> {
        let hooks = self.object.data["webhooks"].as_array().into_iter().flatten();
        hooks.filter(|hook| hook["name"].as_str().is_some_and(|name| name.ends_with("foregate.dev")))
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.own_hooks().map(|hook| self.target_of(hook))
    }

    fn target_of(&self, hook: &Value) -> Target {
        let service = &hook["clientConfig"]["service"];
        if service.is_null() {
            return Target::Other;
        }
        let Some(path) = service["path"].as_str() else { return Target::NoPath };
        match path.strip_prefix(self.plain_path) {
            Some("") => Target::PlainPath,
            Some(rest) if rest.starts_with('/') => Target::SecretPath,
            _ => Target::Other,
        }
    }

    pub fn has_bundle(&self, bundle: &str) -> bool {
        self.bundle_changes(bundle).is_empty()
    }

    fn bundle_changes(&self, bundle: &str) -> Vec<Value> {
        let encoded = base64::engine::general_purpose::STANDARD.encode(bundle);
        let stale = self.own_hooks().filter(|hook| hook["clientConfig"]["caBundle"] != encoded);
        stale.map(|hook| json!({"name": hook["name"], "clientConfig": {"caBundle": encoded}})).collect()
    }

    pub async fn set_bundle(&mut self, bundle: &str) -> Result<()> {
        let hooks = self.bundle_changes(bundle);
        if !hooks.is_empty() && self.patch(json!({"webhooks": hooks}), &PatchParams::default()).await? {
            tracing::info!(configuration = self.object.metadata.name, "injected the CA bundle");
        }
        Ok(())
    }

    /// Without a secret, the plain path.
    pub async fn set_path(&mut self, secret: Option<&str>) -> Result<()> {
        let path = match secret {
            Some(secret) => format!("{}/{secret}", self.plain_path),
            None => self.plain_path.to_owned(),
        };
        let stale = self
            .own_hooks()
            .filter(|hook| self.target_of(hook) != Target::Other && hook["clientConfig"]["service"]["path"] != path);
        let hooks: Vec<Value> =
            stale.map(|hook| json!({"name": hook["name"], "clientConfig": {"service": {"path": path}}})).collect();
        let params = PatchParams { field_manager: Some(PATH_MANAGER.to_owned()), ..PatchParams::default() };
        if !hooks.is_empty() && self.patch(json!({"webhooks": hooks}), &params).await? {
            tracing::info!(configuration = self.object.metadata.name, is_secret = secret.is_some(), "set the path");
        }
        self.disown_path().await
    }

    /// Server-side apply refuses to change a field that another manager owns, which would fail a `helm rollback`.
    async fn disown_path(&mut self) -> Result<()> {
        let mut managers = self.object.metadata.managed_fields.clone().unwrap_or_default();
        let count = managers.len();
        managers.retain(|entry| entry.manager.as_deref() != Some(PATH_MANAGER));
        if managers.len() < count {
            self.patch(json!({"metadata": {"managedFields": managers}}), &PatchParams::default()).await?;
        }
        Ok(())
    }

    /// False if the object has changed since it was read.
    async fn patch(&mut self, mut changes: Value, params: &PatchParams) -> Result<bool> {
        let meta = &self.object.metadata;
        json_patch::merge(&mut changes, &json!({"metadata": {"resourceVersion": meta.resource_version}}));
        let name = meta.name.clone().unwrap_or_default();
        let patched = self.endpoint.patch(&name, params, &Patch::Strategic(changes)).await;
        writes::won(patched.map(|object| self.object = object))
    }
}
