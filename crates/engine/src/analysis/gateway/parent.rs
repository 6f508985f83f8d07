//! A Gateway or a ListenerSet: what a route attaches to.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway::{Gateway, GatewayClass, Listener, Namespaces};
use foregate_model::{Kind, Meta, Object, ObjectRef};

#[derive(Clone, Copy)]
pub struct Parent<'a> {
    pub kind: Kind,
    pub object: &'a Gateway,
}

impl<'a> Parent<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        Some(Self { kind: object.kind(), object: object.as_gateway()? })
    }

    pub fn id(self) -> ObjectRef {
        ObjectRef::of(self.kind, &self.object.metadata)
    }

    pub fn namespace(self) -> &'a str {
        &self.object.metadata.namespace
    }

    pub fn is(self, other: Parent) -> bool {
        let own = &self.object.metadata;
        let theirs = &other.object.metadata;
        (self.kind, &own.namespace, &own.name) == (other.kind, &theirs.namespace, &theirs.name)
    }

    pub(crate) fn listeners(self) -> &'a [Listener] {
        &self.object.spec.listeners
    }

    /// Itself, or a ListenerSet's Gateway.
    pub(crate) fn gateway(self, view: View<'a>) -> Lookup<'a, Gateway> {
        match &self.object.spec.parent_ref {
            Some(parent) if self.kind == Kind::ListenerSet => {
                view.gateways().get(parent.namespace_or(self.namespace()), &parent.name)
            }
            _ => Lookup::Found(self.object),
        }
    }

    pub fn class(self, view: View<'a>) -> Option<&'a GatewayClass> {
        view.gateway_classes().named(&self.gateway(view).found()?.spec.gateway_class_name).found()
    }

    /// Whether a listener takes routes from a namespace. One that cannot be seen may have any labels.
    pub(crate) fn admits(self, listener: &Listener, namespace: &str, view: View) -> bool {
        allows(&listener.allowed_routes.namespaces, "Same", (self.namespace(), namespace), view)
    }

    /// The ListenerSets that a Gateway takes.
    pub(crate) fn sets_of(gateway: &'a Gateway, view: View<'a>) -> Vec<Self> {
        let meta = &gateway.metadata;
        if matches!(gateway.spec.allowed_listeners.namespaces.from.as_str(), "" | "None") {
            return Vec::new();
        }
        let all = view.listener_sets().indexed(IndexKey::of_reference(Kind::Gateway, &meta.namespace, &meta.name));
        let taken = all.filter(|set| takes_sets_of(gateway, &set.metadata.namespace, view));
        let mut sets: Vec<Self> = taken.map(|object| Self { kind: Kind::ListenerSet, object }).collect();
        sets.sort_by_key(|set| (set.namespace(), &set.object.metadata.name));
        sets
    }
}

pub(crate) fn takes_sets_of(gateway: &Gateway, namespace: &str, view: View) -> bool {
    allows(&gateway.spec.allowed_listeners.namespaces, "None", (&gateway.metadata.namespace, namespace), view)
}

fn allows(namespaces: &Namespaces, default: &str, (own, other): (&str, &str), view: View) -> bool {
    match if namespaces.from.is_empty() { default } else { &namespaces.from } {
        "None" => false,
        "Same" => own == other,
        "Selector" => view.namespace_matches(other, &namespaces.selector) != Some(false),
        _ => true,
    }
}

/// What decides between two objects that ask for the same: the older, and then the first by name. A manifest does not
/// show the age of the object that it replaces, but `before` does.
pub(crate) fn seniority<'m>(
    kind: Kind,
    meta: &'m Meta,
    before: View,
) -> (bool, Option<jiff::Timestamp>, &'m str, &'m str) {
    let stored = || before.object(&ObjectRef::of(kind, meta)).found()?.meta().creation_timestamp;
    let created = meta.creation_timestamp.or_else(stored);
    (created.is_none(), created, &meta.namespace, &meta.name)
}
