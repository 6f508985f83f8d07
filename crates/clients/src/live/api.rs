//! The connection to the API server.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foregate_cluster::knowledge::SetAside;
use foregate_model::kinds::kind::KindSource;
use foregate_model::{Kind, Object};
use kube::api::{ApiResource, GroupVersionKind, ListParams};
use parking_lot::Mutex;

use super::discovery::Discovery;
use super::raw::Raw;
use super::{connection, discovery};

/// How old an answer of discovery may be, for a kind to be left unlisted.
pub(super) const JUST_NOW: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 6;
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// No attempt begins later than this after the first.
const PATIENCE: Duration = Duration::from_secs(40);

pub struct Api {
    pub client: kube::Client,
    pub cluster_name: String,
    /// The version under which each optional kind was last found.
    served: Mutex<HashMap<Kind, String>>,
    discovery: Discovery,
    /// Tells the user of a request that is made again.
    tell: fn(&str),
}

impl Api {
    /// Uses the given kubeconfig, or else `KUBECONFIG`, `~/.kube/config` or the pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>, tell: fn(&str)) -> Result<Self> {
        let (client, cluster_name) = connection::open(kubeconfig, context, tell)?;
        Ok(Self { client, cluster_name, served: Mutex::default(), discovery: Discovery::default(), tell })
    }

    pub async fn version(&self) -> Result<String> {
        let asked = tokio::time::timeout(Duration::from_secs(30), self.client.apiserver_version()).await;
        let answer = asked.context("the API server did not answer in 30 s")?;
        Ok(answer.map_err(|error| anyhow::anyhow!("cannot reach the API server: {}", describe(&error)))?.git_version)
    }

    /// The way to a kind, or `None` if the cluster does not serve it.
    pub async fn endpoint(&self, kind: Kind, namespace: &str) -> Result<Option<kube::Api<Raw>>, kube::Error> {
        Ok(self.resource(kind).await?.map(|resource| match namespace {
            "" => kube::Api::all_with(self.client.clone(), &resource),
            namespace => kube::Api::namespaced_with(self.client.clone(), namespace, &resource),
        }))
    }

    pub async fn resource(&self, kind: Kind) -> Result<Option<ApiResource>, kube::Error> {
        Ok(self.served_version(kind).await?.map(|version| {
            ApiResource::from_gvk_with_plural(
                &GroupVersionKind::gvk(kind.group(), &version, kind.name()),
                kind.resource(),
            )
        }))
    }

    async fn served_version(&self, kind: Kind) -> Result<Option<String>, kube::Error> {
        let usual = kind.api_version().rsplit('/').next().unwrap_or_default();
        if kind.origin() == KindSource::Core {
            return Ok(Some(usual.to_owned()));
        } else if let Some(version) = self.served.lock().get(&kind) {
            return Ok(Some(version.clone()));
        }
        let version = discovery::version_of(&self.client, kind).await?;
        self.served.lock().extend(version.clone().map(|version| (kind, version)));
        Ok(version)
    }

    pub(crate) fn is_known_to_serve(&self, kind: Kind) -> bool {
        kind.origin() != KindSource::Optional || self.served.lock().contains_key(&kind)
    }

    /// Whether a kind was not served a moment ago. All kinds that wait for a CRD share the requests.
    pub(crate) async fn lacks(&self, kind: Kind, within: Duration) -> bool {
        !self.is_known_to_serve(kind)
            && tokio::time::timeout(PATIENCE, self.discovery.lacks(&self.client, kind, within)).await == Ok(true)
    }

    /// Whether a kind that has been looked for is missing, and no apply can bring it.
    pub(crate) fn is_switched_off(&self, kind: Kind) -> bool {
        kind.is_gated() && !self.served.lock().contains_key(&kind)
    }

    /// Call on a 404, so that a CRD that has gone or changed is looked for again.
    pub(crate) fn forget(&self, kind: Kind) {
        self.served.lock().remove(&kind);
    }

    /// Passes on every object of a kind, in one namespace or (if empty) in all. The error says why it could not be read.
    pub async fn list(
        &self,
        kind: Kind,
        namespace: &str,
        found: &(dyn Fn(Result<Object, SetAside>) + Sync),
    ) -> Result<(), String> {
        if self.lacks(kind, JUST_NOW).await {
            return Ok(());
        }
        // Nearly all events report that all is well.
        let field_selector = if kind == Kind::Event { Some("type=Warning".to_owned()) } else { None };
        let mut params = ListParams { limit: Some(page_size(kind)), field_selector, ..ListParams::default() };
        let mut attempt = 1;
        let mut started = Instant::now();
        loop {
            match self.page(kind, namespace, &params).await {
                Ok((items, next)) => {
                    for raw in items.iter() {
                        found(raw.project(kind));
                    }
                    if next.is_none() {
                        return Ok(());
                    }
                    params.continue_token = next;
                    attempt = 1;
                    started = Instant::now();
                }
                Err(error) if is_passing(&error) && attempt < ATTEMPTS && started.elapsed() < PATIENCE => {
                    if attempt == 1 {
                        (self.tell)(&format!("cannot list {}: {}; trying again", kind.plural(), describe(&error)));
                    }
                    tokio::time::sleep(FIRST_RETRY * (1 << (attempt - 1))).await;
                    attempt += 1;
                }
                Err(error) => return Err(describe(&error)),
            }
        }
    }

    /// One page, and the token for the next. A kind that is not served has no objects.
    pub(crate) async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        params: &ListParams,
    ) -> Result<(Vec<Raw>, Option<String>), kube::Error> {
        let Some(endpoint) = self.endpoint(kind, namespace).await? else { return Ok(Default::default()) };
        match endpoint.list(params).await {
            Err(error) if status(&error) == Some(404) => {
                self.forget(kind);
                Ok(Default::default())
            }
            list => list.map(|list| (list.items, list.metadata.continue_.filter(|token| !token.is_empty()))),
        }
    }
}

/// Small enough that a page of the kind's largest usual objects stays within a few megabytes.
pub(crate) fn page_size(kind: Kind) -> u32 {
    if matches!(kind.resource(), "configmaps" | "secrets") { 25 } else { 250 }
}

pub fn status(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

fn is_passing(error: &kube::Error) -> bool {
    status(error).is_none_or(|status| status == 429 || status >= 500)
}

pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 403 => "forbidden; grant list and watch on them".to_owned(),
        kube::Error::Api(status) => format!("{} {}", status.code, status.message),
        other => connection::cause(other),
    }
}
