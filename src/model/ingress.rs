//! Ingresses.

use std::fmt;

use super::service::ServicePort;
use super::{FieldPath, Kind, Meta, ObjectRef};

projection! {
    pub struct Ingress {
        pub metadata: Meta,
        pub spec: IngressSpec,
    }

    pub struct IngressSpec {
        pub ingress_class_name: Option<String>,
        pub default_backend: Option<Backend>,
        pub rules: Vec<IngressRule>,
    }

    pub struct IngressRule {
        pub host: String,
        pub http: HttpRule,
    }

    pub struct HttpRule {
        pub paths: Vec<HttpPath>,
    }

    pub struct HttpPath {
        pub path: String,
        pub path_type: String,
        pub backend: Backend,
    }

    pub struct Backend {
        pub service: Option<ServiceBackend>,
    }

    pub struct ServiceBackend {
        pub name: String,
        pub port: BackendPort,
    }

    pub struct BackendPort {
        pub name: String,
        pub number: i32,
    }
}

/// One way from an Ingress to a Service.
pub struct Route<'a> {
    pub host: &'a str,
    /// Empty for the default backend.
    pub path: &'a str,
    pub service: &'a ServiceBackend,
    /// The rule and the path in it; `None` for the default backend.
    pub position: Option<(usize, usize)>,
}

impl Ingress {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::of(Kind::Ingress, &self.metadata)
    }

    pub fn routes(&self) -> impl Iterator<Item = Route<'_>> {
        let paths = self.spec.rules.iter().enumerate().flat_map(|(rule_index, rule)| {
            rule.http.paths.iter().enumerate().filter_map(move |(path_index, path)| {
                let service = path.backend.service.as_ref()?;
                Some(Route { host: &rule.host, path: &path.path, service, position: Some((rule_index, path_index)) })
            })
        });
        let default = self.spec.default_backend.iter().filter_map(|backend| backend.service.as_ref());
        paths.chain(default.map(|service| Route { host: "", path: "", service, position: None }))
    }
}

impl Route<'_> {
    /// The path of a field below the backend's `service`.
    pub fn field(&self, below_service: &str) -> FieldPath {
        let backend = match self.position {
            Some((rule, path)) => FieldPath::of("spec.rules").index(rule).then("http.paths").index(path).key("backend"),
            None => FieldPath::of("spec.defaultBackend"),
        };
        backend.key("service").then(below_service)
    }
}

impl fmt::Display for Route<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.position, self.path) {
            (None, _) => out.write_str("unmatched requests"),
            (_, "") => write!(out, "{}/", self.host),
            (_, path) => write!(out, "{}{path}", self.host),
        }
    }
}

impl BackendPort {
    /// Whether the backend is an action of the AWS load balancer controller rather than a Service.
    pub fn is_action(&self) -> bool {
        self.name == "use-annotation"
    }

    pub fn matches(&self, port: &ServicePort) -> bool {
        if self.name.is_empty() { self.number == port.port } else { self.name == port.name }
    }
}

impl fmt::Display for BackendPort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.is_empty() { self.number.fmt(out) } else { self.name.fmt(out) }
    }
}
