use foregate_model::values::port::Protocol;
use foregate_model::values::version::minor;
use foregate_model::{Doubt, FieldPath, Finding};

use super::protocol::is_named;
use crate::analysis::nlb::{Existing, Nlb, Owner, PREFIX, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/legacy-provider",
    summary: "The legacy AWS provider refuses a Service",
    documentation: "\
A LoadBalancer Service without a class, and without the type `external` or `nlb-ip`, belongs to the provider that is built \
into EKS. It refuses `sessionAffinity`, `loadBalancerIP`, mixed protocols, SCTP, UDP on a Classic load balancer, and a few \
annotation values. The Service then stays `<pending>`. A Service that has an address is never denied. A change of \
type after the load balancer was made warns.

Before Kubernetes 1.14 the provider could also delete its own security group rules when nodes came and went, so that \
targets were healthy only with some numbers of nodes. That warns.

Remove the setting, or hand the Service to the AWS load balancer controller.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    if !nlb.is_legacy() {
        return;
    }
    let spec = &nlb.service.spec;
    let is_classic = nlb.owner == Owner::LegacyClassic;
    let has = |protocol| spec.ports.iter().any(|port| port.protocol == protocol);
    let outside = |name, allowed: &[&str]| {
        nlb.annotation(name).is_some_and(|value| !value.is_empty() && !allowed.contains(&value))
    };
    let is_named_port =
        nlb.annotation("healthcheck-port").is_some_and(|port| port != "traffic-port" && port.parse::<i32>().is_err());
    let faults = [
        (spec.session_affinity == "ClientIP", "spec.sessionAffinity", "sessionAffinity", "remove it"),
        (
            !spec.load_balancer_ip.is_empty(),
            "spec.loadBalancerIP",
            "loadBalancerIP",
            "remove it; an NLB takes fixed addresses from eip-allocations",
        ),
        (has(Protocol::Sctp), "spec.ports", "SCTP", "use a NodePort Service for it"),
        (
            has(Protocol::Tcp) && has(Protocol::Udp),
            "spec.ports",
            "TCP and UDP in one Service",
            "make one Service for each protocol",
        ),
        (
            is_classic && has(Protocol::Udp) && !has(Protocol::Tcp),
            "spec.ports",
            "UDP on a Classic load balancer",
            "ask for the type nlb",
        ),
        (
            is_classic && outside("proxy-protocol", &["*"]),
            "proxy-protocol",
            "a proxy-protocol other than *",
            "write \"*\"",
        ),
        (
            is_classic && ends_tls(nlb) && outside("backend-protocol", &["http", "https", "ssl", "tcp"]),
            "backend-protocol",
            "this backend-protocol",
            "write http, https, ssl or tcp, in lower case",
        ),
        (is_named_port, "healthcheck-port", "a health-check port by name", "write a number, or traffic-port"),
    ];
    for (_, at, what, cure) in faults.into_iter().filter(|(holds, ..)| *holds) {
        let at = if at.starts_with("spec.") { FieldPath::of(at) } else { field(at) };
        context.report(
            Finding::fails(
                at,
                format!("will stay <pending>: the legacy AWS provider owns it, and does not support {what}"),
            )
            // Users' baselines hold this, so `what` is never reworded.
            .key(what)
            .doubted_if(nlb.existing.is_some(), Doubt::Partial)
            .fix(format!(
                "{cure}; or hand the Service to the AWS load balancer controller with {PREFIX}type: external"
            )),
        );
    }
    if nlb.existing == Some(if is_classic { Existing::Network } else { Existing::Classic }) {
        let (has, asks) = if is_classic { ("an NLB", "a Classic one") } else { ("a Classic load balancer", "an NLB") };
        context.report(
            Finding::suspect(field("type"), format!("will not change its load balancer: it has {has}, and its type asks for {asks}"))
                .key("changed type")
                .evidence("newer builds of the legacy provider refuse the change, and older ones leave the first load balancer behind")
                .fix("restore the type, or delete the Service and make it again"),
        );
    }
    if !is_classic && context.view.version().and_then(minor).is_some_and(|minor| minor < 14) {
        context.report(
            Finding::suspect(field("type"), "may lose its targets when nodes come or go: this version's legacy NLB code can delete its own security group rules")
                .fix("upgrade Kubernetes, or move the Service to the AWS load balancer controller"),
        );
    }
}

/// Unlike the controller, the provider takes `*` for every port, and does not trim the entries.
fn ends_tls(nlb: &Nlb) -> bool {
    let is_listed = |entry: &str| nlb.service.spec.ports.iter().any(|port| is_named(port, entry));
    nlb.annotation("ssl-cert").is_some_and(|arn| !arn.is_empty())
        && nlb
            .annotation("ssl-ports")
            .is_none_or(|list| matches!(list, "" | "*") || list.split(',').take(100).any(is_listed))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn only_the_legacy_provider_refuses_these() {
        for spec in ["sessionAffinity: ClientIP", "loadBalancerIP: 203.0.113.7", "ports: [{port: 53, protocol: UDP}]"] {
            assert_says(
                &caught(RULE.id, &legacy_cluster(), &classless("", spec)),
                &["Fails Deny", "legacy AWS provider"],
            );
            assert_quiet(RULE.id, &nlb_cluster(), &nlb("", spec));
            assert_quiet(RULE.id, &node("bare-metal", "", ""), &classless("", spec));
        }
        assert_quiet(RULE.id, &legacy_cluster(), &classless("type: nlb", "ports: [{port: 53, protocol: UDP}]"));
    }

    #[test]
    fn the_backend_protocol_counts_only_on_a_tls_port() {
        let tls = |ports: &str| classless(&format!("ssl-cert: arn:x\nbackend-protocol: HTTP\nssl-ports: {ports}"), "");
        assert_says(&caught(RULE.id, &legacy_cluster(), &tls("http")), &["Fails Deny", "in lower case"]);
        assert_quiet(RULE.id, &legacy_cluster(), &tls("443"));
    }

    #[test]
    fn the_type_cannot_change() {
        let typed = classless("type: nlb", "");
        let was_classic = served_at("a1-2.eu-west-1.elb.amazonaws.com", &typed);
        assert_says(&caught(RULE.id, &legacy_cluster(), &was_classic), &["Suspect Warn", "asks for an NLB"]);
        assert_quiet(RULE.id, &legacy_cluster(), &served_at("a1-2.elb.eu-west-1.amazonaws.com", &typed));
    }
}
