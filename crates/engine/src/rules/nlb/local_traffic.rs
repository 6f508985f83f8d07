use foregate_model::Finding;

use crate::analysis::annotations::attributes;
use crate::analysis::nlb::{Nlb, Owner, PREFIX, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/local-traffic",
    summary: "An NLB's settings defeat externalTrafficPolicy: Local",
    documentation: "\
With `externalTrafficPolicy: Local` and instance targets, a node without a ready pod drops traffic, and kube-proxy tells \
the NLB so with an HTTP 503 on `healthCheckNodePort`. Nodes that show as unhealthy are therefore by design, and get no finding.

A TCP health check on that port passes on every node, so some connections hang. Proxy protocol v2 wraps the health check \
too, which kube-proxy cannot read, so every node fails it.

Leave the health check at its default, or use `ip` targets, for which the policy does not matter.",
    patches: &[],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    let dials_kube_proxy = nlb
        .annotation("healthcheck-port")
        .is_none_or(|port| port.parse() == Ok(nlb.service.spec.health_check_node_port));
    if !nlb.is_local() || nlb.owner == Owner::LegacyClassic || !dials_kube_proxy {
        return;
    }
    let by_attribute =
        nlb.annotation("target-group-attributes").and_then(|all| attributes::value(all, "proxy_protocol_v2.enabled"))
            == Some("true");
    let finding = if nlb.annotation("healthcheck-protocol").is_some_and(|protocol| protocol.eq_ignore_ascii_case("tcp"))
    {
        Finding::suspect(field("healthcheck-protocol"), "will drop some connections: with externalTrafficPolicy Local, a TCP health check also passes on nodes without a pod")
            .fix(format!("remove {PREFIX}healthcheck-protocol, or use ip targets"))
    } else if nlb.is_modern() && (by_attribute || nlb.annotation("proxy-protocol") == Some("*")) {
        let at = field(if by_attribute { "target-group-attributes" } else { "proxy-protocol" });
        Finding::suspect(at, "will find every node unhealthy: with externalTrafficPolicy Local the health check goes to kube-proxy, which cannot read the proxy protocol")
            .fix("use ip targets, or externalTrafficPolicy: Cluster")
    } else {
        return;
    };
    context.report(finding);
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn only_instance_targets_depend_on_kube_proxy() {
        let local = |written: &str| nlb(written, "externalTrafficPolicy: Local");
        for (written, says) in
            [("healthcheck-protocol: TCP", "drop some connections"), ("proxy-protocol: *", "every node unhealthy")]
        {
            assert_says(&caught(RULE.id, &nlb_cluster(), &local(written)), &["Suspect Warn", says]);
            assert_quiet(RULE.id, &nlb_cluster(), &local(&format!("{written}\nnlb-target-type: ip")));
        }
        assert_quiet(RULE.id, &nlb_cluster(), &local(""));
    }
}
