//! The routes of the Gateway API, in one shape.

use serde::{Deserialize, Serialize};

use super::gateway::Reference;
use super::meta::Condition;
use crate::values::map::Dropped;
use crate::{Kind, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GatewayRoute {
    pub metadata: Meta,
    pub spec: RouteSpec,
    pub status: RouteStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteStatus {
    pub parents: Vec<ParentStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParentStatus {
    pub parent_ref: Reference,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteSpec {
    pub parent_refs: Vec<Reference>,
    pub use_default_gateways: String,
    pub hostnames: Vec<String>,
    pub rules: Vec<RouteRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteRule {
    pub matches: Vec<Match>,
    pub filters: Vec<Filter>,
    pub backend_refs: Vec<Backend>,
    pub timeouts: Option<Unread>,
    pub retry: Option<Unread>,
    pub session_persistence: Option<Unread>,
}

/// A map of which only its being there is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Unread {
    pub is_set: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "BackendInput")]
pub struct Backend {
    #[serde(flatten)]
    pub target: Reference,
    pub filters: Vec<Filter>,
}

/// With `flatten`, an error would not name its field, so a placeholder in `port` could not be found.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BackendInput {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    port: Option<i32>,
    weight: Option<i32>,
    filters: Vec<Filter>,
}

impl From<BackendInput> for Backend {
    fn from(BackendInput { group, kind, namespace, name, port, weight, filters }: BackendInput) -> Self {
        Self { target: Reference { group, kind, namespace, name, port, weight, ..Reference::default() }, filters }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Match {
    pub path: PathMatch,
    pub method: Option<Method>,
    pub headers: Vec<HeaderMatch>,
    pub query_params: Vec<Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PathMatch {
    #[serde(rename = "type")]
    pub match_type: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HeaderMatch {
    pub value: Punctuation,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    #[serde(rename = "type")]
    pub name: String,
    pub extension_ref: Option<Box<Reference>>,
    pub request_mirror: Option<Box<Mirror>>,
    pub request_redirect: Option<Box<Redirect>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mirror {
    pub backend_ref: Reference,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Redirect {
    pub status_code: Option<i32>,
    pub path: Replacement,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Replacement {
    pub replace_full_path: Punctuation,
    pub replace_prefix_match: Punctuation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Method {
    Http(String),
    Grpc {
        #[serde(default, rename = "type")]
        match_type: String,
        #[serde(default)]
        service: String,
        #[serde(default)]
        method: String,
    },
}

/// Of a text that may be a secret, only its commas and whether it has a wildcard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Punctuation(String);

impl From<String> for Punctuation {
    fn from(text: String) -> Self {
        Self(text.matches(',').chain(text.contains(['*', '?']).then_some("*")).collect())
    }
}

impl Punctuation {
    pub fn parts(&self) -> usize {
        1 + self.0.matches(',').count()
    }

    pub fn has_wildcard(&self) -> bool {
        self.0.contains('*')
    }
}

/// What a rule without matches has.
static EVERYTHING: Match = Match {
    path: PathMatch { match_type: String::new(), value: String::new() },
    method: None,
    headers: Vec::new(),
    query_params: Vec::new(),
};

impl GatewayRoute {
    /// Its backends that are Services.
    pub fn services(&self) -> impl Iterator<Item = &Reference> {
        let all = self.spec.rules.iter().flat_map(|rule| &rule.backend_refs).map(|backend| &backend.target);
        all.filter(|target| target.is_core("Service"))
    }

    /// One empty name stands for any.
    pub fn hostnames(&self) -> impl Iterator<Item = &str> + Clone {
        self.spec.hostnames.iter().map(String::as_str).chain(self.spec.hostnames.is_empty().then_some(""))
    }
}

impl RouteRule {
    pub fn matches(&self) -> impl Iterator<Item = &Match> + Clone {
        self.matches.iter().chain(self.matches.is_empty().then_some(&EVERYTHING))
    }
}

impl Match {
    pub fn is_prefix(&self) -> bool {
        matches!(self.path.match_type.as_str(), "" | "PathPrefix")
    }

    /// A prefix means the same with a slash at its end.
    pub fn path(&self) -> &str {
        let path = if self.is_prefix() { self.path.value.trim_end_matches('/') } else { &self.path.value };
        if path.is_empty() { "/" } else { path }
    }
}

/// What a client sees where a route of this kind has no backend for it.
pub fn failure_of(kind: Kind) -> &'static str {
    match kind {
        Kind::HTTPRoute => "answer 500",
        Kind::GRPCRoute => "answer UNAVAILABLE",
        Kind::UDPRoute => "drop packets",
        _ => "refuse connections",
    }
}
