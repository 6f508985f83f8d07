//! Keeps the self-managed certificate in its Secret, and its CAs in the webhook configurations.
//!
//! Every replica does the same. They need no leader, because each write names the version that it read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::Engine;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::rotation::{Circumstances, Pair, State};
use crate::server::webhook::tls::Tls;
use crate::server::writes::{self, explained};

const RENEW_ANNOTATION: &str = "foregate.dev/renew";
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// While something is missing, as it is in the middle of an install.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// How long every API server is given to learn a new bundle.
const OVERLAP: Duration = Duration::from_secs(15);
const CONFIGURATION_KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub struct Keeper {
    pub client: kube::Client,
    pub namespace: String,
    pub secret: String,
    /// The name of both webhook configurations.
    pub configuration: String,
    pub names: Vec<String>,
    pub tls: Arc<Tls>,
}

/// What a replica remembers between steps.
#[derive(Default)]
struct Memory {
    served: Pair,
    /// A bundle that the configurations have had without a break, and since when.
    injected: Option<(String, Instant)>,
}

struct Configuration {
    endpoint: kube::Api<DynamicObject>,
    object: DynamicObject,
}

impl Keeper {
    pub async fn run(self) {
        let (mut memory, mut last_error) = (Memory::default(), String::new());
        loop {
            let step = tokio::time::timeout(STEP_TIMEOUT, self.step(&mut memory)).await;
            let step = step.context("the API server did not answer").flatten();
            let error = step.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
            if !error.is_empty() && error != last_error {
                tracing::warn!(error, "cannot maintain the certificate");
            }
            last_error = error;
            tokio::time::sleep(if matches!(step, Ok(true)) { CHECK_EVERY } else { RETRY_AFTER }).await;
        }
    }

    /// Returns whether all is in place.
    async fn step(&self, memory: &mut Memory) -> Result<bool> {
        // Read before the Secret, so that a bundle that another replica has replaced meets a conflict.
        let configurations = self.configurations().await;
        let injected = memory.injected.take().filter(|(bundle, _)| {
            configurations.as_ref().is_ok_and(|all| all.iter().all(|each| each.lacking(bundle).is_empty()))
        });
        let trusted = injected.as_ref().filter(|(_, since)| since.elapsed() >= OVERLAP).map(|(bundle, _)| bundle);
        let state = self.advance(trusted).await.with_context(|| format!("Secret {}/{}", self.namespace, self.secret));
        let Some(state) = state? else { return Ok(false) };

        let injection = async {
            let configurations = configurations?;
            futures::future::try_join_all(configurations.iter().map(|each| each.inject(&state.bundle))).await?;
            anyhow::Ok(configurations.len() == CONFIGURATION_KINDS.len())
        };
        let injection = injection.await.with_context(|| format!("webhook configuration {}", self.configuration));
        if memory.served != state.current {
            self.tls.set_identity(state.current.certificate.as_bytes(), state.current.key.as_bytes())?;
            memory.served = state.current;
        }
        let is_complete = injection?;
        memory.injected =
            injected.filter(|(bundle, _)| *bundle == state.bundle).or(Some((state.bundle, Instant::now())));
        Ok(is_complete)
    }

    /// Takes the Secret one step on. `None` if another replica did so first.
    async fn advance(&self, trusted_bundle: Option<&String>) -> Result<Option<State>> {
        let secrets: kube::Api<Secret> = kube::Api::namespaced(self.client.clone(), &self.namespace);
        let mut secret = writes::get_or_create(&secrets, &self.secret).await?;
        let stored = State::read(&secret.data.take().unwrap_or_default())?;
        let is_renewal_asked =
            secret.metadata.annotations.as_mut().and_then(|all| all.remove(RENEW_ANNOTATION)).is_some();
        let state = stored.advanced(&Circumstances {
            now: jiff::Timestamp::now(),
            names: &self.names,
            is_renewal_asked,
            is_bundle_trusted: trusted_bundle == Some(&stored.bundle),
        })?;
        if state != stored || is_renewal_asked {
            secret.data = Some(state.to_data());
            if !writes::won(secrets.replace(&self.secret, &PostParams::default(), &secret).await)? {
                return Ok(None);
            }
            tracing::info!(secret = self.secret, "stored certificates");
        }
        Ok(Some(state))
    }

    /// Those that exist. Deleting them is the emergency switch, so they are never made here.
    async fn configurations(&self) -> Result<Vec<Configuration>> {
        let mut found = Vec::new();
        for kind in CONFIGURATION_KINDS {
            let endpoint =
                kube::Api::all_with(self.client.clone(), &writes::resource("admissionregistration.k8s.io", "v1", kind));
            let object = endpoint.get_opt(&self.configuration).await.map_err(explained)?;
            found.extend(object.map(|object| Configuration { endpoint, object }));
        }
        Ok(found)
    }
}

impl Configuration {
    /// The changes to our webhooks that would give them a bundle.
    fn lacking(&self, bundle: &str) -> Vec<Value> {
        let encoded = base64::engine::general_purpose::STANDARD.encode(bundle);
        let hooks = self.object.data.get("webhooks").and_then(Value::as_array).into_iter().flatten();
        let stale = hooks.filter(|hook| hook.pointer("/clientConfig/caBundle").is_none_or(|has| *has != encoded));
        let names = stale.filter_map(|hook| hook.get("name")?.as_str()).filter(|name| name.ends_with("foregate.dev"));
        names.map(|name| json!({"name": name, "clientConfig": {"caBundle": encoded}})).collect()
    }

    async fn inject(&self, bundle: &str) -> Result<()> {
        let (hooks, meta) = (self.lacking(bundle), &self.object.metadata);
        if !hooks.is_empty() {
            let name = meta.name.as_deref().unwrap_or_default();
            let patch =
                Patch::Strategic(json!({"metadata": {"resourceVersion": meta.resource_version}, "webhooks": hooks}));
            if writes::won(self.endpoint.patch(name, &PatchParams::default(), &patch).await)? {
                tracing::info!(configuration = name, "injected the CA bundle");
            }
        }
        Ok(())
    }
}
