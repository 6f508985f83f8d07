//! Services and their endpoints.

use foldhash::HashSet;

use super::container::{PROTOCOLS, port_number, port_number_or_name};
use crate::field::Field;
use crate::formats::{self, CIDR, DNS_LABEL, DNS_SUBDOMAIN, Format, IP, LABEL_KEY, STARTS_WITH_LETTER};
use crate::metadata;

const TYPES: &[&str] = &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
const POLICIES: &[&str] = &["Cluster", "Local"];
const EXTERNAL_NAME: Format =
    Format::new(DNS_SUBDOMAIN.description, |text| formats::is_dns_subdomain(text.strip_suffix('.').unwrap_or(text)));
const CLUSTER_IP: Format = Format::new("an IP address or None", |text| text == "None" || formats::ip(text).is_some());
const SOURCE_RANGE: Format = Format::new(CIDR.description, |text| formats::cidr(text.trim()).is_some());
const ENDPOINT_IP: Format = Format::new("an IP address that is not loopback, link-local or unspecified", |text| {
    formats::ip(text).is_some_and(|ip| !ip.is_loopback() && !ip.is_unspecified() && !text.starts_with("169.254."))
});

pub fn service(service: Field) {
    service.get("metadata").get("name").until(35).is(STARTS_WITH_LETTER);
    let spec = service.get("spec");
    spec.get("type").optional().one_of(TYPES);
    spec.get("selector").if_set(metadata::labels);
    spec.get("ports").each(port).unique_by("name").if_set(port_names).if_set(distinct_ports);
    spec.get("externalIPs").all_are(ENDPOINT_IP);
    spec.get("loadBalancerSourceRanges").all_are(SOURCE_RANGE);
    spec.get("loadBalancerClass").is(LABEL_KEY);
    spec.get("externalTrafficPolicy").optional().one_of(POLICIES);
    spec.get("trafficDistribution").since(31).one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
    spec.with_all(&[session_affinity, fields_of_its_type]);
}

fn port(port: Field) {
    port.get("name").optional().is(DNS_LABEL);
    port.get("port").required().with(port_number);
    port.get("targetPort").optional().with(port_number_or_name);
    port.get("nodePort").optional().with(port_number);
    port.get("protocol").optional().one_of(PROTOCOLS);
    port.get("appProtocol").is(LABEL_KEY);
}

fn port_names(ports: Field) {
    if ports.len() > 1 {
        ports.each(|port| {
            port.get("name").required_when(" when there are several ports");
        });
    }
}

fn distinct_ports(ports: Field) {
    for key in ["port", "nodePort"] {
        let mut seen = HashSet::default();
        ports.each(|port| {
            let number = port.get(key).optional();
            if number.integer().is_some_and(|own| !seen.insert((own, port.get("protocol").text_or("TCP")))) {
                number.refuse("is the same as in an earlier port of this protocol");
            }
        });
    }
}

fn session_affinity(spec: Field) {
    if spec.get("sessionAffinity").optional().one_of(&["None", "ClientIP"]).text() == "ClientIP" {
        spec.get("sessionAffinityConfig").get("clientIP").get("timeoutSeconds").between(1, 86400);
    }
}

fn fields_of_its_type(spec: Field) {
    let kind = spec.get("type").text_or("ClusterIP");
    if !TYPES.contains(&kind) {
        return;
    }
    if kind != "LoadBalancer" {
        for key in ["loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"] {
            spec.get(key).optional().forbidden("unless type is LoadBalancer");
        }
    }
    if kind == "ClusterIP" {
        spec.get("ports").each(|port| port.get("nodePort").optional().forbidden("when type is ClusterIP"));
    }
    spec.with(|spec| {
        let policy = spec.get("externalTrafficPolicy").optional();
        if kind == "ExternalName" || kind == "ClusterIP" && spec.get("externalIPs").is_empty() {
            policy.forbidden("unless type is NodePort or LoadBalancer");
        }
        if kind != "LoadBalancer" || policy.text() != "Local" {
            let condition = "unless type is LoadBalancer and externalTrafficPolicy is Local";
            spec.get("healthCheckNodePort").optional().forbidden(condition);
        }
    });
    if kind == "ExternalName" {
        spec.get("externalName").required_when(" when type is ExternalName").is(EXTERNAL_NAME);
        for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.get(key).optional().forbidden("when type is ExternalName");
        }
    } else {
        addresses(spec, kind);
    }
}

fn addresses(spec: Field, kind: &str) {
    spec.get("internalTrafficPolicy").one_of(POLICIES);
    spec.get("ipFamilyPolicy").one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    spec.get("ipFamilies").all_one_of(&["IPv4", "IPv6"]).unique_items();
    let all = spec.get("clusterIPs").at_most_items(2).all_are(CLUSTER_IP);
    let address = spec.get("clusterIP").optional().is(CLUSTER_IP);
    if address.text() != "None" {
        spec.get("ports").required();
    } else if kind != "ClusterIP" {
        address.refuse(format!("may not be None when type is {kind}"));
    }
    if all.items().next().is_some_and(|first| first.text() != address.text()) {
        all.refuse("must begin with the value of clusterIP");
    }
}

pub fn endpoints(endpoints: Field) {
    endpoints.get("subsets").each(|subset| {
        for key in ["addresses", "notReadyAddresses"] {
            subset.get(key).each(|address| {
                address.get("ip").required().is(ENDPOINT_IP);
                address.get("hostname").optional().is(DNS_LABEL);
            });
        }
        subset.get("ports").if_set(port_names).each(|port| {
            port.get("name").optional().is(DNS_LABEL);
            port.get("port").required().with(port_number);
            port.get("protocol").optional().one_of(PROTOCOLS);
        });
        if subset.get("addresses").is_empty() && subset.get("notReadyAddresses").is_empty() {
            subset.refuse("must have addresses or notReadyAddresses");
        }
    });
}

pub fn endpoint_slice(slice: Field) {
    slice.get("ports").unique_by("name").each(|port| {
        port.get("name").optional().is(DNS_LABEL);
        port.get("protocol").one_of(PROTOCOLS);
    });
    let kind = slice.get("addressType").required().one_of(&["IPv4", "IPv6", "FQDN"]);
    slice.get("endpoints").each(|endpoint| {
        let addresses = endpoint.get("addresses").required();
        if matches!(kind.text(), "IPv4" | "IPv6") {
            addresses.all_are(IP);
        }
    });
}
