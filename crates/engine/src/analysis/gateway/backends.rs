//! The backends of a Gateway API route, and the Services that they lead to.

use std::fmt;

use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway::Reference;
use foregate_model::kinds::gateway_route::{GatewayRoute, RouteRule, failure_of};
use foregate_model::kinds::service::Service;
use foregate_model::{Doubt, FieldPath, Finding, Kind};

use super::grants::GatewayReference;

/// One of a rule's `backendRefs`, or the target of one of its mirrors.
#[derive(Clone, Copy)]
pub struct BackendRef<'a> {
    pub kind: Kind,
    pub route: &'a GatewayRoute,
    pub rule: &'a RouteRule,
    pub target: &'a Reference,
    /// Of the rule, and of the backend or the filter in it.
    position: (usize, usize),
    pub(crate) is_mirror: bool,
}

impl<'a> BackendRef<'a> {
    pub fn all_of(kind: Kind, route: &'a GatewayRoute) -> impl Iterator<Item = Self> {
        route.spec.rules.iter().enumerate().flat_map(move |(at, rule)| {
            let backends = rule.backend_refs.iter().enumerate().map(|(index, backend)| (index, &backend.target, false));
            let mirrors = rule
                .filters
                .iter()
                .enumerate()
                .filter_map(|(index, filter)| Some((index, &filter.request_mirror.as_ref()?.backend_ref, true)));
            backends.chain(mirrors).map(move |(index, target, is_mirror)| Self {
                kind,
                route,
                rule,
                target,
                position: (at, index),
                is_mirror,
            })
        })
    }

    pub fn namespace(self) -> &'a str {
        self.target.namespace_or(&self.route.metadata.namespace)
    }

    pub fn field(self, name: &str) -> FieldPath {
        let (list, inner) = if self.is_mirror { ("filters", "requestMirror.backendRef") } else { ("backendRefs", "") };
        FieldPath::of("spec.rules").index(self.position.0).key(list).index(self.position.1).then(inner).then(name)
    }

    /// Whether clients' requests go there.
    pub(crate) fn has_traffic(self) -> bool {
        !self.is_mirror && self.target.weight != Some(0)
    }

    pub(crate) fn crossing(self, to: Kind) -> GatewayReference<'a> {
        GatewayReference {
            from: (self.kind, &self.route.metadata.namespace),
            to: (to, self.namespace()),
            name: &self.target.name,
        }
    }

    /// Its Service, if it names one and may use it.
    pub fn service(self, view: View<'a>) -> Lookup<'a, Service> {
        if self.target.is_core("Service") && self.crossing(Kind::Service).is_granted(view) == Some(true) {
            view.services().get(self.namespace(), &self.target.name)
        } else {
            Lookup::Unknown
        }
    }

    /// What happens if it cannot be used, worded to follow the route's name.
    pub fn effect(self) -> String {
        let has_others = self.rule.backend_refs.iter().filter(|each| each.target.weight != Some(0)).nth(1).is_some();
        match self {
            _ if self.is_mirror => format!("will not mirror {self}"),
            _ if !self.has_traffic() => format!("has an idle backend for {self} that cannot be used"),
            _ => format!("will {} for {}{self}", failure_of(self.kind), if has_others { "a share of " } else { "" }),
        }
    }

    /// Lowers a finding about a backend that no client depends on.
    pub(crate) fn qualified(self, finding: Finding) -> Finding {
        finding.doubted_if(!self.has_traffic(), Doubt::Harmless)
    }
}

/// The first host and path of a rule, or what else tells it apart.
pub(crate) fn requests(kind: Kind, route: &GatewayRoute, rule: &RouteRule) -> String {
    let host = route.hostnames().next().unwrap_or_default();
    match kind {
        Kind::HTTPRoute => format!("{host}{}", rule.matches().next().map_or("/", |first| first.path())),
        _ if host.is_empty() => "its clients".to_owned(),
        _ => host.to_owned(),
    }
}

impl fmt::Display for BackendRef<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&requests(self.kind, self.route, self.rule))
    }
}
