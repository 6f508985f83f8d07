//! The links of `--probe`: what a Service, and then one of its pods, answer to a GET.

use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::kinds::traefik::SCHEME_ANNOTATION;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::{IntOrString, Protocol};
use foregate_model::values::reply::{ProxyRequest, Reply};
use foregate_model::values::text::list;
use foregate_model::{Kind, ObjectRef};

use super::link::{Link, Precision, REQUEST, State};
use super::trace::{SHOWN, Trace};
use crate::analysis::listening::is_side_port;
use crate::analysis::mutators::sidecar::gets_sidecar;
use crate::analysis::reachability::target_of;
use crate::analysis::route::Route;

/// How many other ports of a pod are tried.
const OTHER_PORTS: usize = 8;
/// In the name of a port or of an annotation, these say that a backend speaks something else than plain HTTP/1.
const OTHER_PROTOCOLS: [&str; 10] = [
    "https",
    "http2",
    "h2",
    "grpc",
    "tls",
    "ssl-passthrough",
    "ssl-services",
    "backend-protocol",
    "server-ssl",
    "serversscheme",
];

/// What the routes in front of a port send to it.
#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Http,
    Https,
    Unknown,
}

/// One port of a Service, and the pod that stands for its endpoints.
struct Hop<'a> {
    service: &'a Service,
    port: &'a ServicePort,
    workload: &'a Workload,
    is_ready: bool,
    sent: Sent,
    /// To the pod, on the port's target.
    request: ProxyRequest,
}

impl<'a> Trace<'a> {
    /// `workloads` are those that the Service selects. A dependency is sent nothing.
    pub fn probe(&mut self, service: &'a Service, only: Option<&'a ServicePort>, workloads: &[&'a Workload]) {
        if self.cluster.replies.is_none() || self.remove > 0 || service.is_external_name() {
            return;
        }
        let routes = [&[Kind::Ingress, Kind::BackendTLSPolicy][..], &Kind::GATEWAY_ROUTES].concat();
        let is_wanted = |port: &&ServicePort| port.protocol == Protocol::Tcp && only.is_none_or(|only| only == *port);
        self.need(&routes, &service.metadata.namespace);
        for port in service.spec.ports.iter().filter(is_wanted).take(SHOWN) {
            let sent = self.sent_to(service, port);
            let path = self.url_path.clone().unwrap_or_else(|| "/".to_owned());
            let request = ProxyRequest { to: service.id(), port: port.port, is_https: sent == Sent::Https, path };
            let Some(reply) = self.reply(&request) else { continue };
            let link = self.link_of_reply(&request, reply);
            let hop = workloads.iter().find_map(|workload| {
                let (pod, is_ready) = self.running_pod(workload)?;
                let request = ProxyRequest { to: pod, port: target_of(port, workload)?.0, ..request.clone() };
                Some(Hop { service, port, workload, is_ready, sent, request })
            });
            self.under(link, |trace| {
                if let Some(link) = hop.and_then(|hop| trace.link_of_pod(&hop)) {
                    trace.add(link);
                }
            });
        }
    }

    /// `None` until the request has been sent.
    fn reply(&mut self, request: &ProxyRequest) -> Option<Reply> {
        let reply = self.cluster.replies.as_ref()?.get(request).copied();
        if reply.is_none() {
            self.unsent.insert(request.clone());
        }
        reply
    }

    /// A ready one if there is one, with whether it is.
    fn running_pod(&self, workload: &Workload) -> Option<(ObjectRef, bool)> {
        let namespace = workload.namespace();
        let own =
            self.cluster.pods.named_in(namespace).filter(|(_, pod, _)| pod.belongs_to(workload) && !pod.terminating);
        let pods = own.map(|(name, pod, _)| (ObjectRef::new(Kind::Pod, namespace, name), pod.ready));
        let is_running = |id: &ObjectRef| {
            let pod = self.cluster.unhealthy.get(id);
            pod.is_some_and(|pod| pod.status.container_statuses.iter().any(|each| each.state.running.is_some()))
        };
        pods.filter(|(id, is_ready)| *is_ready || is_running(id)).max_by_key(|(_, is_ready)| *is_ready)
    }

    fn sent_to(&self, service: &'a Service, port: &ServicePort) -> Sent {
        let routes: Vec<Route> =
            Route::to(service, self.view).into_iter().filter(|each| each.port.matches(port)).collect();
        let annotations = || {
            routes.iter().map(|each| each.metadata).chain([&service.metadata]).flat_map(|meta| meta.annotations.iter())
        };
        let names_scheme = |key: &str| key.ends_with("/backend-protocol") || key == SCHEME_ANNOTATION;
        if annotations().any(|(key, value)| names_scheme(key) && value.eq_ignore_ascii_case("https")) {
            return Sent::Https;
        }
        let mut names = annotations().map(|(key, _)| key).chain([port.name.as_str(), &port.app_protocol]);
        let may_be_other = names.any(|name| OTHER_PROTOCOLS.iter().any(|word| name.to_lowercase().contains(word)))
            || port.port == 443
            || self.view.backend_tls_policies().in_namespace(&service.metadata.namespace).next().is_some();
        let has_http_route = routes.iter().any(|each| matches!(each.kind, Kind::Ingress | Kind::HTTPRoute));
        if has_http_route && !may_be_other { Sent::Http } else { Sent::Unknown }
    }

    /// What one reply shows by itself.
    fn link_of_reply(&self, request: &ProxyRequest, reply: Reply) -> Link {
        let id = id_of(request);
        let (state, detail) = match reply {
            // A program need not serve `/`, so only the path that was asked about can fail.
            Reply::Status(code @ 500..) if self.url_path.is_some() => {
                let cure = "the request reaches the program, so read its log";
                return Link::broken(id, format!("is answered with {code}"), Precision::Symptom, cure);
            }
            Reply::Status(404) if self.url_path.is_some() => {
                (State::Unknown, "is answered with 404; check the path, and any rewrite on the way".to_owned())
            }
            Reply::Status(code @ 500..) => (State::Unknown, format!("is answered with {code}")),
            Reply::Status(code) => (State::Ok, format!("is answered with {code}")),
            Reply::Refused => (State::Unknown, "is refused".to_owned()),
            Reply::WantsTls => (State::Ok, "reaches a program that speaks TLS".to_owned()),
            Reply::OtherProtocol => (State::Ok, "reaches a program that speaks another protocol".to_owned()),
            Reply::Silent => {
                (State::Unknown, "gets no answer; a firewall or a policy may keep the API server out".to_owned())
            }
            Reply::Forbidden => {
                (State::Unknown, format!("is forbidden; grant get on {}/proxy", request.to.kind.resource()))
            }
        };
        Link::new(id, state, detail)
    }

    fn link_of_pod(&mut self, hop: &Hop<'a>) -> Option<Link> {
        match self.reply(&hop.request)? {
            Reply::Refused => self.link_of_refusal(hop),
            Reply::WantsTls | Reply::OtherProtocol => self.link_of_other_protocol(hop),
            reply => Some(self.link_of_reply(&hop.request, reply)),
        }
    }

    fn link_of_refusal(&mut self, hop: &Hop<'a>) -> Option<Link> {
        let id = id_of(&hop.request);
        let target = hop.request.port;
        let others = other_ports(hop);
        // All are asked for at once, and judged when all have replied.
        let replies: Vec<Option<Reply>> =
            others.iter().map(|port| self.reply(&ProxyRequest { port: *port, ..hop.request.clone() })).collect();
        let replies: Vec<Reply> = replies.into_iter().collect::<Option<_>>()?;
        let listens = |reply: &Reply| matches!(reply, Reply::Status(_) | Reply::WantsTls | Reply::OtherProtocol);
        if let Some((open, _)) = others.iter().zip(&replies).find(|(_, reply)| listens(reply)) {
            let detail = format!("is refused, and the program listens on port {open}");
            let service = hop.service.id();
            let cure = format!(
                "point port {} of {service}, and any probe, at {open}; or make the program listen on {target}",
                hop.port.port
            );
            return Some(Link::broken(id, detail, Precision::Cause, cure));
        }
        let tried = if others.is_empty() { String::new() } else { format!(", as it is on {}", list(others)) };
        if !hop.is_ready {
            return Some(Link::new(
                id,
                State::Unknown,
                format!("is refused{tried}; the program may still be starting"),
            ));
        }
        let detail = format!(
            "is refused{tried}: the program listens only on loopback, or on a port that its spec does not name"
        );
        Some(Link::broken(id, detail, Precision::Cause, format!("make the program listen on 0.0.0.0:{target}")))
    }

    fn link_of_other_protocol(&mut self, hop: &Hop<'a>) -> Option<Link> {
        let id = id_of(&hop.request);
        let other = ProxyRequest { is_https: !hop.request.is_https, ..hop.request.clone() };
        let reply = self.reply(&other)?;
        let (detail, cure) = match (hop.sent, reply) {
            _ if gets_sidecar(hop.workload, self.view) => {
                return Some(Link::new(id, State::Unknown, "is turned away, perhaps by the mesh's proxy"));
            }
            (Sent::Http, Reply::Status(_)) => (
                "finds a program that speaks HTTPS, and its route sends plain HTTP",
                "tell the route's controller that the backend speaks HTTPS, or point the Service at a plain port",
            ),
            (Sent::Https, Reply::Status(_)) => (
                "finds a program that speaks plain HTTP, and its route sends HTTPS",
                "remove the annotation that asks for HTTPS, or point the Service at a port with TLS",
            ),
            (Sent::Http, _) => (
                "finds a program that does not speak HTTP/1, which its route sends",
                "point the Service at the program's HTTP port, or tell the route's controller of gRPC or HTTP/2",
            ),
            (_, Reply::Status(_)) => return Some(self.link_of_reply(&other, reply)),
            _ => return Some(self.link_of_reply(&hop.request, Reply::OtherProtocol)),
        };
        Some(Link::broken(id, detail, Precision::Cause, cure))
    }
}

/// The ports that the pod declares, probes or mentions. Those of metrics, and the Service's other targets, prove nothing.
fn other_ports(hop: &Hop) -> Vec<i32> {
    let mut taken: Vec<i32> = hop
        .service
        .spec
        .ports
        .iter()
        .filter_map(|port| target_of(port, hop.workload))
        .map(|(number, _)| number)
        .collect();
    let mut ports = Vec::new();
    for container in &hop.workload.pod().containers {
        for port in container.ports.iter().filter(|port| port.protocol == Protocol::Tcp) {
            if is_side_port(&port.name) { taken.push(port.container_port) } else { ports.push(port.container_port) }
        }
        ports.extend(container.mentioned_ports());
        for (_, dial) in container.probes().filter_map(|(_, probe)| probe.dial()) {
            if let IntOrString::Int(number) = dial.port {
                ports.push(number);
            }
        }
    }
    ports.push(hop.port.port);
    let mut others = Vec::new();
    for port in ports {
        if !taken.contains(&port) && !others.contains(&port) && others.len() < OTHER_PORTS {
            others.push(port);
        }
    }
    others
}

fn id_of(request: &ProxyRequest) -> ObjectRef {
    let ProxyRequest { to, port, is_https, path } = request;
    let scheme = if *is_https { "https" } else { "http" };
    ObjectRef::outside(REQUEST, &format!("{scheme}://{}:{port}{path}", to.name))
}
