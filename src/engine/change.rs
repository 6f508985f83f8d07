//! What a door asks the engine about.

use super::users;
use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::model::custom_resource::CustomResource;
use crate::model::kind::Dependents;
use crate::model::{Kind, Object, ObjectRef};

/// Objects written and objects removed.
#[derive(Default)]
pub struct Change {
    pub written: Vec<Write>,
    pub removed: Vec<ObjectRef>,
    /// Those that it writes and no rule reads.
    pub custom_resources: BTreeSet<CustomResource>,
}

pub struct Write {
    pub object: Object,
    /// Set for an UPDATE, which answers only for the faults that it introduces.
    pub replaces: Option<Object>,
}

impl Change {
    pub fn creating(objects: impl IntoIterator<Item = Object>) -> Self {
        Self {
            written: objects.into_iter().map(|object| Write { object, replaces: None }).collect(),
            ..Self::default()
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.written.iter().map(|write| &write.object)
    }

    pub(super) fn applied_to(&self, cluster: &Cluster) -> Cluster {
        let mut after = cluster.clone();
        for id in &self.removed {
            after.remove(id);
            after.knowledge.mark_deleted(id);
        }
        let namespaces: BTreeSet<&str> =
            self.removed.iter().filter(|id| id.kind.is_workload()).map(|id| id.namespace.as_str()).collect();
        let removed: BTreeSet<(&str, Kind, &str)> =
            self.removed.iter().map(|id| (&*id.namespace, id.kind, &*id.name)).collect();
        for namespace in namespaces {
            after.pods.remove_pods(namespace, |pod| {
                removed.contains(&("", Kind::Namespace, namespace))
                    || pod.workload.as_ref().is_some_and(|(kind, name)| removed.contains(&(namespace, *kind, name)))
            });
        }
        self.objects().for_each(|object| after.add(object.clone()));
        self.custom_resources.iter().for_each(|resource| after.operated.add(resource));
        after
    }

    /// The objects that it leaves as they are, and may break.
    pub(super) fn dependents(&self, cluster: &Cluster) -> Vec<Object> {
        let changed: BTreeSet<ObjectRef> = self.objects().map(Object::id).chain(self.removed.iter().cloned()).collect();
        let reaches = |dependents| changed.iter().any(|id| id.kind.dependents() == dependents);
        let (everything, routes) = (reaches(Dependents::Everything), reaches(Dependents::Routes));
        let namespaces: BTreeSet<&str> = (changed.iter().filter(|id| id.kind.dependents() != Dependents::Nothing))
            .map(|id| if id.kind == Kind::Namespace { id.name.as_str() } else { &id.namespace })
            .filter(|namespace| !namespace.is_empty())
            .collect();
        let removed = self.removed.iter().filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        let users: BTreeSet<ObjectRef> =
            removed.filter(|each| each.kind() == Kind::Service).flat_map(|each| users::of(each, cluster)).collect();
        let depends = |object: &Object| {
            everything
                || !users.is_empty() && users.contains(&object.id())
                || routes && (matches!(object.kind(), Kind::Ingress | Kind::Service) || is_of_gateways(object))
                || users::reaches_into(object, &namespaces)
                || namespaces.contains(object.meta().namespace.as_str())
        };
        cluster.objects("").filter(|object| depends(object) && !changed.contains(&object.id())).collect()
    }
}

fn is_of_gateways(object: &Object) -> bool {
    object.as_gateway().is_some() || object.as_gateway_route().is_some()
}
