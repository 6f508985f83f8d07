//! Where a question enters the cluster.

use foregate_cluster::Lookup;
use foregate_model::kinds::service::Service;
use foregate_model::values::text::{likeliest, list};
use foregate_model::{Kind, Object, ObjectRef};

use super::link::{Link, Part, Precision, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::controller::Controller;
use crate::analysis::gateway::backends::requests;
use crate::analysis::gateway::parent::Parent;
use crate::analysis::istio::all_proxies;
use crate::analysis::makers::workloads_made_for;
use crate::analysis::request::{Claim, Naming, Request, WITH_CUSTOM_HOSTS, Way};
use crate::analysis::route::Route;
use crate::analysis::scaling::Scaling;

const WITH_HOSTS: [Kind; 4] = [Kind::Ingress, Kind::HTTPRoute, Kind::GRPCRoute, Kind::TLSRoute];
/// How many paths of an Ingress, or rules of a route, are followed when none is asked for.
const PATHS: usize = 50;

impl<'a> Trace<'a> {
    /// `namespace` is empty for all. `own` is the one to fall back on, for a user who may not read all.
    pub fn start_at_url(&mut self, request: &Request, namespace: &str, own: &str) -> Result<(), String> {
        if !self.need(&WITH_HOSTS, namespace) {
            self.need(&WITH_HOSTS, own);
        }
        if !self.need(&WITH_CUSTOM_HOSTS, namespace) {
            self.need(&WITH_CUSTOM_HOSTS, own);
        }
        // A route without hostnames has those of its listeners.
        let routes = Kind::GATEWAY_ROUTES.into_iter().flat_map(|kind| self.cluster.stored_in(kind, namespace));
        for route in routes.filter_map(Object::as_gateway_route).filter(|route| route.spec.hostnames.is_empty()) {
            self.need_parents_of(route);
        }
        let claims = request.claims(namespace, self.view);
        self.url_path = Some(request.path.clone());
        let id = ObjectRef::outside("URL", &request.to_string());
        let is_named = claims.iter().any(|each| each.naming != Naming::AnyHost);
        if !is_named && let Some(service) = self.service_called(request, namespace, own) {
            let ports = &service.spec.ports;
            let port = ports.iter().find(|port| port.port == request.port_or_default());
            let link = if port.is_none() && !service.is_headless() && !service.is_external_name() {
                Link::broken(
                    id,
                    format!("asks {} for a port that it lacks", service.id()),
                    Precision::Cause,
                    format!("use port {}", list(ports)),
                )
            } else {
                Link::new(id, State::Ok, format!("is an address of {}", service.id()))
            };
            self.under(link, |trace| trace.service(service, port));
            return Ok(());
        }
        let Some(first) = claims.first() else {
            return Err(format!(
                "no Ingress, route or load balancer is seen to serve {}{}",
                request.host,
                self.nearest_hosts(request)
            ));
        };
        let (kind, meta) = first.way.object();
        let link = match first.naming {
            _ if first.path.is_none() => {
                let detail =
                    format!("matches no path of its host, which has only {}", list(claims.iter().map(path_of)));
                self.add(Link::broken(
                    id,
                    detail,
                    Precision::Cause,
                    format!("correct the URL, or add its path to {}", ObjectRef::of(kind, meta)),
                ));
                return Ok(());
            }
            Naming::AnyHost => Link::new(
                id.clone(),
                State::Unknown,
                format!("is named by no rule, and falls to one for any host{}", self.nearest_hosts(request)),
            ),
            _ => Link::new(id.clone(), State::Ok, format!("matches {}", path_of(first))),
        };
        let is_custom = |claim: &&Claim| matches!(claim.way, Way::Custom(..)) && claim.path.is_some();
        self.under(link, |trace| {
            trace.follow(first.way, request);
            if let Some(closed) = trace.closed_entrance(id, request, &claims)
                && let Some(of_url) = trace.links.first_mut()
            {
                *of_url = closed;
            }
            if let Some(behind) = claims.iter().find(is_custom).filter(|_| trace.has_passed_a_proxy()) {
                trace.follow(behind.way, request);
            }
        });
        Ok(())
    }

    fn follow(&mut self, way: Way<'a>, request: &Request) {
        match way {
            Way::Ingress(ingress, path) => self.ingress(ingress, &[path], Some(request)),
            Way::Route(kind, route, at) => self.route(kind, route, &[at], Some(request)),
            Way::Custom(object, rule) => self.custom_route(object, rule),
        }
    }

    /// Whether the way so far leads to Istio's proxy or to Traefik, as a load balancer's Ingress does.
    fn has_passed_a_proxy(&self) -> bool {
        let traefiks = Controller::all_of_traefik(self.view).map(|each| each.workload);
        let mut proxies = all_proxies(self.view).into_iter().chain(traefiks);
        proxies.any(|proxy| self.links.iter().any(|link| !link.is_dependency && link.object == proxy.id()))
    }

    /// By its name in the cluster's DNS, or by its load balancer's address.
    fn service_called(&mut self, request: &Request, namespace: &str, own: &str) -> Option<&'a Service> {
        let place = match request.host.split('.').collect::<Vec<_>>().as_slice() {
            [name] => Some((own, *name)),
            [name, home] | [name, home, "svc", ..] => Some((*home, *name)),
            _ => None,
        };
        if let Some((home, name)) = place {
            self.need(&[Kind::Service], home);
            if let found @ Some(_) = self.view.services().get(home, name).found() {
                return found;
            }
        }
        // Until the routes have been read, they may yet name the host.
        if self.view.has_tried(Kind::Ingress) && !self.need(&[Kind::Service], namespace) {
            self.need(&[Kind::Service], own);
        }
        self.view
            .services()
            .all()
            .find(|each| each.status.addresses().any(|address| address.eq_ignore_ascii_case(&request.host)))
    }

    fn nearest_hosts(&self, request: &Request) -> String {
        let of_ingresses =
            self.cluster.ingresses().all().flat_map(|each| &each.spec.rules).map(|rule| rule.host.as_str());
        let routes = WITH_HOSTS
            .into_iter()
            .flat_map(|kind| self.cluster.stored_in(kind, ""))
            .filter_map(Object::as_gateway_route);
        let custom = WITH_CUSTOM_HOSTS.into_iter().flat_map(|kind| self.cluster.stored_in(kind, ""));
        let of_custom = custom.flat_map(Object::route_targets).map(|target| target.host);
        let near = likeliest(
            &request.host,
            of_ingresses
                .chain(routes.flat_map(|each| each.hostnames()))
                .chain(of_custom)
                .filter(|host| !host.is_empty()),
        );
        if near.is_empty() { String::new() } else { format!("; the nearest hosts are {}", list(near)) }
    }

    /// Unlike a question about one of them, it does not climb to the Services and routes in front.
    pub fn start_at_awaited(&mut self, ids: &[ObjectRef]) {
        for id in ids {
            match self.view.object(id).found() {
                Some(Object::Workload(workload)) => self.workload(workload),
                Some(Object::Service(service)) => self.service(service, None),
                Some(object) => self.object(object),
                None => self.add(Link::new(id.clone(), State::Broken, "does not exist")),
            }
        }
    }

    pub fn start_at_object(&mut self, asked: &ObjectRef) -> Result<(), String> {
        let view = self.view;
        let namespace = &asked.namespace;
        let is_known = self.need(
            if asked.kind.is_workload() { &Kind::WORKLOADS } else { std::slice::from_ref(&asked.kind) },
            namespace,
        );
        let id = self.cluster.top_of(asked);
        if let (Kind::Node, Lookup::Found(node)) = (id.kind, view.node(&id.name)) {
            self.add(super::workload::link_of_node(node).judged(Part::default()));
            return Ok(());
        }
        // A user with rights in one namespace may not read the Namespace itself.
        if id.kind == Kind::Namespace && !view.object(&id).is_absent() {
            self.namespace(&id.name);
            return Ok(());
        }
        let Some(object) = view.object(&id).found() else {
            // It may be in another namespace.
            if is_known && id.kind != Kind::Pod {
                self.need(&[id.kind], "");
            }
            return Err(self.cluster.why_absent(&id));
        };
        self.object(object);
        Ok(())
    }

    fn object(&mut self, object: &'a Object) {
        let id = object.id();
        match object {
            Object::Workload(workload) => self.workload_with_its_traffic(workload),
            Object::Service(service) => self.service_with_its_routes(service),
            Object::Ingress(ingress) => self.ingress(ingress, &ingress.paths().take(PATHS).collect::<Vec<_>>(), None),
            Object::IstioGateway(gateway) => self.istio_gateway(gateway),
            _ if Kind::CUSTOM_ROUTES.contains(&id.kind) => self.custom_route(object, None),
            _ if !object.meta().pod_groups().is_empty() => self.custom_resource(id),
            Object::PersistentVolumeClaim(_) => self.claim(&id.namespace, &id.name, true),
            Object::PodDisruptionBudget(budget) => self.budget(budget),
            Object::NodePool(_) => self.node_pool(object),
            _ if !object.conditions().is_empty() => self.add(self.link_by_conditions(object)),
            _ => match (object.as_gateway_route(), Parent::of(object), Scaling::of(object)) {
                (Some(route), ..) => {
                    self.route(id.kind, route, &Vec::from_iter(0..route.spec.rules.len().min(PATHS)), None)
                }
                (_, Some(parent), _) => self.gateway(parent, None),
                (.., Some(scaling)) => self.scaler(object, scaling),
                _ => self.add(Link::new(id, State::Ok, "exists").judged(Part::default())),
            },
        }
    }

    /// Its workloads with trouble come first.
    fn custom_resource(&mut self, id: ObjectRef) {
        self.need(&Kind::WORKLOADS, &id.namespace);
        let mut made = workloads_made_for(&id, self.view);
        made.sort_by_key(|each| each.is_up());
        let link = if made.is_empty() {
            Link::new(id, State::Unknown, "has no pods")
        } else {
            Link::new(id, State::Ok, format!("has {}", list(made.iter().map(|each| each.id()))))
        };
        self.under(link.judged(Part::default()), |trace| {
            for workload in made.into_iter().take(SHOWN) {
                trace.workload(workload);
            }
        });
    }
}

fn path_of(claim: &Claim) -> String {
    match claim.way {
        Way::Ingress(_, path) => path.to_string(),
        Way::Custom(object, rule) => {
            let mut own = Route::all_of(object).filter(|route| route.target().and_then(|target| target.rule()) == rule);
            own.next().map_or_else(|| format!("a rule of {}", object.id()), |route| route.to_string())
        }
        Way::Route(kind, route, at) => match route.spec.rules.get(at) {
            Some(rule) => {
                let is_picky = rule
                    .matches()
                    .all(|each| !each.headers.is_empty() || !each.query_params.is_empty() || each.method.is_some());
                requests(kind, route, rule) + if is_picky { " (for some requests)" } else { "" }
            }
            None => "no rule".to_owned(),
        },
    }
}
