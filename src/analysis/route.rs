//! One way from outside to a Service, whatever kind of object declares it.

use std::fmt;

use super::alb::owner::Alb;
use crate::cluster::{Lookup, View};
use crate::model::ingress::{BackendPort, Ingress, IngressPath};
use crate::model::service::Service;
use crate::model::{FieldPath, Kind, Meta, Object, ObjectRef};

#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// The object that declares it.
    pub kind: Kind,
    pub metadata: &'a Meta,
    pub service: &'a str,
    pub port: &'a BackendPort,
    declared: (&'a Ingress, IngressPath<'a>),
}

/// Where a route leads.
pub enum Backend<'a> {
    Found,
    /// The Service has no such port.
    WrongPort(&'a Service),
    Absent,
    Unknown,
}

impl<'a> Route<'a> {
    pub fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        let ingress = if let Object::Ingress(ingress) = object { Some(ingress.as_ref()) } else { None };
        ingress.into_iter().flat_map(Self::of_ingress)
    }

    /// The routes to a Service, those of each object side by side.
    pub fn to(service: &'a Service, view: View<'a>) -> Vec<Self> {
        let all = view.ingresses_routing_to(service).flat_map(Self::of_ingress);
        all.filter(|route| view.spend(1) && route.service == service.metadata.name).collect()
    }

    /// A backend that is an action of the load balancer leads to no Service of its name.
    fn of_ingress(ingress: &'a Ingress) -> impl Iterator<Item = Self> {
        ingress.paths().filter(|path| !path.service.port.is_action()).map(move |path| Self {
            kind: Kind::Ingress,
            metadata: &ingress.metadata,
            service: &path.service.name,
            port: &path.service.port,
            declared: (ingress, path),
        })
    }

    pub fn id(self) -> ObjectRef {
        ObjectRef::of(self.kind, self.metadata)
    }

    pub fn has_same_owner(&self, other: &Self) -> bool {
        std::ptr::eq(self.metadata, other.metadata)
    }

    pub fn backend(self, view: View<'a>) -> Backend<'a> {
        match view.services().get(&self.metadata.namespace, self.service) {
            Lookup::Found(service) if view.spend(service.spec.ports.len()) && self.misses(service) => {
                Backend::WrongPort(service)
            }
            Lookup::Found(_) => Backend::Found,
            Lookup::Absent => Backend::Absent,
            Lookup::Unknown => Backend::Unknown,
        }
    }

    pub fn misses(self, service: &Service) -> bool {
        !service.is_external_name() && !service.spec.ports.iter().any(|port| self.port.matches(port))
    }

    pub fn declared(self) -> (&'a Ingress, IngressPath<'a>) {
        self.declared
    }

    /// The ALB that serves it, if one does.
    pub fn alb(self, view: View<'a>) -> Option<Alb<'a>> {
        Alb::of(self.declared.0, view)
    }

    pub fn service_field(self) -> FieldPath {
        self.declared.1.field("name")
    }

    pub fn port_field(self) -> FieldPath {
        self.declared.1.field(if self.port.name.is_empty() { "port.number" } else { "port.name" })
    }
}

/// Its host and path.
impl fmt::Display for Route<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declared.1.fmt(out)
    }
}
