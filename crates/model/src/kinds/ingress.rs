//! Ingresses.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::service::{BalancerStatus, ServicePort};
use crate::values::map::Dropped;
use crate::{FieldPath, Kind, Meta, ObjectRef};

pub const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
pub const GROUP_ANNOTATION: &str = "alb.ingress.kubernetes.io/group.name";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ingress {
    pub metadata: Meta,
    pub spec: IngressSpec,
    pub status: BalancerStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressSpec {
    pub ingress_class_name: Option<String>,
    pub default_backend: Option<Backend>,
    pub rules: Vec<IngressRule>,
    pub tls: Vec<Tls>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tls {
    pub hosts: Vec<String>,
    pub secret_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressRule {
    pub host: String,
    pub http: HttpRule,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpRule {
    pub paths: Vec<HttpPath>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpPath {
    pub path: String,
    pub path_type: String,
    pub backend: Backend,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Backend {
    pub service: Option<ServiceBackend>,
    pub resource: Option<Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceBackend {
    pub name: String,
    pub port: BackendPort,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackendPort {
    pub name: String,
    pub number: i32,
}

/// A path of an Ingress, or its default backend, that names a Service.
#[derive(Clone, Copy)]
pub struct IngressPath<'a> {
    pub host: &'a str,
    /// Empty for the default backend.
    pub path: &'a str,
    pub path_type: &'a str,
    pub service: &'a ServiceBackend,
    /// The rule and the path in it; `None` for the default backend.
    pub position: Option<(usize, usize)>,
}

impl Ingress {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::of(Kind::Ingress, &self.metadata)
    }

    /// The class as written. Controllers prefer the annotation to the field.
    pub fn class_name(&self) -> Option<&str> {
        self.metadata.annotation(CLASS_ANNOTATION).or(self.spec.ingress_class_name.as_deref())
    }

    /// Whether cert-manager is asked to make its TLS Secrets.
    pub fn asks_for_certificates(&self) -> bool {
        let asks =
            |key: &str| key.ends_with("issuer") && key.contains("cert-manager.io/") || key.ends_with("/tls-acme");
        self.metadata.annotations.keys().any(asks)
    }

    pub fn paths(&self) -> impl Iterator<Item = IngressPath<'_>> {
        let paths = self.spec.rules.iter().enumerate().flat_map(|(rule_index, rule)| {
            rule.http.paths.iter().enumerate().filter_map(move |(path_index, path)| {
                let service = path.backend.service.as_ref()?;
                let position = Some((rule_index, path_index));
                Some(IngressPath { host: &rule.host, path: &path.path, path_type: &path.path_type, service, position })
            })
        });
        let default = self.spec.default_backend.iter().filter_map(|backend| backend.service.as_ref());
        paths.chain(default.map(|service| IngressPath { host: "", path: "", path_type: "", service, position: None }))
    }
}

impl IngressPath<'_> {
    /// The path of a field below the backend's `service`.
    pub fn field(&self, below_service: &str) -> FieldPath {
        self.entry_field("backend").key("service").then(below_service)
    }

    /// The path of a field of its entry in `paths`, such as `pathType`. The default backend stands for all of its own.
    pub fn entry_field(&self, name: &str) -> FieldPath {
        match self.position {
            Some((rule, path)) => FieldPath::of("spec.rules").index(rule).then("http.paths").index(path).key(name),
            None => FieldPath::of("spec.defaultBackend"),
        }
    }

    /// Whether the path is a Prefix or an Exact one, whose meaning no controller may change.
    pub fn is_literal(&self) -> bool {
        matches!(self.path_type, "Prefix" | "Exact")
    }
}

impl fmt::Display for IngressPath<'_> {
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
