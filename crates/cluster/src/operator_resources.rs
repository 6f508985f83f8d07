//! The custom resources of each namespace, for which operators make objects.

use foregate_model::kinds::custom_resource::CustomResource;
use foregate_model::{Kind, Meta, hash_of};
use imbl::{OrdMap, OrdSet};

/// Only this many parts of a name are searched for that of a custom resource.
const NAME_PARTS: usize = 12;

/// What is known of a custom resource.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    Name,
    /// In lower case.
    Kind,
    /// A name in its spec.
    Mention,
}

/// The hash of a namespace, a fact, the hash of its value, and the hash of the object that shows it.
type Entry = (u64, Fact, u64, u64);

/// A live cluster's custom resources are not read, so there only the objects that they own show them.
#[derive(Clone, Default)]
pub struct CustomResourceIndex {
    entries: OrdSet<Entry>,
    /// The entries that each owned object has added.
    by_object: OrdMap<u64, [Entry; 2]>,
}

impl CustomResourceIndex {
    pub fn contains(&self, namespace: &str) -> bool {
        let namespace = hash_of(namespace);
        self.entries.range((namespace, Fact::Name, 0, 0)..(namespace, Fact::Kind, 0, 0)).next().is_some()
    }

    /// Whether a name derives from a custom resource: `orders-db-app` from one that is named `orders-db` or that
    /// mentions it, and `prometheus-operated` from a Prometheus.
    pub(crate) fn derives(&self, namespace: &str, name: &str) -> bool {
        if !self.contains(namespace) {
            return false;
        }
        let gaps: Vec<usize> = name.match_indices(['-', '.']).map(|(at, _)| at).take(NAME_PARTS).collect();
        let ends = || gaps.iter().copied().chain([name.len()]);
        let starts = [0].into_iter().chain(gaps.iter().map(|at| at + 1));
        let mut parts = starts.flat_map(|start| ends().filter_map(move |end| name.get(start..end)));
        self.has(namespace, Fact::Mention, name)
            || parts.any(|part| self.has(namespace, Fact::Name, part) || self.has(namespace, Fact::Kind, part))
    }

    /// Whether a namespace has a custom resource of the kind that RBAC knows by this plural.
    pub(crate) fn has_resource(&self, namespace: &str, plural: &str) -> bool {
        let endings = [("s", ""), ("es", ""), ("ies", "y"), ("", "")];
        endings.iter().any(|(of_plural, of_kind)| {
            plural
                .strip_suffix(of_plural)
                .is_some_and(|stem| self.has(namespace, Fact::Kind, &[stem, of_kind].concat()))
        })
    }

    fn has(&self, namespace: &str, fact: Fact, value: &str) -> bool {
        let namespace = hash_of(namespace);
        let value = hash_of(value);
        self.entries.range((namespace, fact, value, 0)..=(namespace, fact, value, u64::MAX)).next().is_some()
    }

    /// For a custom resource in a file.
    pub fn add(&mut self, resource: &CustomResource) {
        if resource.makes_objects() {
            let namespace = hash_of(resource.namespace.as_str());
            self.entries.extend(entries_of(resource, 0));
            self.entries.extend(resource.mentions.iter().map(|mention| (namespace, Fact::Mention, *mention, 0)));
        }
    }

    pub(crate) fn insert(&mut self, kind: Kind, meta: &Meta) {
        let object = hash_of((kind, meta.namespace.as_str(), meta.name.as_str()));
        let owner = meta.owner_references.iter().find(|owner| owner.is_custom());
        let resource = owner.map(|owner| CustomResource::of_owner(&meta.namespace, owner));
        let entries = resource.filter(CustomResource::makes_objects).map(|resource| entries_of(&resource, object));
        if self.by_object.get(&object) == entries.as_ref() {
            return;
        }
        self.remove(kind, &meta.namespace, &meta.name);
        if let Some(entries) = entries {
            self.entries.extend(entries);
            self.by_object.insert(object, entries);
        }
    }

    pub(crate) fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        let object = hash_of((kind, namespace, name));
        // Removing what is absent would still copy the shared parts of the map.
        if self.by_object.contains_key(&object) {
            for entry in self.by_object.remove(&object).into_iter().flatten() {
                self.entries.remove(&entry);
            }
        }
    }
}

fn entries_of(resource: &CustomResource, object: u64) -> [Entry; 2] {
    let namespace = hash_of(resource.namespace.as_str());
    [
        (namespace, Fact::Name, hash_of(resource.name.as_str()), object),
        (namespace, Fact::Kind, hash_of(resource.kind.to_ascii_lowercase().as_str()), object),
    ]
}
