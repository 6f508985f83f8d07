//! Ingresses, their classes, and NetworkPolicies.

use super::container::{PROTOCOLS, port_number, port_number_or_name};
use crate::field::Field;
use crate::formats::{
    self, ABSOLUTE_PATH, CIDR, DNS_LABEL, DNS_SUBDOMAIN, Format, HOST, PATH_SEGMENT, PORT_NAME, STARTS_WITH_LETTER,
};
use crate::metadata;

const NO_ADDRESS: Format = Format::new("a host name, and not an IP address", |text| formats::ip(text).is_none());
const PLAIN_PATH: Format =
    Format::new("a path without `//`, `/.`, `/..` or `%2F`, unless pathType is ImplementationSpecific", |path| {
        !["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| path.contains(part))
            && !path.ends_with("/.")
            && !path.ends_with("/..")
    });
const CONTROLLER: Format = Format::new("a domain and a path, such as example.com/ingress-controller", |text| {
    let (domain, path) = text.split_once('/').unwrap_or_default();
    text.len() <= 250
        && formats::is_dns_subdomain(domain)
        && !path.is_empty()
        && formats::is_made_of(path, "/-._~%!$&'()*+,;=:")
});

pub fn ingress(ingress: Field) {
    let spec = ingress.get("spec");
    spec.get("ingressClassName").is(DNS_SUBDOMAIN);
    spec.get("defaultBackend").if_set(backend);
    spec.get("rules").each(|rule| {
        rule.get("host").optional().is(HOST).is(NO_ADDRESS);
        rule.get("http").if_set(|http| {
            http.get("paths").required().each(path);
        });
    });
    spec.get("tls").each(|tls| {
        tls.get("hosts").all_are(HOST);
        tls.get("secretName").optional().is(DNS_SUBDOMAIN);
    });
    spec.with(|spec| {
        if spec.get("rules").is_empty() && !spec.get("defaultBackend").is_set() {
            spec.refuse_as_absent("must have rules or a defaultBackend");
        }
    });
    let annotation = ingress.get("metadata").get("annotations").get("kubernetes.io/ingress.class");
    let class = spec.get("ingressClassName");
    if annotation.is_set() && class.is_set() && annotation.text() != class.text() {
        annotation.since(25).refuse("must equal spec.ingressClassName when both are set");
    }
}

fn path(entry: Field) {
    entry.get("backend").required().if_set(backend);
    let path = entry.get("path");
    match entry.get("pathType").required().one_of(&["Exact", "Prefix", "ImplementationSpecific"]).text() {
        "Exact" | "Prefix" => {
            path.required().is(ABSOLUTE_PATH).is(PLAIN_PATH);
        }
        _ => {
            path.optional().is(ABSOLUTE_PATH);
        }
    }
}

fn backend(backend: Field) {
    backend.exactly_one_of(&["service", "resource"]);
    backend.get("resource").if_set(reference);
    backend.get("service").if_set(|service| {
        service.get("name").required().is(DNS_LABEL).until(35).is(STARTS_WITH_LETTER);
        let port = service.get("port");
        let name = port.get("name").optional().is(PORT_NAME);
        let number = port.get("number").optional().with(port_number);
        match (name.is_set(), number.is_set()) {
            (true, true) => number.forbidden("together with name"),
            (false, false) => port.refuse_as_absent("must have a name or a number"),
            _ => {}
        }
    });
}

fn reference(reference: Field) {
    reference.get("apiGroup").is(DNS_SUBDOMAIN);
    reference.get("kind").required().is(PATH_SEGMENT);
    reference.get("name").required().is(PATH_SEGMENT);
}

pub fn ingress_class(class: Field) {
    class.get("spec").get("controller").required().is(CONTROLLER);
    class.get("spec").get("parameters").if_set(reference).if_set(|parameters| {
        let namespace = parameters.get("namespace");
        match parameters.get("scope").one_of(&["Cluster", "Namespace"]).text_or("Cluster") {
            "Namespace" => {
                namespace.required_when(" when scope is Namespace").is(DNS_LABEL);
            }
            "Cluster" => namespace.forbidden("unless scope is Namespace"),
            _ => {}
        }
    });
}

pub fn network_policy(policy: Field) {
    let spec = policy.get("spec");
    spec.get("podSelector").if_set(metadata::selector);
    spec.get("policyTypes").at_most_items(2).all_one_of(&["Ingress", "Egress"]);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        spec.get(direction).each(|rule| {
            rule.get("ports").each(port_range);
            rule.get(peers).each(peer);
        });
    }
}

fn port_range(range: Field) {
    range.get("protocol").one_of(PROTOCOLS);
    let port = range.get("port").with(port_number_or_name);
    range.get("endPort").if_set(|end| match port.integer() {
        Some(first) => {
            end.between(first.clamp(1, 65535), 65535);
        }
        None => end.forbidden("unless port is a number"),
    });
}

fn peer(peer: Field) {
    let selectors = ["podSelector", "namespaceSelector"].map(|key| peer.get(key).if_set(metadata::selector));
    let block = peer.get("ipBlock").if_set(|block| {
        let whole = block.get("cidr").required().is(CIDR);
        block.get("except").all_are(CIDR).each(|exception| {
            if let Some((whole, part)) = formats::cidr(whole.text()).zip(formats::cidr(exception.text()))
                && (!whole.contains(&part.network()) || part.prefix_len() <= whole.prefix_len())
            {
                exception.refuse("must be a smaller range within cidr");
            }
        });
    });
    match (block.is_set(), selectors.iter().any(|selector| selector.is_set())) {
        (true, true) => block.forbidden("together with a selector; make it an item of its own"),
        (false, false) => peer.refuse("must have podSelector, namespaceSelector or ipBlock"),
        _ => {}
    }
}
