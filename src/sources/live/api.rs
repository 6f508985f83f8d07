//! The connection to the API server.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{ApiResource, GroupVersionKind, ListParams, ObjectMeta};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::DynamicResourceScope;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::model::{Basis, Kind, Object, kind::Origin};

pub struct Api {
    pub client: kube::Client,
    /// The version under which each optional kind was last found.
    served: Mutex<HashMap<Kind, String>>,
}

impl Api {
    /// Uses the given kubeconfig, or else `KUBECONFIG`, `~/.kube/config` or the pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
        let mut config = match (kubeconfig, context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path)
                    .with_context(|| format!("cannot read kubeconfig {}", path.display()))?;
                kube::Config::from_custom_kubeconfig(file, &options).await?
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
            (None, None) => kube::Config::infer().await.context("no cluster found; give --kubeconfig or --cluster")?,
        };
        config.connect_timeout = Some(Duration::from_secs(10));
        Ok(Self { client: config.try_into().context("cannot set up the Kubernetes client")?, served: Mutex::default() })
    }

    pub async fn version(&self) -> Result<String> {
        let asked = tokio::time::timeout(Duration::from_secs(30), self.client.apiserver_version()).await;
        let answer = asked.context("the API server did not answer in 30 s")?;
        Ok(answer.map_err(|error| anyhow::anyhow!("cannot reach the API server: {}", describe(&error)))?.git_version)
    }

    /// The way to a kind, or `None` if the cluster does not serve it.
    pub async fn endpoint(&self, kind: Kind, namespace: &str) -> Result<Option<kube::Api<Raw>>, kube::Error> {
        let Some(version) = self.served_version(kind).await? else { return Ok(None) };
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(kind.group(), &version, kind.name()),
            kind.resource(),
        );
        Ok(Some(match namespace {
            "" => kube::Api::all_with(self.client.clone(), &resource),
            namespace => kube::Api::namespaced_with(self.client.clone(), namespace, &resource),
        }))
    }

    /// Discovery tells a CRD that is absent from one that is forbidden, and finds an older version of it.
    async fn served_version(&self, kind: Kind) -> Result<Option<String>, kube::Error> {
        let usual = kind.api_version().rsplit('/').next().unwrap_or_default();
        if kind.origin() == Origin::Core {
            return Ok(Some(usual.to_owned()));
        } else if let Some(version) = self.served.lock().get(&kind) {
            return Ok(Some(version.clone()));
        }
        let request = axum::http::Request::get(format!("/apis/{}", kind.group()))
            .body(Vec::new())
            .map_err(kube::Error::HttpError)?;
        let group: k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup = match self.client.request(request).await {
            Err(error) if status(&error) == Some(404) => return Ok(None),
            answer => answer?,
        };
        for version in group.versions {
            let resources = self.client.list_api_group_resources(&version.group_version).await?.resources;
            if resources.iter().any(|resource| resource.name == kind.resource()) {
                self.served.lock().insert(kind, version.version.clone());
                return Ok(Some(version.version));
            }
        }
        Ok(None)
    }

    /// Call on a 404, so that a CRD that has gone or changed is looked for again.
    pub fn forget(&self, kind: Kind) {
        self.served.lock().remove(&kind);
    }

    /// Passes on what exists of one object or of a kind. The error says why it could not be read.
    pub async fn read(&self, what: &Basis, found: &(dyn Fn(Object) + Sync)) -> Result<(), String> {
        let failed = |error: kube::Error| describe(&error);
        let Some(endpoint) = self.endpoint(what.kind, &what.namespace).await.map_err(failed)? else { return Ok(()) };
        // A field selector needs only the permission to list, and is safe for any name.
        let named = what.name.as_ref().map(|name| {
            format!("metadata.name={}", name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\="))
        });
        let limit = named.is_none().then(|| page_size(what.kind));
        // Nearly all events are about pods, or report that all is well.
        let warnings = (what.kind == Kind::Event).then(|| "type=Warning,involvedObject.kind!=Pod".to_owned());
        let mut page = ListParams { limit, field_selector: named.or(warnings), ..ListParams::default() };
        loop {
            let list = match endpoint.list(&page).await {
                Err(error) if status(&error) == Some(404) => {
                    self.forget(what.kind);
                    return Ok(());
                }
                list => list.map_err(failed)?,
            };
            for raw in list.items {
                found(raw.project(what.kind)?);
            }
            page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if page.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}

/// Small enough that a page of the kind's largest usual objects stays within a few megabytes.
pub fn page_size(kind: Kind) -> u32 {
    if matches!(kind.resource(), "configmaps" | "secrets") { 25 } else { 250 }
}

pub fn status(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 403 => "forbidden; grant list and watch on them".to_owned(),
        kube::Error::Api(status) => format!("{} {}", status.code, status.message),
        other => std::iter::successors(Some(other as &dyn std::error::Error), |error| error.source())
            .last()
            .map(ToString::to_string)
            .unwrap_or_default(),
    }
}

/// An object as it came, which lives only until it is projected.
#[derive(Clone)]
pub struct Raw {
    /// Only the resource version, which kube's watcher needs.
    meta: ObjectMeta,
    json: Box<RawValue>,
}

impl Raw {
    pub fn project(&self, kind: Kind) -> Result<Object, String> {
        Object::from_json(kind, self.json.get(), "")
            .map_err(|error| format!("one of them has an unexpected shape at {error}"))
    }
}

/// The text may hold secrets.
impl fmt::Debug for Raw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Raw")
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        struct Head {
            metadata: Version,
        }
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            resource_version: Option<String>,
        }
        let json = Box::<RawValue>::deserialize(input)?;
        let Version { resource_version } = serde_json::from_str::<Head>(json.get()).unwrap_or_default().metadata;
        Ok(Self { meta: ObjectMeta { resource_version, ..ObjectMeta::default() }, json })
    }
}

impl kube::Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
