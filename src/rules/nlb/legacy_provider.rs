use crate::analysis::nlb::{Nlb, Owner, PREFIX, field};
use crate::model::port::Protocol;
use crate::model::version::minor;
use crate::model::{Doubt, FieldPath, Finding};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/legacy-provider",
    summary: "The legacy AWS provider refuses a Service",
    documentation: "\
A LoadBalancer Service without a class, and without the type `external` or `nlb-ip`, belongs to the provider that is built \
into EKS. It refuses `sessionAffinity`, `loadBalancerIP`, mixed protocols, SCTP, UDP on a Classic load balancer, and a few \
annotation values. The Service then stays `<pending>`. A Service that has an address is never denied.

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
    let (spec, is_classic) = (&nlb.service.spec, nlb.owner == Owner::LegacyClassic);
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
            is_classic
                && nlb.annotation("ssl-cert").is_some()
                && outside("backend-protocol", &["http", "https", "ssl", "tcp"]),
            "backend-protocol",
            "this backend-protocol",
            "write http, https, ssl or tcp, in lower case",
        ),
        (
            !is_classic && is_named_port,
            "healthcheck-port",
            "a health-check port by name",
            "write a number, or traffic-port",
        ),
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
            .doubted_if(nlb.service.status.is_served(), Doubt::Partial)
            .fix(format!(
                "{cure}; or hand the Service to the AWS load balancer controller with {PREFIX}type: external"
            )),
        );
    }
    if !is_classic && context.view.version().and_then(minor).is_some_and(|minor| minor < 14) {
        context.report(
            Finding::suspect(field("type"), "may lose its targets when nodes come or go: this version's legacy NLB code can delete its own security group rules")
                .fix("upgrade Kubernetes, or move the Service to the AWS load balancer controller"),
        );
    }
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
}
