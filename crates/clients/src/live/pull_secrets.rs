//! Reads pull Secrets with their values, which stay in memory for a moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Api;
use crate::registry::cache::Cache;
use crate::registry::keyring::PullSecret;

const KEPT: usize = 256;
const LIFETIME: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct LivePullSecrets {
    api: Arc<Api>,
    read: Cache<(String, String), Option<Arc<PullSecret>>>,
}

impl LivePullSecrets {
    pub fn new(api: Arc<Api>) -> Self {
        Self { api, read: Cache::new(KEPT, |_| LIFETIME) }
    }

    /// `None` if it is absent, forbidden or unreadable.
    pub async fn get(&self, namespace: &str, name: &str, since: Option<Instant>) -> Option<Arc<PullSecret>> {
        // They become part of a path.
        let is_name = |text: &str| {
            text.len() <= 253
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        let read = || {
            let request = axum::http::Request::get(format!("/api/v1/namespaces/{namespace}/secrets/{name}"));
            let client = self.api.client.clone();
            async move {
                let text = tokio::time::timeout(TIMEOUT, client.request_text(request.body(Vec::new()).ok()?)).await;
                PullSecret::read(&serde_json::from_str(&text.ok()?.ok()?).ok()?).map(Arc::new)
            }
        };
        if !is_name(namespace) || !is_name(name) {
            return None;
        }
        let key = (namespace.to_owned(), name.to_owned());
        self.read.get(key, since, read).await
    }
}
