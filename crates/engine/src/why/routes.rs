//! The links of an Ingress, a route and its Gateway.

use foregate_model::kinds::gateway::Listener;
use foregate_model::kinds::gateway_route::GatewayRoute;
use foregate_model::kinds::ingress::{BackendPort, Ingress, IngressPath};
use foregate_model::kinds::service::Service;
use foregate_model::values::text::list;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::alb::owner::Alb;
use crate::analysis::controller::{NGINX_CONTROLLER, class_of};
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::analysis::gateway::backends::BackendRef;
use crate::analysis::gateway::parent::Parent;
use crate::analysis::request::Request;
use crate::analysis::route::Route;

impl<'a> Trace<'a> {
    pub fn ingress(&mut self, ingress: &'a Ingress, paths: &[IngressPath<'a>], request: Option<&Request>) {
        let view = self.view;
        let namespace = &ingress.metadata.namespace;
        if !self.visit(ingress.id(), 0) {
            return;
        }
        self.need(&[Kind::IngressClass, Kind::Service, Kind::Event], namespace);
        let alb = Alb::of(ingress, view);
        let backends_of = |path: &IngressPath| match alb {
            Some(alb) => alb.backends_of(path),
            None => vec![(path.service.name.clone(), path.service.port.clone())],
        };
        let way = |path: &IngressPath| {
            if path.service.port.is_action() {
                format!("{path} to the action {}", path.service.name)
            } else {
                format!("{path} to {}:{}", path.service.name, path.service.port)
            }
        };
        let mut part = Vec::new();
        if let [IngressPath { position, .. }] = paths {
            let (rule, at) = position.unzip();
            part.extend([("rules", Vec::from_iter(rule)), ("paths", Vec::from_iter(at))]);
            part.extend(position.map(|_| ("defaultBackend", Vec::new())));
        }
        let mut certificates: Vec<_> = ingress.spec.tls.iter().collect();
        if let Some(request) = request {
            let serves = |hosts: &[String]| {
                request.scheme == "https"
                    && (hosts.is_empty()
                        || hosts.iter().any(|host| foregate_model::kinds::gateway::covers(host, &request.host)))
            };
            certificates.retain(|tls| serves(&tls.hosts));
            part.push((
                "tls",
                ingress.spec.tls.iter().enumerate().filter(|(_, tls)| serves(&tls.hosts)).map(|(at, _)| at).collect(),
            ));
        }
        let controller = class_of(ingress, view).map(|class| class.spec.controller.as_str());
        match alb {
            Some(alb) => self.alb(&alb),
            None => self.controller(
                controller
                    .or(ingress.class_name().filter(|name| *name == "nginx").map(|_| NGINX_CONTROLLER))
                    .unwrap_or_default(),
                None,
            ),
        }
        let link =
            Link::new(ingress.id(), State::Ok, format!("sends {}", list(paths.iter().map(way)))).judged(Part(part));
        self.under(link, |trace| {
            for tls in certificates {
                trace.late_secret(namespace, &tls.secret_name);
            }
            for (name, port) in paths.iter().flat_map(backends_of) {
                trace.backend(namespace, &name, &port);
            }
        });
    }

    pub fn need_parents_of(&mut self, route: &GatewayRoute) {
        for parent in &route.spec.parent_refs {
            self.need(
                &[Kind::Gateway, Kind::ListenerSet, Kind::Namespace, Kind::GatewayClass],
                parent.namespace_or(&route.metadata.namespace),
            );
        }
    }

    /// `rules` are the positions of those to follow.
    pub fn route(&mut self, kind: Kind, route: &'a GatewayRoute, rules: &[usize], request: Option<&Request>) {
        let view = self.view;
        let id = ObjectRef::of(kind, &route.metadata);
        if !self.visit(id.clone(), 0) {
            return;
        }
        self.need_parents_of(route);
        let attached = Attached::of(kind, route, view);
        let mut serving = Vec::new();
        for (at, (reference, attachment, _)) in attached.references().enumerate() {
            match attachment {
                Attachment::Accepted(parent, listeners) => {
                    let own: Vec<&Listener> = listeners
                        .iter()
                        .copied()
                        .filter(|each| request.is_none_or(|request| each.serves_host(&request.host)))
                        .collect();
                    if !own.is_empty() {
                        serving.push(at);
                        self.gateway(*parent, Some(&nearest_listeners(own, request)));
                    }
                }
                Attachment::Unknown => {
                    serving.push(at);
                    self.add(Link::unseen(ObjectRef::new(
                        Kind::Gateway,
                        reference.namespace_or(&id.namespace),
                        &reference.name,
                    )));
                }
                Attachment::Foreign => serving.push(at),
                _ => {}
            }
        }
        let is_followed = |backend: &BackendRef| {
            backend.has_traffic()
                && rules.iter().filter_map(|at| route.spec.rules.get(*at)).any(|rule| std::ptr::eq(rule, backend.rule))
        };
        let backends: Vec<BackendRef> = BackendRef::all_of(kind, route).filter(is_followed).collect();
        let redirects = rules.iter().filter_map(|at| route.spec.rules.get(*at)).any(|rule| !rule.filters.is_empty());
        let mut part = vec![("rules", rules.to_vec())];
        if request.is_some() && !serving.is_empty() {
            part.push(("parentRefs", serving.clone()));
        }
        let way =
            |backend: &BackendRef| format!("{backend} to {}:{}", backend.target.name, backend.target.port.unwrap_or(0));
        let link = match backends.is_empty() {
            _ if serving.is_empty() && route.spec.use_default_gateways.is_empty() => Link::broken(
                id,
                "is attached to no listener that serves its host",
                Precision::Consequence,
                "name a Gateway with such a listener in parentRefs",
            ),
            true if redirects => Link::new(id, State::Ok, "answers by its filters"),
            true => Link::broken(id, "has no backend with a weight", Precision::Consequence, "give the rule a backend"),
            false => Link::new(id, State::Ok, format!("sends {}", list(backends.iter().map(way)))),
        };
        self.under(link.judged(Part(part)), |trace| {
            for backend in backends {
                let namespace = backend.namespace();
                let target = backend.target;
                trace.need(
                    if namespace == route.metadata.namespace {
                        &[Kind::Service]
                    } else {
                        &[Kind::Service, Kind::ReferenceGrant]
                    },
                    namespace,
                );
                if target.is_core("Service") {
                    trace.backend(
                        namespace,
                        &target.name,
                        &BackendPort { name: String::new(), number: target.port.unwrap_or(0) },
                    )
                } else {
                    trace.add(Link::new(
                        ObjectRef::outside(&target.kind, &target.name),
                        State::Unknown,
                        "is no Service, and is not followed",
                    ))
                }
            }
        });
    }

    /// With the listeners that are on the path, or else all.
    pub fn gateway(&mut self, parent: Parent<'a>, listeners: Option<&[&Listener]>) {
        if !self.visit(parent.id(), 0) {
            return;
        }
        self.need(&[Kind::GatewayClass, Kind::Gateway], parent.namespace());
        let is_on_path =
            |listener: &Listener| listeners.is_none_or(|some| some.iter().any(|each| each.name == listener.name));
        let (positions, own): (Vec<usize>, Vec<&Listener>) =
            parent.listeners().iter().enumerate().filter(|(_, each)| is_on_path(each)).unzip();
        let address =
            parent.object.status.addresses.first().map(|first| format!(" at {}", first.value)).unwrap_or_default();
        let link = Link::new(parent.id(), State::Ok, format!("listens{address} on {}", list(&own)))
            .judged(Part(vec![("listeners", positions)]));
        let controller = parent.class(self.view).map_or("", |class| &class.spec.controller_name);
        self.under(link, |trace| {
            for secret in own.iter().flat_map(|each| &each.tls).flat_map(|tls| &tls.certificate_refs) {
                trace.late_secret(secret.namespace_or(parent.namespace()), &secret.name);
            }
            trace.controller(controller, Some(parent));
        });
    }

    /// The Ingresses and routes that lead to a Service.
    pub fn routes_to(&mut self, service: &'a Service) {
        self.need(
            &[&[Kind::Ingress][..], &Kind::GATEWAY_ROUTES, &Kind::CUSTOM_ROUTES].concat(),
            &service.metadata.namespace,
        );
        for own in Route::to(service, self.view).chunk_by(Route::has_same_owner).take(SHOWN) {
            let Some(first) = own.first() else { continue };
            if let Some((ingress, path)) = first.in_ingress() {
                self.ingress(ingress, &[path], None);
            } else if let (Some(target), Some(object)) = (first.target(), self.view.object(&first.id()).found()) {
                self.custom_route(object, target.rule());
            } else if let Some(route) = self.view.object(&first.id()).found().and_then(|each| each.as_gateway_route()) {
                let rules = Vec::from_iter(first.service_field().position_in("rules"));
                self.route(first.kind, route, &rules, None);
            }
        }
    }
}

/// A port may be translated on the way, so those of the request's scheme will do where none has its port.
fn nearest_listeners<'l>(mut all: Vec<&'l Listener>, request: Option<&Request>) -> Vec<&'l Listener> {
    let Some(request) = request else { return all };
    let fit = |listener: &Listener| {
        (listener.port == request.port_or_default(), listener.protocol.eq_ignore_ascii_case(&request.scheme))
    };
    let best = all.iter().map(|each| fit(each)).max();
    all.retain(|each| Some(fit(each)) == best);
    all
}
