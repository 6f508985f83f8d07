//! Object metadata: identity, ownership and the release that an object belongs to.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::declared::contents::{Contents, Made, Need};
use super::declared::pods::PodGroup;
use super::manifest::{Manifest, WrittenType};
use crate::values::annotations::Annotations;
use crate::values::placeholder;
use crate::{Kind, Labels};

pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    #[serde(skip_serializing)]
    pub generate_name: String,
    pub namespace: String,
    pub labels: Labels,
    pub annotations: Annotations,
    pub owner_references: Vec<Owner>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub generation: Option<i64>,
    #[serde(skip)]
    pub resource_version: ResourceVersion,
    /// Only an object of the checked files has this, and only if there is something to tell.
    #[serde(skip)]
    pub manifest: Option<Box<Manifest>>,
    /// What the row of its kind finds in the object.
    #[serde(skip)]
    pub contents: Option<Arc<Contents>>,
    /// Only an eksctl file has this: the Kubernetes version.
    pub version: Option<Box<serde_json::Value>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub controller: bool,
}

/// A reference to an object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Named {
    pub name: String,
}

/// A map of which only its being there is kept, since it may hold credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Present {}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    pub reason: String,
    pub message: crate::values::remark::Remark,
    pub last_transition_time: Option<Timestamp>,
    pub observed_generation: Option<i64>,
}

/// A status of which only the conditions are read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConditionStatus {
    pub conditions: Vec<Condition>,
}

impl ConditionStatus {
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }
}

/// Tells whether a cached object is the one that the API server has now. It takes no part in comparing objects.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct ResourceVersion(u64);

impl ResourceVersion {
    pub fn new(written: &str) -> Self {
        Self(crate::hash_of(written))
    }

    pub fn is(self, written: &str) -> bool {
        self.0 == crate::hash_of(written)
    }
}

impl PartialEq for ResourceVersion {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for ResourceVersion {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Meta {
    /// The controlling owner, or else any owner.
    pub fn owner(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller).or(self.owner_references.first())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.value(key)
    }

    /// The objects that its controller makes.
    pub fn makes(&self) -> &[Made] {
        self.contents.as_ref().map_or(&[], |contents| &contents.makes)
    }

    /// The objects that its row says that it needs.
    pub fn needs(&self) -> &[Need] {
        self.contents.as_ref().map_or(&[], |contents| &contents.needs)
    }

    pub fn pod_groups(&self) -> &[PodGroup] {
        self.contents.as_ref().map_or(&[], |contents| &contents.pods)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn is_hook(&self) -> bool {
        self.annotations.has("helm.sh/hook") || self.annotations.has("argocd.argoproj.io/hook")
    }

    /// Argo CD sends lower waves first.
    pub fn sync_wave(&self) -> i64 {
        self.annotation("argocd.argoproj.io/sync-wave").and_then(|wave| wave.trim().parse().ok()).unwrap_or(0)
    }

    /// Whether its deployment tool deletes it and creates it again, so that every field may change.
    pub fn is_recreated(&self) -> bool {
        let options = self.annotation("argocd.argoproj.io/sync-options").unwrap_or_default();
        let forced = "kustomize.toolkit.fluxcd.io/force";
        self.is_hook()
            || self.name == self.generate_name
            || ["Replace=true", "Force=true"].iter().any(|option| options.contains(option))
            || self.annotations.has(forced)
            || self.labels.has(forced)
    }

    /// Identities of the Helm release, Argo CD application or Flux resource that delivers this object.
    pub fn releases(&self) -> Vec<String> {
        let pair = |tool: &str, from: &Labels, name: &str, namespace: &str| {
            from.value(name).map(|name| format!("{tool}:{}/{name}", from.value(namespace).unwrap_or_default()))
        };
        let tracked = self.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
        let instances = ["argocd.argoproj.io/instance", "app.kubernetes.io/instance"].map(|key| self.labels.value(key));
        let flux = ["kustomize", "helm"].map(|kind| {
            let name = format!("{kind}.toolkit.fluxcd.io/name");
            let namespace = format!("{kind}.toolkit.fluxcd.io/namespace");
            pair(&format!("flux-{kind}"), &self.labels, &name, &namespace)
        });
        let argo = instances.into_iter().chain([tracked]).flatten().map(|application| format!("argo:{application}"));
        flux.into_iter()
            .chain([pair("helm", &self.annotations, HELM_RELEASE, HELM_NAMESPACE)])
            .flatten()
            .chain(argo)
            .collect()
    }
}

impl Condition {
    pub fn is(&self, name: &str, status: &str) -> bool {
        self.name == name && self.status == status
    }

    /// Whether its controller has seen the object as it is now, as far as it tells.
    pub fn is_about(&self, meta: &Meta) -> bool {
        self.observed_generation.zip(meta.generation).is_none_or(|(seen, present)| seen >= present)
    }

    /// "KubeletNotReady: cni config uninitialized".
    pub fn words(&self) -> String {
        let message = self.message.to_string();
        let words: Vec<&str> = [&*self.reason, &message].into_iter().filter(|word| !word.is_empty()).collect();
        words.join(": ")
    }
}

impl Owner {
    /// Whether it is a custom resource whose operator may make anything.
    pub fn is_custom(&self) -> bool {
        let group = super::kind::group_of(&self.api_version);
        group.contains('.') && !group.ends_with(".k8s.io") && self.known_kind().is_none_or(Kind::is_opaque)
    }

    pub fn known_kind(&self) -> Option<Kind> {
        Kind::find(&self.api_version, &self.kind)
    }
}

/// The identity of an object.
#[derive(Clone, Debug, Eq)]
pub struct ObjectRef {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
    /// For a kind without a projection. It is part of the identity only for `Kind::Other`.
    pub written_type: Option<Arc<WrittenType>>,
}

impl ObjectRef {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned(), written_type: None }
    }

    pub fn of(kind: Kind, meta: &Meta) -> Self {
        let written_type = meta.contents.as_ref().and_then(|contents| contents.written_type.clone());
        Self { written_type, ..Self::new(kind, &meta.namespace, &meta.name) }
    }

    fn identity(&self) -> (&str, Kind, &str, Option<&WrittenType>) {
        (&self.namespace, self.kind, &self.name, self.written_type.as_deref().filter(|_| self.kind == Kind::Other))
    }

    /// For something that is no object of the cluster, such as a URL or a target group.
    pub fn outside(kind: &str, name: &str) -> Self {
        let written = WrittenType { api_version: Kind::Other.api_version().to_owned(), kind: kind.to_owned() };
        Self { written_type: Some(Arc::new(written)), ..Self::new(Kind::Other, "", name) }
    }

    pub fn has_placeholder(&self) -> bool {
        placeholder::is_in(&self.name) || placeholder::is_in(&self.namespace)
    }

    pub fn kind_name(&self) -> &str {
        self.written_type.as_ref().map_or(self.kind.name(), |written| &written.kind)
    }

    pub fn api_version(&self) -> &str {
        self.written_type.as_ref().map_or(self.kind.api_version(), |written| &written.api_version)
    }
}

impl PartialEq for ObjectRef {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Ord for ObjectRef {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for ObjectRef {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for ObjectRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(out, "{} {}", self.kind_name(), self.name),
            namespace => write!(out, "{} {namespace}/{}", self.kind_name(), self.name),
        }
    }
}
