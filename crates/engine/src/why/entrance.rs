//! Whether the load balancer or the Gateway on a URL's way listens on the URL's port, with the URL's scheme.

use foregate_model::kinds::service::Service;
use foregate_model::values::text::list;
use foregate_model::{Object, ObjectRef};

use super::link::{Link, Precision, State};
use super::trace::Trace;
use crate::analysis::alb::owner::Alb;
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::analysis::request::{Claim, Request, Way};

const OR_A_CDN: &str = "a CDN in front may change the port, so then ask about the URL that it calls";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Listener {
    port: i32,
    is_tls: bool,
}

impl<'a> Trace<'a> {
    /// The link that takes the place of the URL's, if nothing listens for it. Call it once the way has been followed.
    pub fn closed_entrance(&self, id: ObjectRef, request: &Request, claims: &[Claim<'a>]) -> Option<Link> {
        let is_tls = match request.scheme.as_str() {
            _ if !request.has_scheme && request.port.is_none() => return None,
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let port = request.port_or_default();
        // Without a scheme, only the port was asked about.
        let has_scheme = |each: &Listener| each.is_tls == is_tls || !request.has_scheme;
        let first = claims.first()?;
        let is_alike = |each: &&Claim| each.path.is_some() && each.way.object().0 == first.way.object().0;
        let mut listeners = Vec::new();
        for claim in claims.iter().filter(is_alike) {
            listeners.extend(self.listeners_of(claim.way, request)?);
        }
        listeners.sort_unstable();
        listeners.dedup();

        // An ALB stands in front of any proxy that the way passes later.
        let is_alb = matches!(first.way, Way::Ingress(..)) && !listeners.is_empty();
        let fronts: Vec<&Service> = self.fronts.iter().flatten().copied().filter(|_| !is_alb).collect();
        let ports = || fronts.iter().flat_map(|front| &front.spec.ports).map(|each| each.port);
        let closed = |detail: String, cure: String| {
            Some(Link::broken(id.clone(), detail, Precision::Cause, format!("{cure}; {OR_A_CDN}")))
        };
        if let Some(front) = fronts.first()
            && !ports().any(|each| each == port)
        {
            let detail = format!("asks for port {port}, and {} takes only {}", front.id(), list(ports()));
            return closed(detail, format!("use one of those ports, or add port {port} to the Service"));
        }
        // A Service may translate the port, and its load balancer may end TLS.
        let is_served = if fronts.is_empty() {
            listeners.iter().any(|each| each.port == port && has_scheme(each))
        } else {
            listeners.iter().any(has_scheme) || is_tls && fronts.iter().any(|front| may_end_tls(front))
        };
        if is_served || listeners.is_empty() {
            return None;
        }
        let wanted = describe(Listener { port, is_tls });
        let detail = format!("asks for {wanted}, and is served only on {}", list(listeners.into_iter().map(describe)));
        // Something unseen leads to a proxy that has no load balancer of its own.
        if !is_alb && fronts.is_empty() && !self.fronts.is_empty() {
            return Some(Link::new(id, State::Unknown, detail));
        }
        let place = if is_alb { "the annotation listen-ports" } else { "the Gateway, and attach the route to it" };
        closed(detail, format!("correct the URL, or add a listener for {wanted} to {place}"))
    }

    /// Empty where the controller's own settings decide, and `None` if some cannot be seen.
    fn listeners_of(&self, way: Way<'a>, request: &Request) -> Option<Vec<Listener>> {
        let view = self.view;
        let by_protocol = |port: i32, protocol: &str| Listener {
            port,
            is_tls: ["HTTPS", "TLS"].iter().any(|name| protocol.eq_ignore_ascii_case(name)),
        };
        let mut all = Vec::new();
        match way {
            Way::Ingress(ingress, _) => {
                if let Some(alb) = Alb::of(ingress, view) {
                    all = listeners_of_alb(&alb, &alb.siblings(view))?;
                }
            }
            Way::Route(kind, route, _) => {
                let attached = Attached::of(kind, route, view);
                if attached.parents.iter().any(|each| matches!(each, Attachment::Unknown | Attachment::Foreign)) {
                    return None;
                }
                let listeners = attached.accepted().flat_map(|(_, listeners)| listeners);
                let of_host = listeners.filter(|each| each.serves_host(&request.host));
                all.extend(of_host.map(|each| by_protocol(each.port, &each.protocol)));
            }
            Way::Custom(Object::VirtualService(routes), _) => {
                for name in routes.gateways() {
                    let servers = &view.istio_gateways().get(name.namespace, name.name).found()?.spec.servers;
                    all.extend(servers.iter().map(|each| by_protocol(each.port.number, &each.port.protocol)));
                }
            }
            Way::Custom(..) => {}
        }
        Some(all)
    }
}

/// Its own, those on which its group redirects, and those of an NLB in front of it.
fn listeners_of_alb(alb: &Alb, siblings: &[Alb]) -> Option<Vec<Listener>> {
    let mut own = alb.listeners()?;
    if siblings.iter().chain([alb]).any(|member| member.setting("ssl-redirect").is_some()) {
        own.extend(siblings.iter().filter_map(Alb::listeners).flatten().filter(|each| !each.is_https));
    }
    let mut all: Vec<Listener> =
        own.iter().map(|each| Listener { port: each.port.into(), is_tls: each.is_https }).collect();
    for (front, back) in alb.frontend_ports() {
        let behind = own.iter().filter(|each| each.port == back);
        all.extend(behind.map(|each| Listener { port: front.into(), is_tls: each.is_https }));
    }
    Some(all)
}

fn may_end_tls(front: &Service) -> bool {
    front.metadata.annotations.keys().any(|key| ["ssl", "cert", "tls"].iter().any(|word| key.contains(word)))
}

fn describe(listener: Listener) -> String {
    format!("{} {}", if listener.is_tls { "HTTPS" } else { "HTTP" }, listener.port)
}
