//! A planned upgrade, with what was read for it alone. No cache and no snapshot holds any of this.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::manifest::{Removal, WrittenType};
use crate::{Kind, Object, ObjectRef};

#[derive(Default)]
pub struct Upgrade {
    /// Minor versions.
    pub from: u32,
    pub to: u32,
    /// Each node's `osImage`, by the node's name.
    pub systems: BTreeMap<String, String>,
    /// The objects that were last written in a version that goes.
    pub written: BTreeMap<ObjectRef, Written>,
    /// The Helm releases whose stored manifests have such objects.
    pub releases: BTreeMap<ObjectRef, Vec<(ObjectRef, Removal)>>,
    pub requested: BTreeMap<ObjectRef, Requested>,
    /// The EKS cluster's name, and the subnets of its control plane.
    pub eks_cluster: Option<String>,
    pub subnets: Vec<String>,
    pub addons: BTreeMap<ObjectRef, Addon>,
    pub insights: Vec<Insight>,
    /// What could not be read, and why.
    pub unread: Vec<String>,
}

pub struct Written {
    pub api_version: String,
    pub removal: Removal,
    /// The field manager.
    pub writer: String,
    /// The day, if it is known.
    pub date: Option<String>,
    /// It came from a manifest that was applied, and not from a single write.
    pub is_applied: bool,
}

/// What the API server has counted for one resource in one version.
#[derive(Debug, Default, PartialEq)]
pub struct Requested {
    pub api_version: String,
    pub resource: String,
    /// The first minor version without it.
    pub removed_in: u32,
    pub by_verb: BTreeMap<String, u64>,
}

pub struct Addon {
    pub installed: String,
    /// In AWS's order, which is newest first.
    pub offered: Vec<AddonVersion>,
}

pub struct AddonVersion {
    pub name: String,
    /// The minor versions of Kubernetes that AWS lists it for.
    pub minors: Vec<u32>,
}

/// One of EKS's own checks that does not pass.
pub struct Insight {
    pub id: String,
    pub name: String,
    pub reason: String,
    pub is_error: bool,
}

impl Upgrade {
    /// Whether a minor version is one of those that it moves to or through.
    pub fn reaches(&self, minor: u32) -> bool {
        self.from < minor && minor <= self.to
    }

    /// What findings about the whole upgrade are reported on.
    pub fn control_plane() -> ObjectRef {
        ObjectRef::outside("Cluster", "control-plane")
    }

    /// The identity of an object whose kind may have no projection.
    pub fn id(api_version: &str, kind: &str, namespace: &str, name: &str) -> ObjectRef {
        let written = WrittenType { api_version: api_version.to_owned(), kind: kind.to_owned() };
        ObjectRef { written_type: Some(Arc::new(written)), ..ObjectRef::new(Kind::Other, namespace, name) }
    }

    /// An object for each thing here that a finding can be about.
    pub fn stand_ins(&self) -> Vec<Object> {
        let ids =
            self.written.keys().chain(self.releases.keys()).chain(self.requested.keys()).chain(self.addons.keys());
        ids.cloned().chain([Self::control_plane()]).map(|id| Object::stand_in(&id)).collect()
    }
}
