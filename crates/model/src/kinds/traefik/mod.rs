//! Traefik's routes and Middlewares.

pub mod matcher;

use serde::{Deserialize, Serialize};

use self::matcher::Matcher;
use crate::Meta;
use crate::values::map::{Dropped, Keys};
use crate::values::port::IntOrString;
use crate::values::text::comma_items;

pub const ENTRY_POINTS_ANNOTATION: &str = "traefik.ingress.kubernetes.io/router.entrypoints";
pub const MIDDLEWARES_ANNOTATION: &str = "traefik.ingress.kubernetes.io/router.middlewares";
pub const PATH_MATCHER_ANNOTATION: &str = "traefik.ingress.kubernetes.io/router.pathmatcher";
pub const SYNTAX_ANNOTATION: &str = "traefik.ingress.kubernetes.io/router.rulesyntax";
pub const SCHEME_ANNOTATION: &str = "traefik.ingress.kubernetes.io/service.serversscheme";

/// An IngressRoute, an IngressRouteTCP or an IngressRouteUDP.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressRoute {
    pub metadata: Meta,
    pub spec: IngressRouteSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressRouteSpec {
    pub entry_points: Vec<String>,
    pub routes: Vec<RouteRule>,
    pub tls: Option<RouteTls>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteTls {
    pub secret_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteRule {
    #[serde(rename = "match")]
    pub matcher: Matcher,
    pub syntax: String,
    pub priority: i64,
    pub services: Vec<Backend>,
    pub middlewares: Vec<Named>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Backend {
    pub name: String,
    pub namespace: String,
    /// `Service` if it is empty, or `TraefikService`.
    pub kind: String,
    pub port: Option<IntOrString>,
    pub scheme: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Named {
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Middleware {
    pub metadata: Meta,
    /// An earlier snapshot has none.
    pub spec: Option<Box<MiddlewareSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MiddlewareSpec {
    pub add_prefix: Option<AddPrefix>,
    pub basic_auth: Option<Login>,
    pub digest_auth: Option<Login>,
    pub chain: Option<Chain>,
    pub errors: Option<ErrorPages>,
    pub forward_auth: Option<ForwardAuth>,
    pub headers: Option<Keys>,
    pub ip_allow_list: Option<SourceRange>,
    pub ip_white_list: Option<SourceRange>,
    pub redirect_regex: Option<OnePattern>,
    pub replace_path_regex: Option<OnePattern>,
    pub strip_prefix_regex: Option<Patterns>,
    pub redirect_scheme: Option<RedirectScheme>,
    /// The types of which nothing more is read.
    #[serde(flatten)]
    pub others: Keys,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AddPrefix {
    pub prefix: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Login {
    /// The name of a Secret.
    pub secret: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Chain {
    pub middlewares: Vec<Named>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ErrorPages {
    pub service: Backend,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ForwardAuth {
    /// It may hold a login.
    pub address: Option<Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceRange {
    pub source_range: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OnePattern {
    pub regex: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Patterns {
    pub regex: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RedirectScheme {
    pub scheme: String,
}

impl Backend {
    /// False for a TraefikService, and for one of Traefik's own such as `api@internal`.
    pub fn is_service(&self) -> bool {
        matches!(self.kind.as_str(), "" | "Service") && !self.name.contains('@')
    }

    pub fn namespace_or<'a>(&'a self, own: &'a str) -> &'a str {
        crate::values::text::or_default(&self.namespace, own)
    }
}

impl Named {
    pub fn namespace_or<'a>(&'a self, own: &'a str) -> &'a str {
        crate::values::text::or_default(&self.namespace, own)
    }
}

impl MiddlewareSpec {
    /// The names of the types that it sets.
    pub fn types(&self) -> Vec<&str> {
        let read = [
            ("addPrefix", self.add_prefix.is_some()),
            ("basicAuth", self.basic_auth.is_some()),
            ("chain", self.chain.is_some()),
            ("digestAuth", self.digest_auth.is_some()),
            ("errors", self.errors.is_some()),
            ("forwardAuth", self.forward_auth.is_some()),
            ("headers", self.headers.is_some()),
            ("ipAllowList", self.ip_allow_list.is_some()),
            ("ipWhiteList", self.ip_white_list.is_some()),
            ("redirectRegex", self.redirect_regex.is_some()),
            ("redirectScheme", self.redirect_scheme.is_some()),
            ("replacePathRegex", self.replace_path_regex.is_some()),
            ("stripPrefixRegex", self.strip_prefix_regex.is_some()),
        ];
        read.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).chain(self.others.keys()).collect()
    }
}

/// Traefik's own name for an object: its namespace and its name, with one dash for each run of other signs.
pub fn qualified(namespace: &str, name: &str) -> String {
    let words = [namespace, name].into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
}

/// The entries of an Ingress's list of Middlewares.
pub fn annotated_middlewares(metadata: &Meta) -> impl Iterator<Item = &str> {
    comma_items(metadata.annotation(MIDDLEWARES_ANNOTATION).unwrap_or_default())
}
