//! Which path of an Ingress, or rule of a route, takes a request.

mod custom;

use std::cmp::Reverse;

use foregate_cluster::View;
use foregate_model::kinds::gateway::covers;
use foregate_model::kinds::gateway_route::{GatewayRoute, Match, Method};
use foregate_model::kinds::ingress::{CLASS_ANNOTATION, Ingress, IngressPath};
use foregate_model::values::text::glob_matches;
use foregate_model::{Kind, Meta, Object};

use crate::analysis::alb::owner::Alb;
use crate::analysis::alb::paths::patterns;
use crate::analysis::gateway::attachment::{Attached, Attachment};
use crate::analysis::gateway::parent::seniority;

pub const WITH_CUSTOM_HOSTS: [Kind; 3] = [Kind::VirtualService, Kind::IngressRoute, Kind::OpenShiftRoute];
const NGINX: &str = "nginx.ingress.kubernetes.io/";

/// A GET without headers. Its query and its login are not kept.
pub struct Request {
    pub scheme: String,
    pub host: String,
    pub port: Option<u16>,
    pub path: String,
    pub(crate) has_query: bool,
    /// False if HTTP is only assumed.
    pub(crate) has_scheme: bool,
}

#[derive(Clone, Copy)]
pub enum Way<'a> {
    Ingress(&'a Ingress, IngressPath<'a>),
    /// With the position of the rule.
    Route(Kind, &'a GatewayRoute, usize),
    /// Of Istio, Traefik or OpenShift, with the list that holds the rule and its position there.
    Custom(&'a Object, Option<(&'static str, usize)>),
}

/// How an object comes to answer for a host, least surely first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    AnyHost,
    /// The host is its load balancer's address.
    Address,
    Wildcard(usize),
    Exact,
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub(crate) way: Way<'a>,
    pub(crate) naming: Naming,
    /// Whether it is exact, and its length. `None` if it does not take the path.
    pub path: Option<(bool, usize)>,
    /// False if no controller serves it for this host, or it only takes a share of another's requests.
    is_in_force: bool,
}

impl<'a> Way<'a> {
    pub fn object(self) -> (Kind, &'a Meta) {
        match self {
            Self::Ingress(ingress, _) => (Kind::Ingress, &ingress.metadata),
            Self::Route(kind, route, _) => (kind, &route.metadata),
            Self::Custom(object, _) => (object.kind(), object.meta()),
        }
    }
}

impl Request {
    /// Without a scheme it is HTTP.
    pub fn parse(text: &str) -> Result<Self, String> {
        let has_scheme = text.contains("://");
        let whole = if has_scheme { text.to_owned() } else { format!("http://{text}") };
        let url = url::Url::parse(&whole).map_err(|error| format!("the URL cannot be read: {error}"))?;
        let host =
            url.host_str().ok_or("the URL has no host")?.trim_end_matches('.').trim_matches(['[', ']']).to_lowercase();
        let path = if url.path().is_empty() { "/" } else { url.path() }.to_owned();
        Ok(Self {
            scheme: url.scheme().to_owned(),
            host,
            port: url.port(),
            path,
            has_query: url.query().is_some(),
            has_scheme,
        })
    }

    pub(crate) fn port_or_default(&self) -> i32 {
        self.port.map_or(if self.scheme == "https" { 443 } else { 80 }, i32::from)
    }

    /// All that answer for its host, in one namespace or (if empty) in any. The winner is first.
    pub(crate) fn claims<'a>(&self, namespace: &str, view: View<'a>) -> Vec<Claim<'a>> {
        let is_wanted = |meta: &Meta| (namespace.is_empty() || meta.namespace == namespace) && !meta.is_terminating();
        let ingresses = view.ingresses().all().filter(|each| is_wanted(&each.metadata));
        let mut all: Vec<Claim> = ingresses.flat_map(|each| self.claims_of_ingress(each, view)).collect();
        for reader in [view.http_routes(), view.grpc_routes(), view.tls_routes()] {
            let routes = reader.all().filter(|each| is_wanted(&each.metadata));
            all.extend(routes.flat_map(|route| self.claims_of_route(reader.kind, route, view)));
        }
        for kind in WITH_CUSTOM_HOSTS {
            let routes = view.objects_in(kind, namespace).filter(|each| is_wanted(each.meta()));
            all.extend(routes.flat_map(|route| self.claims_of_custom(route)));
        }
        // What takes any host stands behind only the objects of its own controller.
        let class = |claim: &Claim<'a>| {
            if let Way::Ingress(ingress, _) = claim.way { Some(ingress.class_name()) } else { None }
        };
        let named: Vec<_> = all.iter().filter(|each| each.naming != Naming::AnyHost).map(class).collect();
        all.retain(|each| named.is_empty() || named.contains(&class(each)));
        all.sort_by_cached_key(|each| {
            let (kind, meta) = each.way.object();
            let is_named = each.naming != Naming::AnyHost;
            // An Ingress of the same host usually stands in front of such a proxy.
            let is_in_front = !matches!(each.way, Way::Custom(..));
            (
                Reverse((each.path.is_some(), is_named, is_in_front, each.is_in_force, each.naming, each.path)),
                seniority(kind, meta, view),
            )
        });
        put_albs_choice_first(&mut all, view);
        all
    }

    fn naming(&self, pattern: &str) -> Option<Naming> {
        match pattern {
            "" => Some(Naming::AnyHost),
            _ if pattern == self.host => Some(Naming::Exact),
            _ => {
                if covers(pattern, &self.host) {
                    Some(Naming::Wildcard(pattern.len()))
                } else {
                    None
                }
            }
        }
    }

    fn claims_of_ingress<'a>(&self, ingress: &'a Ingress, view: View<'a>) -> Vec<Claim<'a>> {
        let annotations = &ingress.metadata.annotations;
        let hosts = || ingress.spec.rules.iter().map(|rule| &rule.host);
        let is_address = ingress.status.addresses().any(|each| each.eq_ignore_ascii_case(&self.host));
        // The default backend is for its own hosts, unless it names none.
        let fallback = if ingress.spec.rules.is_empty() {
            Some(Naming::AnyHost)
        } else {
            hosts().filter_map(|host| self.naming(host)).max()
        };
        if fallback.is_none() {
            return Vec::new();
        }
        let alb = Alb::of(ingress, view);
        let class = ingress.spec.ingress_class_name.as_deref().filter(|_| !annotations.has(CLASS_ANNOTATION));
        let is_in_force = annotations.below(NGINX, "canary") != Some("true")
            && !class.is_some_and(|name| view.ingress_classes().named(name).is_absent());
        let is_regex = |path: &IngressPath| match alb {
            Some(alb) => alb.is_regex(path),
            None => {
                annotations.below(NGINX, "use-regex") == Some("true")
                    || annotations.below(NGINX, "rewrite-target").is_some()
            }
        };
        let claim = |path: IngressPath<'a>| {
            let naming = if path.position.is_none() { fallback } else { self.naming(path.host) }?;
            let naming = if is_address { naming.max(Naming::Address) } else { naming };
            let takes = match path.path_type {
                _ if path.path.is_empty() => true,
                "Exact" => path.path == self.path,
                _ if is_regex(&path) => is_match(&format!("(?i)^(?:{})", path.path), &self.path),
                "Prefix" => is_below(&self.path, path.path),
                _ if alb.is_some() => patterns(&path).iter().any(|pattern| glob_matches(pattern, &self.path)),
                _ => self.path.starts_with(path.path.trim_end_matches('*')),
            };
            let rank = if takes { Some((path.path_type == "Exact", path.path.len())) } else { None };
            Some(Claim { way: Way::Ingress(ingress, path), naming, path: rank, is_in_force })
        };
        ingress.paths().filter_map(claim).collect()
    }

    fn claims_of_route<'a>(&self, kind: Kind, route: &'a GatewayRoute, view: View<'a>) -> Vec<Claim<'a>> {
        let Some(own) = route.hostnames().filter_map(|host| self.naming(host)).max() else { return Vec::new() };
        let attached = Attached::of(kind, route, view);
        let listeners = attached.accepted().flat_map(|(_, listeners)| listeners);
        let of_listener = listeners.filter_map(|each| self.naming(&each.hostname)).max();
        let is_address = attached
            .accepted()
            .flat_map(|(parent, _)| &parent.object.status.addresses)
            .any(|each| each.value == self.host);
        let is_elsewhere = own == Naming::AnyHost && of_listener.is_none() && attached.accepted().next().is_some();
        if is_elsewhere || attached.is_foreign() {
            return Vec::new();
        }
        let naming = own.max(of_listener.unwrap_or(own)).max(if is_address { Naming::Address } else { own });
        let is_in_force =
            of_listener.is_some() || attached.parents.iter().any(|each| matches!(each, Attachment::Unknown));
        let claim = |at, path| Claim { way: Way::Route(kind, route, at), naming, path, is_in_force };
        let rules = route.spec.rules.iter().enumerate();
        let claims = rules.map(|(at, rule)| claim(at, rule.matches().filter_map(|each| self.rank_under(each)).max()));
        claims.chain(route.spec.rules.is_empty().then(|| claim(0, Some((false, 0))))).collect()
    }

    fn rank_under(&self, wanted: &Match) -> Option<(bool, usize)> {
        let takes_path = match wanted.path.match_type.as_str() {
            "Exact" => wanted.path() == self.path,
            "RegularExpression" => is_match(wanted.path(), &self.path),
            _ => is_below(&self.path, wanted.path()),
        };
        let takes_method = match &wanted.method {
            Some(Method::Http(method)) => method == "GET",
            Some(Method::Grpc { service, .. }) => self.path == "/" || self.path.contains(service.as_str()),
            None => true,
        };
        let takes = takes_path
            && takes_method
            && wanted.headers.is_empty()
            && (self.has_query || wanted.query_params.is_empty());
        if !takes {
            return None;
        }
        Some((wanted.path.match_type == "Exact", wanted.path().len()))
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        write!(out, "{}://{}{port}{}", self.scheme, self.host, self.path)
    }
}

/// A prefix matches whole segments.
fn is_below(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A pattern in a dialect that cannot be read may match.
fn is_match(pattern: &str, path: &str) -> bool {
    regex_lite::Regex::new(pattern).map_or(true, |pattern| pattern.is_match(path))
}

/// An ALB tries its members and their rules in order, however specific they are. A redirect ahead of a
/// forward is the usual way to HTTPS, and a rule with further conditions takes only some requests.
fn put_albs_choice_first<'a>(all: &mut [Claim<'a>], view: View<'a>) {
    let as_alb = |claim: &Claim<'a>| match claim.way {
        Way::Ingress(ingress, path) if claim.path.is_some() => Some((Alb::of(ingress, view)?, path)),
        _ => None,
    };
    let Some(owner) = all.first().and_then(as_alb).map(|(alb, _)| alb.owner_tag()) else { return };
    let members = all
        .iter()
        .enumerate()
        .filter_map(|(at, claim)| Some((at, as_alb(claim).filter(|(alb, _)| alb.owner_tag() == owner)?)));
    let first = members.min_by_key(|(_, (alb, path))| {
        let is_redirect = path.service.port.is_action()
            && alb.action(&path.service.name).is_some_and(|action| action.to_string().contains("redirect"));
        let is_aside = is_redirect || alb.for_backend("conditions", &path.service.name).is_some();
        let (rule, at) = path.position.unwrap_or((usize::MAX, 0));
        let length = if path.path_type == "Prefix" { path.path.len() } else { 0 };
        (is_aside, path.position.is_none(), alb.rank(), rule, path.path_type != "Exact", Reverse(length), at)
    });
    if let Some((at, _)) = first {
        all.swap(0, at);
    }
}

#[cfg(test)]
mod tests {
    use foregate_cluster::record::Record;
    use foregate_cluster::work_limit::WorkLimit;

    use super::*;
    use crate::rules::testing::{annotated, cluster, object};

    fn ingress(name: &str, class: &str, rules: &[(&str, &str, &str, &str)]) -> String {
        let rule = |(host, kind, path, service): &(&str, &str, &str, &str)| {
            format!(
                "{{host: '{host}', http: {{paths: [{{path: '{path}', pathType: {kind}, backend: {{service: {{name: {service}}}}}}}]}}}}"
            )
        };
        let rules: Vec<String> = rules.iter().map(rule).collect();
        let manifest =
            object("networking.k8s.io/v1", "Ingress", name, &format!("spec: {{rules: [{}]}}", rules.join(", ")));
        annotated(
            &manifest,
            &format!(
                "kubernetes.io/ingress.class: {class}, nginx.ingress.kubernetes.io/use-regex: '{}'",
                name == "regex"
            ),
        )
    }

    fn winner(yaml: &str, url: &str) -> Option<String> {
        let (cluster, record, work_limit) = (cluster(yaml), Record::default(), WorkLimit::new(WorkLimit::FULL));
        let claims = Request::parse(url).unwrap().claims("", View::new(&cluster, &record, &work_limit));
        Some(match claims.first().filter(|first| first.path.is_some())?.way {
            Way::Ingress(_, path) => path.service.name.clone(),
            Way::Route(_, route, at) => format!("{} {at}", route.metadata.name),
            Way::Custom(object, rule) => format!("{} {}", object.meta().name, rule.map_or(0, |(_, at)| at)),
        })
    }

    #[test]
    fn the_most_specific_path_wins_but_an_alb_goes_by_order() {
        let rules = [
            ("*.test", "Prefix", "/", "wild"),
            ("a.test", "Prefix", "/", "root"),
            ("a.test", "Prefix", "/api", "api"),
            ("a.test", "Exact", "/api", "index"),
        ];
        let nginx = ingress("web", "nginx", &rules)
            + &ingress("regex", "nginx", &[("r.example", "ImplementationSpecific", "/v[0-9]+/", "versioned")]);
        for (url, service) in [
            ("a.test/apis", "root"),
            ("https://A.test:8443/api/1?x=y", "api"),
            ("a.test/api", "index"),
            ("b.test", "wild"),
            ("r.example/v2/x", "versioned"),
        ] {
            assert_eq!(winner(&nginx, url).as_deref(), Some(service), "{url}");
        }
        assert_eq!(winner(&nginx, "r.example/vx/"), None);
        assert_eq!(winner(&ingress("web", "alb", &rules), "a.test/api/1").as_deref(), Some("wild"));
    }

    #[test]
    fn a_rule_that_needs_a_header_does_not_take_a_plain_request() {
        let rules =
            "[{}, {matches: [{path: {value: /api}, headers: [{name: canary}]}]}, {matches: [{path: {value: /api}}]}]";
        let route = object(
            "gateway.networking.k8s.io/v1",
            "HTTPRoute",
            "web",
            &format!("spec: {{hostnames: [a.test], rules: {rules}}}"),
        );
        assert_eq!(winner(&route, "a.test/api/1").as_deref(), Some("web 2"));
        assert_eq!(winner(&route, "a.test/").as_deref(), Some("web 0"));
    }

    #[test]
    fn istio_goes_by_order_and_traefik_by_length_or_priority() {
        let http = "[{match: [{uri: {prefix: /a}, headers: {x: {}}}]}, {match: [{uri: {prefix: /}}]}, {match: [{uri: {exact: /a}}]}]";
        let istio = object(
            "networking.istio.io/v1",
            "VirtualService",
            "mesh",
            &format!("spec: {{hosts: ['*.test'], http: {http}}}"),
        );
        assert_eq!(winner(&istio, "a.test/a").as_deref(), Some("mesh 1"));
        assert_eq!(winner(&istio, "a.example/a"), None);

        let routes = "[{match: 'Host(`a.test`)'}, {match: 'Host(`a.test`) && PathPrefix(`/api`)'}, {match: 'Path(`/api/old`)', priority: 99}]";
        let traefik = object("traefik.io/v1alpha1", "IngressRoute", "edge", &format!("spec: {{routes: {routes}}}"));
        for (url, rule) in [("a.test/", "edge 0"), ("a.test/api/1", "edge 1"), ("a.test/api/old", "edge 2")] {
            assert_eq!(winner(&traefik, url).as_deref(), Some(rule), "{url}");
        }
    }

    #[test]
    fn a_login_and_a_query_are_not_kept() {
        assert_eq!(
            Request::parse("https://me:hunter2@a.test/x?token=hunter2").unwrap().to_string(),
            "https://a.test/x"
        );
    }
}
