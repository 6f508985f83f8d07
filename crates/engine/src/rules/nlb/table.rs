//! Every `service.beta.kubernetes.io/aws-load-balancer-` annotation: its type, and who reads it.

use Reader::{Both, Controller, Legacy};
use foregate_model::values::version::Release;

use crate::analysis::annotations::attributes;
use crate::analysis::annotations::values::Type;
use crate::analysis::annotations::values::Type::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Both,
    Controller,
    Legacy,
}

pub struct Annotation {
    /// A name that ends in a dot is followed by a port or a listener.
    pub name: &'static str,
    /// As the controller parses it.
    pub value: Type,
    pub reader: Reader,
    pub since: Release,
}

const fn row(name: &'static str, value: Type, reader: Reader, (major, minor): (u32, u32)) -> Annotation {
    Annotation { name, value, reader, since: (major, minor, 0) }
}

const ANY: (u32, u32) = (0, 0);
const ON_OR_OFF: Type = OneOf(&["on", "off"]);

#[rustfmt::skip]
pub const ANNOTATIONS: &[Annotation] = &[
    row("type", Text, Both, ANY),
    row("nlb-target-type", Lenient(&OneOf(&["ip", "instance"])), Controller, (2, 2)),
    row("name", BalancerName, Controller, (2, 2)),
    row("scheme", OneOf(&["internal", "internet-facing"]), Controller, (2, 2)),
    row("internal", Bool, Both, ANY),
    row("ip-address-type", OneOf(&["ipv4", "dualstack"]), Controller, (2, 1)),
    row("subnets", Text, Both, ANY),
    row("eip-allocations", Text, Both, ANY),
    row("private-ipv4-addresses", Ipv4Addresses, Both, (2, 2)),
    row("ipv6-addresses", Ipv6Addresses, Controller, (2, 4)),
    row("enable-prefix-for-ipv6-source-nat", ON_OR_OFF, Controller, (2, 10)),
    row("source-nat-ipv6-prefixes", SourceNatPrefixes, Controller, (2, 10)),
    row("security-groups", Text, Both, ANY),
    row("security-group-prefix-lists", Text, Controller, (2, 8)),
    row("manage-backend-security-group-rules", Bool, Controller, (2, 4)),
    row("disable-nlb-sg", Bool, Controller, (2, 14)),
    row("inbound-sg-rules-on-private-link-traffic", ON_OR_OFF, Controller, (2, 8)),
    row("enable-icmp-for-path-mtu-discovery", Lenient(&ON_OR_OFF), Controller, (2, 12)),
    row("ssl-cert", Certificates, Both, ANY),
    row("ssl-ports", Text, Both, ANY),
    row("ssl-negotiation-policy", Text, Both, ANY),
    row("backend-protocol", Text, Both, ANY),
    row("alpn-policy", OneOf(&["HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None"]), Controller, (2, 1)),
    row("proxy-protocol", OneOf(&["*"]), Both, ANY),
    row("proxy-protocol-per-target-group", PortNumbers, Controller, (2, 13)),
    row("attributes", attributes::OF_NLB, Controller, (2, 3)),
    row("access-log-enabled", Bool, Both, ANY),
    row("access-log-s3-bucket-name", Text, Both, ANY),
    row("access-log-s3-bucket-prefix", Text, Both, ANY),
    row("cross-zone-load-balancing-enabled", Bool, Both, ANY),
    row("target-group-attributes", attributes::OF_NLB_TARGETS, Both, (2, 1)),
    row("target-group-attributes.", attributes::OF_NLB_TARGETS, Controller, (2, 13)),
    row("listener-attributes.", attributes::OF_NLB_LISTENER, Controller, (2, 9)),
    row("target-node-labels", Map, Both, (2, 2)),
    row("additional-resource-tags", Tags, Both, ANY),
    row("minimum-load-balancer-capacity", Capacity, Controller, (2, 11)),
    row("multi-cluster-target-group", Bool, Controller, (2, 10)),
    row("enable-tcp-udp-listener", Lenient(&Bool), Controller, (2, 13)),
    row("quic-enabled-ports", Text, Controller, (2, 15)),
    row("healthcheck-protocol", OneOfAnyCase(&["tcp", "http", "https"]), Both, ANY),
    row("healthcheck-port", Text, Both, ANY),
    row("healthcheck-path", Text, Both, ANY),
    row("healthcheck-interval", Int(5, 300), Both, ANY),
    row("healthcheck-timeout", Int(2, 120), Both, ANY),
    row("healthcheck-healthy-threshold", Int(2, 10), Both, ANY),
    row("healthcheck-unhealthy-threshold", Int(2, 10), Both, ANY),
    row("healthcheck-success-codes", Text, Controller, (2, 4)),
    row("connection-idle-timeout", Text, Legacy, ANY),
    row("connection-draining-enabled", Text, Legacy, ANY),
    row("connection-draining-timeout", Text, Legacy, ANY),
    row("access-log-emit-interval", Text, Legacy, ANY),
    row("extra-security-groups", Text, Legacy, ANY),
];

pub fn find(name: &str) -> Option<&'static Annotation> {
    ANNOTATIONS.iter().find(|row| if row.name.ends_with('.') { name.starts_with(row.name) } else { name == row.name })
}
