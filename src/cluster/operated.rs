//! The custom resources of each namespace, behind which operators are at work.

use imbl::OrdSet;

use crate::model::{Kind, Meta, hash_of};

/// Only this many parts of a name are searched for that of a custom resource.
const NAME_PARTS: usize = 12;

/// Hashes of a namespace, of a custom resource's name, and of the object that shows it. A live cluster's custom
/// resources are not read, so there only the objects that they own show them.
#[derive(Clone, Default)]
pub struct Operated {
    by_name: OrdSet<(u64, u64, u64)>,
    /// The same, with the object before the name.
    by_object: OrdSet<(u64, u64, u64)>,
}

impl Operated {
    pub fn contains(&self, namespace: &str) -> bool {
        let namespace = hash_of(namespace);
        self.by_name.range((namespace, 0, 0)..=(namespace, u64::MAX, u64::MAX)).next().is_some()
    }

    /// Whether a name holds that of a custom resource, as `orders-db-app` holds `orders-db`.
    pub fn is_named_after_one(&self, namespace: &str, name: &str) -> bool {
        let (namespace, gaps) =
            (hash_of(namespace), || name.match_indices(['-', '.']).map(|(at, _)| at).take(NAME_PARTS));
        let ends = || gaps().chain([name.len()]);
        let mut parts = std::iter::once(0)
            .chain(gaps().map(|at| at + 1))
            .flat_map(|start| ends().filter_map(move |end| name.get(start..end)));
        parts.any(|part| {
            self.by_name.range((namespace, hash_of(part), 0)..=(namespace, hash_of(part), u64::MAX)).next().is_some()
        })
    }

    /// For a custom resource in a file.
    pub fn add(&mut self, namespace: &str, name: &str) {
        self.by_name.insert((hash_of(namespace), hash_of(name), 0));
    }

    pub(super) fn insert(&mut self, kind: Kind, meta: &Meta) {
        let (namespace, object) = (hash_of(meta.namespace.as_str()), hash_of((kind, meta.name.as_str())));
        let owner =
            meta.owner_references.iter().find(|owner| owner.is_custom()).map(|owner| hash_of(owner.name.as_str()));
        if owner.is_some_and(|owner| self.by_object.contains(&(namespace, object, owner))) {
            return;
        }
        self.remove(kind, &meta.namespace, &meta.name);
        if let Some(owner) = owner {
            self.by_name.insert((namespace, owner, object));
            self.by_object.insert((namespace, object, owner));
        }
    }

    pub(super) fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        let (namespace, object) = (hash_of(namespace), hash_of((kind, name)));
        let stored = self.by_object.range((namespace, object, 0)..=(namespace, object, u64::MAX)).next().copied();
        if let Some((.., owner)) = stored {
            self.by_name.remove(&(namespace, owner, object));
            self.by_object.remove(&(namespace, object, owner));
        }
    }
}
