//! Which listeners a route attaches to, as the Gateway API defines it.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway::{Listener, Reference};
use foregate_model::kinds::gateway_route::GatewayRoute;
use foregate_model::{FieldPath, Kind};

use crate::analysis::gateway::parent::Parent;

/// A route, with what comes of each of its `parentRefs`.
pub struct Attached<'a> {
    pub kind: Kind,
    pub route: &'a GatewayRoute,
    pub(crate) parents: Vec<Attachment<'a>>,
}

pub enum Attachment<'a> {
    /// A mesh's Service, or a kind of some implementation's own.
    Foreign,
    Unknown,
    Absent(Kind),
    /// No listener has the section's name and the port.
    NoListener(Parent<'a>),
    /// The nearest listener does not take this kind of route.
    WrongKind(Parent<'a>, &'a Listener),
    WrongNamespace(Parent<'a>, &'a Listener),
    /// These would take it, but serve none of its hostnames.
    NoHostname(Parent<'a>, Vec<&'a Listener>),
    Accepted(Parent<'a>, Vec<&'a Listener>),
}

impl<'a> Attached<'a> {
    pub fn of(kind: Kind, route: &'a GatewayRoute, view: View<'a>) -> Self {
        Self {
            kind,
            route,
            parents: route.spec.parent_refs.iter().map(|parent| Attachment::of(parent, kind, route, view)).collect(),
        }
    }

    /// The routes that attach to a parent, each with its listeners there.
    pub(crate) fn all_under(
        parent: Parent<'a>,
        view: View<'a>,
    ) -> impl Iterator<Item = (Kind, &'a GatewayRoute, Vec<&'a Listener>)> {
        let all = view.gateway_routes_under(IndexKey::of_reference(
            Kind::Gateway,
            parent.namespace(),
            &parent.object.metadata.name,
        ));
        all.into_iter().filter_map(move |(kind, route)| {
            let own = route.spec.parent_refs.iter().filter(|each| {
                (kind_of(each), each.namespace_or(&route.metadata.namespace), &each.name)
                    == (Some(parent.kind), parent.namespace(), &parent.object.metadata.name)
            });
            let listeners = own.flat_map(|each| match Attachment::to(parent, each, kind, route, view) {
                Attachment::Accepted(_, listeners) => listeners,
                _ => Vec::new(),
            });
            Some((kind, route, listeners.collect::<Vec<_>>())).filter(|(.., listeners)| !listeners.is_empty())
        })
    }

    pub fn namespace(&self) -> &'a str {
        &self.route.metadata.namespace
    }

    /// Each of its `parentRefs` with its field.
    pub(crate) fn references(
        &self,
    ) -> impl Iterator<Item = (&'a Reference, &Attachment<'a>, impl Fn(&str) -> FieldPath)> {
        let all = self.route.spec.parent_refs.iter().zip(&self.parents).enumerate();
        all.map(|(index, (reference, attachment))| {
            (reference, attachment, move |name: &str| FieldPath::of("spec.parentRefs").index(index).then(name))
        })
    }

    pub fn accepted(&self) -> impl Iterator<Item = (Parent<'a>, &[&'a Listener])> + Clone {
        self.parents.iter().filter_map(|each| match each {
            Attachment::Accepted(parent, listeners) => Some((*parent, listeners.as_slice())),
            _ => None,
        })
    }

    /// Whether only a mesh, or something else than a Gateway, serves it.
    pub(crate) fn is_foreign(&self) -> bool {
        !self.parents.is_empty() && self.parents.iter().all(|each| matches!(each, Attachment::Foreign))
    }
}

fn kind_of(reference: &Reference) -> Option<Kind> {
    match reference.kind.as_str() {
        _ if !reference.is_standard() => None,
        "" | "Gateway" => Some(Kind::Gateway),
        "ListenerSet" => Some(Kind::ListenerSet),
        _ => None,
    }
}

impl<'a> Attachment<'a> {
    fn of(reference: &Reference, kind: Kind, route: &GatewayRoute, view: View<'a>) -> Self {
        let Some(parent_kind) = kind_of(reference) else { return Self::Foreign };
        let all = if parent_kind == Kind::Gateway { view.gateways() } else { view.listener_sets() };
        match all.get(reference.namespace_or(&route.metadata.namespace), &reference.name) {
            Lookup::Found(object) => Self::to(Parent { kind: parent_kind, object }, reference, kind, route, view),
            Lookup::Absent => Self::Absent(parent_kind),
            Lookup::Unknown => Self::Unknown,
        }
    }

    /// What would come of a reference if it led to this parent.
    pub fn to(parent: Parent<'a>, reference: &Reference, kind: Kind, route: &GatewayRoute, view: View) -> Self {
        if !view.spend(parent.listeners().len() * (1 + route.spec.hostnames.len())) {
            return Self::Unknown;
        }
        let named = parent.listeners().iter().filter(|listener| {
            (reference.section_name.is_empty() || reference.section_name == listener.name)
                && reference.port.is_none_or(|port| port == listener.port)
        });
        let serves = |listener: &Listener| route.hostnames().any(|host| host.is_empty() || listener.serves_host(host));
        let (open, closed): (Vec<&Listener>, Vec<&Listener>) = named.partition(|listener| {
            takes_kind(listener, kind) && parent.admits(listener, &route.metadata.namespace, view)
        });
        if open.iter().any(|listener| serves(listener)) {
            return Self::Accepted(parent, open.into_iter().filter(|listener| serves(listener)).collect());
        }
        // The listener that was meant is the one for the route's hostname and protocol.
        let can_carry =
            |listener: &Listener| listener.possible_kinds().is_none_or(|kinds| kinds.contains(&kind.name()));
        let nearest = closed
            .into_iter()
            .min_by_key(|listener| (!can_carry(listener), !serves(listener), !takes_kind(listener, kind)));
        match nearest.filter(|listener| open.is_empty() || serves(listener) && can_carry(listener)) {
            Some(listener) if takes_kind(listener, kind) => Self::WrongNamespace(parent, listener),
            Some(listener) => Self::WrongKind(parent, listener),
            None if open.is_empty() => Self::NoListener(parent),
            None => Self::NoHostname(parent, open),
        }
    }
}

fn takes_kind(listener: &Listener, kind: Kind) -> bool {
    let listed = &listener.allowed_routes.kinds;
    listener.possible_kinds().is_none_or(|kinds| kinds.contains(&kind.name()))
        && (listed.is_empty() || listed.iter().any(|each| each.is_standard() && each.kind == kind.name()))
}
