//! The namespaces in which an operator is at work.

use imbl::OrdSet;

use crate::model::{Kind, Meta, hash_of};

/// A live cluster's custom resources are not read, so there only the objects that they own show them.
#[derive(Clone, Default)]
pub struct Operated(OrdSet<(u64, u64)>);

impl Operated {
    pub fn contains(&self, namespace: &str) -> bool {
        let namespace = hash_of(namespace);
        self.0.range((namespace, 0)..=(namespace, u64::MAX)).next().is_some()
    }

    /// For a custom resource in a file.
    pub fn add(&mut self, namespace: &str) {
        self.0.insert((hash_of(namespace), 0));
    }

    pub(super) fn insert(&mut self, kind: Kind, meta: &Meta) {
        if meta.owner_references.iter().any(|owner| owner.is_custom()) {
            self.0.insert((hash_of(meta.namespace.as_str()), hash_of((kind, meta.name.as_str()))));
        } else {
            self.remove(kind, &meta.namespace, &meta.name);
        }
    }

    pub(super) fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        let entry = (hash_of(namespace), hash_of((kind, name)));
        // Removing from a persistent set copies a path of it, even if the entry is not there.
        if self.0.contains(&entry) {
            self.0.remove(&entry);
        }
    }
}
