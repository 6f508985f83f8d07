//! The templates that workloads can be rolled back to, kept as fingerprints.

use foregate_model::kinds::pod::PodTemplate;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Meta, ObjectRef, hash_of};
use imbl::OrdMap;

#[derive(Clone, Default)]
pub struct Revisions {
    /// For each ReplicaSet and ControllerRevision.
    by_namespace: OrdMap<String, OrdMap<(Kind, String), Revision>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Revision {
    /// A hash of its owner's kind and name.
    owner: u64,
    /// The same, with its template.
    template: u64,
    number: i64,
}

impl Revisions {
    /// Whether the workload's template is one that it has had before.
    pub fn retains(&self, workload: &Workload) -> bool {
        let wanted = revision_of(workload);
        self.by_namespace
            .get(workload.namespace())
            .is_some_and(|revisions| revisions.values().any(|each| each.template == wanted))
    }

    /// Whether a ReplicaSet is known to hold another template than its workload has now.
    pub fn is_outdated(&self, replica_set: &str, workload: &Workload) -> bool {
        let stored = self
            .by_namespace
            .get(workload.namespace())
            .and_then(|all| all.get(&(Kind::ReplicaSet, replica_set.to_owned())));
        stored.is_some_and(|each| each.template != revision_of(workload))
    }

    /// The name of a workload's newest revision. Unlike a fingerprint, it also tells a change of a variable's value.
    pub fn newest(&self, workload: &Workload) -> Option<&str> {
        let owner = hash_of((workload.kind.name(), workload.metadata.name.as_str()));
        let all = self.by_namespace.get(workload.namespace())?;
        let ((_, name), _) = all.iter().filter(|(_, each)| each.owner == owner).max_by_key(|(_, each)| each.number)?;
        Some(name)
    }

    pub(crate) fn insert(&mut self, kind: Kind, meta: &Meta, template: &PodTemplate, number: i64) {
        let Some(owner) = meta.owner() else { return self.remove(&ObjectRef::of(kind, meta)) };
        let revision = Revision {
            owner: hash_of((owner.kind.as_str(), owner.name.as_str())),
            template: hash_of((owner.kind.as_str(), owner.name.as_str(), template.fingerprint())),
            number,
        };
        self.by_namespace.entry(meta.namespace.clone()).or_default().insert((kind, meta.name.clone()), revision);
    }

    pub(crate) fn remove(&mut self, id: &ObjectRef) {
        if let Some(revisions) = self.by_namespace.get_mut(&id.namespace) {
            revisions.remove(&(id.kind, id.name.clone()));
            if revisions.is_empty() {
                self.by_namespace.remove(&id.namespace);
            }
        }
    }

    pub(crate) fn ids(&self, kind: Kind) -> Vec<ObjectRef> {
        let all = self
            .by_namespace
            .iter()
            .flat_map(|(namespace, revisions)| revisions.keys().map(move |key| (namespace, key)));
        all.filter(|(_, key)| key.0 == kind).map(|(namespace, key)| ObjectRef::new(kind, namespace, &key.1)).collect()
    }
}

fn revision_of(workload: &Workload) -> u64 {
    hash_of((workload.kind.name(), workload.metadata.name.as_str(), workload.spec.template.fingerprint()))
}
