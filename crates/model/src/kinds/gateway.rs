//! Gateways and what belongs to them: classes, listeners, grants and policies.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::meta::Condition;
use crate::Meta;
use crate::values::map::Keys;
use crate::values::selector::Selector;

pub const GROUP: &str = "gateway.networking.k8s.io";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayClass {
    pub metadata: Meta,
    pub spec: ClassSpec,
    pub status: Conditions,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassSpec {
    pub controller_name: String,
    pub parameters_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conditions {
    pub conditions: Vec<Condition>,
}

/// A Gateway, or a ListenerSet, which adds listeners to one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gateway {
    pub metadata: Meta,
    pub spec: GatewaySpec,
    pub status: GatewayStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayStatus {
    pub addresses: Vec<GatewayAddress>,
    pub conditions: Vec<Condition>,
    pub listeners: Vec<ListenerStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayAddress {
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerStatus {
    pub name: String,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewaySpec {
    pub gateway_class_name: String,
    pub listeners: Vec<Listener>,
    pub allowed_listeners: Allowed,
    pub infrastructure: Infrastructure,
    pub tls: Option<Box<GatewayTls>>,
    /// A ListenerSet's Gateway.
    pub parent_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Infrastructure {
    pub parameters_ref: Option<Reference>,
}

/// Client certificates: the one that a Gateway shows to backends, and those that it asks of its own clients.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayTls {
    pub backend: BackendTls,
    pub frontend: FrontendTls,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackendTls {
    pub client_certificate_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FrontendTls {
    pub default: ClientValidation,
    pub per_port: Vec<PortValidation>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PortValidation {
    pub port: i32,
    pub tls: ClientValidation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientValidation {
    pub validation: TlsValidation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listener {
    pub name: String,
    pub hostname: String,
    pub port: i32,
    pub protocol: String,
    pub tls: Option<ListenerTls>,
    pub allowed_routes: Allowed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerTls {
    pub mode: String,
    pub certificate_refs: Vec<Reference>,
    #[serde(deserialize_with = "has_any", rename = "options")]
    pub has_options: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Allowed {
    pub namespaces: Namespaces,
    pub kinds: Vec<Reference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Namespaces {
    pub from: String,
    pub selector: Selector,
}

/// Any reference of the Gateway API. Each place has its own defaults for what is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub section_name: String,
    pub port: Option<i32>,
    pub weight: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReferenceGrant {
    pub metadata: Meta,
    pub spec: GrantSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GrantSpec {
    pub from: Vec<Reference>,
    pub to: Vec<Reference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackendTlsPolicy {
    pub metadata: Meta,
    pub spec: TlsPolicySpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsPolicySpec {
    pub target_refs: Vec<Reference>,
    pub validation: TlsValidation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsValidation {
    pub ca_certificate_refs: Vec<Reference>,
}

/// An implementation's own object, of which only its being there is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Extension {
    pub metadata: Meta,
}

/// A snapshot has only the answer.
fn has_any<'de, D: serde::Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    #[derive(serde::Deserialize)]
    #[serde(untagged)]
    enum SwitchOrMap {
        Answer(bool),
        Map(Keys),
    }
    Ok(match serde::Deserialize::deserialize(input)? {
        SwitchOrMap::Answer(answer) => answer,
        SwitchOrMap::Map(keys) => !keys.is_empty(),
    })
}

impl Reference {
    pub fn namespace_or<'a>(&'a self, own: &'a str) -> &'a str {
        crate::values::text::or_default(&self.namespace, own)
    }

    /// Whether it names a kind of the core group, which is also the default. Most controllers take `core` for it.
    pub fn is_core(&self, kind: &str) -> bool {
        matches!(self.group.as_str(), "" | "core") && (self.kind.is_empty() || self.kind == kind)
    }

    /// Whether it is of the Gateway API's own group, where that is the default.
    pub fn is_standard(&self) -> bool {
        matches!(self.group.as_str(), "" | GROUP)
    }
}

impl Gateway {
    /// Whether cert-manager is asked to make the Secrets of its listeners.
    pub fn asks_for_certificates(&self) -> bool {
        self.metadata.annotations.keys().any(|key| key.ends_with("issuer") && key.contains("cert-manager.io/"))
    }

    pub fn certificates(&self) -> impl Iterator<Item = &Reference> {
        self.spec.listeners.iter().filter_map(|listener| listener.tls.as_ref()).flat_map(|tls| &tls.certificate_refs)
    }
}

impl GatewayTls {
    /// Its client certificate and all its CA certificates.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        let validations = self.frontend.per_port.iter().map(|each| &each.tls).chain([&self.frontend.default]);
        validations.flat_map(|each| &each.validation.ca_certificate_refs).chain(&self.backend.client_certificate_ref)
    }
}

impl Listener {
    /// The kinds of route that its protocol can carry. `None` for a protocol of some implementation's own.
    pub fn possible_kinds(&self) -> Option<&'static [&'static str]> {
        Some(match self.protocol.as_str() {
            "HTTP" | "HTTPS" => &["HTTPRoute", "GRPCRoute"],
            "TLS" if self.terminates_tls() => &["TLSRoute", "TCPRoute"],
            "TLS" => &["TLSRoute"],
            "TCP" => &["TCPRoute"],
            "UDP" => &["UDPRoute"],
            _ => return None,
        })
    }

    pub fn terminates_tls(&self) -> bool {
        matches!(self.protocol.as_str(), "HTTPS" | "TLS")
            && self.tls.as_ref().is_none_or(|tls| tls.mode != "Passthrough")
    }

    pub fn serves_host(&self, hostname: &str) -> bool {
        self.hostname.is_empty() || covers(&self.hostname, hostname) || covers(hostname, &self.hostname)
    }
}

/// A wildcard stands for one label or more, and never for none.
pub fn covers(pattern: &str, hostname: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(suffix) => hostname.len() > suffix.len() && hostname.ends_with(suffix),
        None => pattern == hostname,
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.hostname.is_empty() { "" } else { ", " };
        write!(out, "{} ({} {}{gap}{})", self.name, self.protocol, self.port, self.hostname)
    }
}
