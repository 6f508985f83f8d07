//! Keeps the self-managed certificate in its Secret, and its CAs and the secret path in the webhook configurations.
//!
//! Every replica does the same. They need no leader, because each write names the version that it read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;

use super::configuration::{Configuration, KINDS, Target};
use super::replicas;
use super::rotation::{Pair, RotationInput, State};
use crate::webhook::access::Access;
use crate::webhook::tls::Tls;
use crate::writes;

const RENEW_ANNOTATION: &str = "foregate.dev/renew";
/// The chart puts it on the Secret.
const SECRET_PATH_ANNOTATION: &str = "foregate.dev/secret-path";
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// While something is missing, as it is in the middle of an install.
const RETRY_AFTER: Duration = Duration::from_secs(1);
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// How long every API server is given to learn a new bundle or path.
const OVERLAP: Duration = Duration::from_secs(15);

pub struct CertificateManager {
    pub client: kube::Client,
    pub namespace: String,
    pub secret: String,
    /// The name of both webhook configurations, and of the Service.
    pub configuration: String,
    pub names: Vec<String>,
    pub tls: Arc<Tls>,
    pub access: Arc<Access>,
}

/// What a replica remembers between steps.
#[derive(Default)]
struct ReplicaState {
    served: Pair,
    /// A bundle that the configurations have had without a break, and since when.
    injected: Option<(String, Instant)>,
    /// When a webhook was last registered without the secret.
    plain_path_seen: Option<Instant>,
}

struct Stored {
    state: State,
    asks_for_secret_path: bool,
}

impl CertificateManager {
    pub async fn run(self) {
        let mut memory = ReplicaState::default();
        let mut last_error = String::new();
        loop {
            let step = tokio::time::timeout(STEP_TIMEOUT, self.step(&mut memory)).await;
            let step = step.context("the API server did not answer").flatten();
            let error = step.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
            if !error.is_empty() && error != last_error {
                tracing::warn!(error, "cannot maintain the certificate");
            }
            last_error = error;
            tokio::time::sleep(RETRY_AFTER).await;
            if matches!(step, Ok(true)) {
                let _ = tokio::time::timeout(CHECK_EVERY - RETRY_AFTER, self.access.refusals.notified()).await;
            }
        }
    }

    /// Returns whether all is in place.
    async fn step(&self, memory: &mut ReplicaState) -> Result<bool> {
        // Read before the Secret, so that a bundle that another replica has replaced meets a conflict.
        let mut configurations = Configuration::read_all(&self.client, &self.configuration).await;
        let injected = memory.injected.take().filter(|(bundle, _)| {
            configurations.as_ref().is_ok_and(|all| all.iter().all(|each| each.has_bundle(bundle)))
        });
        let trusted = injected.as_ref().filter(|(_, since)| since.elapsed() >= OVERLAP).map(|(bundle, _)| bundle);
        let stored = self.advance(trusted).await.with_context(|| format!("Secret {}/{}", self.namespace, self.secret));
        let Some(Stored { state, asks_for_secret_path }) = stored? else { return Ok(false) };
        self.access.set_secret(&state.path_secret);

        let registration = match &mut configurations {
            Ok(all) => {
                let mut result = self.settle_paths(all, &state.path_secret, asks_for_secret_path, memory).await;
                for each in all {
                    result = result.and(each.set_bundle(&state.bundle).await);
                }
                result
            }
            Err(_) => {
                if asks_for_secret_path && memory.plain_path_seen.is_none() {
                    self.access.set_plain_closed(true);
                }
                Ok(())
            }
        };
        // With a certificate the replica is ready, so this comes after the paths are settled.
        if memory.served != state.current {
            self.tls.set_identity(state.current.certificate.as_bytes(), state.current.key.as_bytes())?;
            memory.served = state.current;
        }
        let found = registration.and(configurations);
        let found = found.with_context(|| format!("webhook configuration {}", self.configuration))?;
        memory.injected =
            injected.filter(|(bundle, _)| *bundle == state.bundle).or(Some((state.bundle, Instant::now())));
        Ok(found.len() == KINDS.len())
    }

    /// Registers the secret path if it is wanted, and closes the plain paths once no API server calls them.
    async fn settle_paths(
        &self,
        configurations: &mut [Configuration],
        secret: &str,
        is_asked_for: bool,
        memory: &mut ReplicaState,
    ) -> Result<()> {
        let had_plain_path = has_target(configurations, Target::PlainPath);
        // The annotation is lost when the Secret is deleted, and the paths then tell. A rollback removes it too, and
        // brings back one plain path after the other.
        let is_left_to_us =
            has_target(configurations, Target::SecretPath) || has_target(configurations, Target::NoPath);
        let is_wanted = is_asked_for || is_left_to_us && !had_plain_path;
        let result = if is_wanted { self.set_paths(configurations, secret).await } else { Ok(()) };
        if had_plain_path || has_target(configurations, Target::PlainPath) || has_target(configurations, Target::Other)
        {
            memory.plain_path_seen = Some(Instant::now());
        }
        if memory.plain_path_seen.is_some_and(|seen| seen.elapsed() < OVERLAP) {
            self.access.set_plain_closed(false);
        } else if is_wanted {
            self.access.set_plain_closed(true);
        }
        result
    }

    /// A replica of an earlier release answers only the plain paths, so the first secret path waits for the rollout.
    async fn set_paths(&self, configurations: &mut [Configuration], secret: &str) -> Result<()> {
        let mut is_safe = Ok(true);
        if !configurations.is_empty() && !has_target(configurations, Target::SecretPath) {
            is_safe = replicas::is_rollout_finished(&self.client, &self.namespace, &self.configuration).await;
        }
        let secret = if matches!(is_safe, Ok(true)) { Some(secret) } else { None };
        for each in configurations {
            each.set_path(secret).await?;
        }
        is_safe.map(drop).context("cannot tell whether every replica answers a secret path")
    }

    /// Takes the Secret one step on. `None` if another replica did so first.
    async fn advance(&self, trusted_bundle: Option<&String>) -> Result<Option<Stored>> {
        let secrets: kube::Api<Secret> = kube::Api::namespaced(self.client.clone(), &self.namespace);
        let mut secret = writes::get_or_create(&secrets, &self.secret).await?;
        let stored = State::read(&secret.data.take().unwrap_or_default())?;
        let annotations = secret.metadata.annotations.get_or_insert_default();
        let is_renewal_asked = annotations.remove(RENEW_ANNOTATION).is_some();
        let asks_for_secret_path = annotations.get(SECRET_PATH_ANNOTATION).is_some_and(|value| value == "true");
        let mut state = stored.advanced(&RotationInput {
            now: jiff::Timestamp::now(),
            names: &self.names,
            is_renewal_asked,
            is_bundle_trusted: trusted_bundle == Some(&stored.bundle),
        })?;
        // Even if it is not asked for yet, so that every replica knows it before any registers it.
        state.ensure_path_secret()?;
        if state != stored || is_renewal_asked {
            secret.data = Some(state.to_data());
            if !writes::won(secrets.replace(&self.secret, &PostParams::default(), &secret).await)? {
                return Ok(None);
            }
            tracing::info!(secret = self.secret, "stored certificates");
        }
        Ok(Some(Stored { state, asks_for_secret_path }))
    }
}

fn has_target(configurations: &[Configuration], target: Target) -> bool {
    configurations.iter().flat_map(Configuration::targets).any(|each| each == target)
}
