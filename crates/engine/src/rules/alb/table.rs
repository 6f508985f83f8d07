//! Every `alb.ingress.kubernetes.io` annotation: its type, the release that brought it, and how a group merges it.

use Scope::{Backend, Group, Keys, Listener, Own};
use foregate_model::values::version::Release;

use crate::analysis::alb::paths::REGEX_SINCE;
use crate::analysis::annotations::attributes;
use crate::analysis::annotations::values::Type;
use crate::analysis::annotations::values::Type::*;

/// Where an annotation is read, and what the members of a group must agree on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// One Ingress; members may differ.
    Own,
    /// One target group. It is read from the backend Service too.
    Backend,
    /// Members that set it must agree.
    Group,
    /// Members that share a listener and set it must agree.
    Listener,
    /// Members' maps are merged, and must agree on each key.
    Keys,
}

pub struct Annotation {
    /// A name that ends in a dot is followed by a backend's or a listener's name.
    pub name: &'static str,
    pub value: Type,
    pub scope: Scope,
    pub since: Release,
}

const fn row(name: &'static str, value: Type, scope: Scope, (major, minor): (u32, u32)) -> Annotation {
    Annotation { name, value, scope, since: (major, minor, 0) }
}

const ANY: (u32, u32) = (0, 0);
pub const SCHEME: Type = OneOf(&["internal", "internet-facing"]);
const HTTP_OR_HTTPS: Type = OneOf(&["HTTP", "HTTPS"]);

#[rustfmt::skip]
pub const ANNOTATIONS: &[Annotation] = &[
    row("group.name", GroupName, Own, ANY),
    row("group.order", Int(-1000, 1000), Own, ANY),
    row("load-balancer-name", BalancerName, Group, (2, 2)),
    row("scheme", SCHEME, Group, ANY),
    row("ip-address-type", OneOf(&["ipv4", "dualstack", "dualstack-without-public-ipv4"]), Group, ANY),
    row("subnets", Text, Group, ANY),
    row("security-groups", Text, Group, ANY),
    row("manage-backend-security-group-rules", Bool, Group, (2, 3)),
    row("inbound-cidrs", Cidrs, Listener, ANY),
    row("security-group-prefix-lists", Text, Listener, (2, 8)),
    row("customer-owned-ipv4-pool", NonEmpty, Group, (2, 1)),
    row("ipam-ipv4-pool-id", Text, Group, (2, 12)),
    row("load-balancer-attributes", attributes::OF_ALB, Keys, ANY),
    row("minimum-load-balancer-capacity", Capacity, Group, (2, 11)),
    row("tags", Tags, Keys, ANY),
    row("wafv2-acl-arn", Text, Group, ANY),
    row("wafv2-acl-name", Text, Group, (2, 14)),
    row("waf-acl-id", Text, Group, ANY),
    row("web-acl-id", Text, Group, ANY),
    row("shield-advanced-protection", Bool, Group, ANY),
    row("listen-ports", ListenPorts, Own, ANY),
    row("ssl-redirect", Int(1, 65535), Group, (2, 2)),
    row("certificate-arn", Certificates, Own, ANY),
    row("ssl-policy", Text, Listener, ANY),
    row("mutual-authentication", MutualAuthentication, Listener, (2, 7)),
    row("listener-attributes.", Map, Keys, (2, 9)),
    row("create-acm-cert", Lenient(&Bool), Own, (3, 3)),
    row("acm-pca-arn", Text, Own, (3, 3)),
    row("dry-run-plan", Text, Own, ANY),
    row("target-type", OneOf(&["instance", "ip"]), Backend, ANY),
    row("target-node-labels", Map, Backend, (2, 2)),
    row("backend-protocol", HTTP_OR_HTTPS, Backend, ANY),
    row("backend-protocol-version", OneOf(&["HTTP1", "HTTP2", "GRPC"]), Backend, (2, 1)),
    row("target-group-attributes", attributes::OF_ALB_TARGETS, Backend, ANY),
    row("multi-cluster-target-group", Bool, Backend, (2, 10)),
    row("target-control-port.", Int(1, 65535), Backend, (2, 16)),
    row("healthcheck-port", Text, Backend, ANY),
    row("healthcheck-protocol", HTTP_OR_HTTPS, Backend, ANY),
    row("healthcheck-path", UrlPath, Backend, ANY),
    row("healthcheck-interval-seconds", Int(5, 300), Backend, ANY),
    row("healthcheck-timeout-seconds", Int(2, 120), Backend, ANY),
    row("healthy-threshold-count", Int(2, 10), Backend, ANY),
    row("unhealthy-threshold-count", Int(2, 10), Backend, ANY),
    row("success-codes", Text, Backend, ANY),
    row("auth-type", OneOf(&["none", "cognito", "oidc"]), Backend, ANY),
    row("auth-idp-cognito", Object(&["userPoolARN", "userPoolClientID", "userPoolDomain"]), Backend, ANY),
    row("auth-idp-oidc", Object(&["issuer", "authorizationEndpoint", "tokenEndpoint", "userInfoEndpoint", "secretName"]), Backend, ANY),
    row("auth-on-unauthenticated-request", OneOf(&["authenticate", "allow", "deny"]), Backend, ANY),
    row("auth-scope", Text, Backend, ANY),
    row("auth-session-cookie", Text, Backend, ANY),
    row("auth-session-timeout", Int(1, i32::MAX), Backend, ANY),
    row("jwt-validation", JwtValidation, Own, (2, 15)),
    row("actions.", Text, Own, ANY),
    row("conditions.", Text, Own, ANY),
    Annotation { since: REGEX_SINCE, ..row("transforms.", Text, Own, ANY) },
    Annotation { since: REGEX_SINCE, ..row("use-regex-path-match", Bool, Own, ANY) },
    row("enable-frontend-nlb", Bool, Group, (2, 13)),
    row("frontend-nlb-scheme", SCHEME, Group, (2, 13)),
    row("frontend-nlb-subnets", Text, Group, (2, 13)),
    row("frontend-nlb-security-groups", Text, Group, (2, 13)),
    row("frontend-nlb-listener-port-mapping", PortMap, Listener, (2, 13)),
    row("frontend-nlb-healthcheck-port", HealthPort, Listener, (2, 13)),
    row("frontend-nlb-healthcheck-protocol", HTTP_OR_HTTPS, Listener, (2, 13)),
    row("frontend-nlb-healthcheck-path", UrlPath, Listener, (2, 13)),
    row("frontend-nlb-healthcheck-interval-seconds", Int(5, 300), Listener, (2, 13)),
    row("frontend-nlb-healthcheck-timeout-seconds", Int(2, 120), Listener, (2, 13)),
    row("frontend-nlb-healthcheck-healthy-threshold-count", Int(2, 10), Listener, (2, 13)),
    row("frontend-nlb-healthcheck-unhealthy-threshold-count", Int(2, 10), Listener, (2, 13)),
    row("frontend-nlb-healthcheck-success-codes", Text, Listener, (2, 13)),
    row("frontend-nlb-eip-allocations", Text, Group, (2, 14)),
    row("frontend-nlb-tags", Tags, Group, (2, 14)),
    row("frontend-nlb-attributes", attributes::OF_NLB, Group, (3, 2)),
];

pub fn find(name: &str) -> Option<&'static Annotation> {
    ANNOTATIONS.iter().find(|row| if row.name.ends_with('.') { name.starts_with(row.name) } else { name == row.name })
}

impl Annotation {
    pub fn is_read_from_services(&self) -> bool {
        self.scope == Backend || self.name == "tags"
    }

    /// Why the controller does not act on it, given a way to look up the other annotations.
    pub fn idleness<'a>(&self, other: impl Fn(&str) -> Option<&'a str>) -> Option<&'static str> {
        match self.name {
            "manage-backend-security-group-rules" if other("security-groups").is_none() => {
                Some("it is read only together with security-groups")
            }
            "inbound-cidrs" | "security-group-prefix-lists" if other("security-groups").is_some() => {
                Some("with security-groups, only the rules of those groups decide who may connect")
            }
            name if name.starts_with("frontend-nlb-") && other("enable-frontend-nlb").is_none() => {
                Some("it is read only with enable-frontend-nlb")
            }
            name if name.starts_with("auth-")
                && name != "auth-type"
                && other("auth-type").is_none_or(|kind| kind == "none") =>
            {
                Some("without auth-type, nobody is asked to sign in")
            }
            _ => None,
        }
    }
}
