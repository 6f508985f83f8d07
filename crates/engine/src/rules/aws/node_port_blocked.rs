use foregate_model::FieldPath;
use foregate_model::kinds::aws::{
    AwsNetwork, Cidr, INTERFACES, Interfaces, LOAD_BALANCERS, LoadBalancer, SECURITY_GROUPS,
};
use foregate_model::kinds::service::Service;
use foregate_model::values::port::Protocol;
use foregate_model::values::text::list;

use super::balancer::{Balancer, of_nlb};
use super::fault;
use crate::analysis::nlb::{Owner, PREFIX};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/node-port-blocked",
    summary: "The nodes' security groups do not admit an NLB's node port or health check",
    documentation: "\
An NLB on instance targets dials each node on the Service's node port, and checks its health there or, with \
`externalTrafficPolicy: Local`, on `healthCheckNodePort`. Whoever made the NLB adds rules for both, but Terraform, a \
hand or an old bug of the legacy provider can remove them, and new nodes may have other groups. The targets then turn unhealthy.

The rule judges only an NLB that exists, and only the ports that it already has, since the rules for a new one are still to come.

Add an inbound rule for the port to the nodes' security group.",
    patches: &[],
    on: &[On::Nlb(|nlb, context| of_nlb(nlb, context, &[SECURITY_GROUPS, INTERFACES], check))],
};

struct Need {
    port: i32,
    protocol: Protocol,
    is_health_check: bool,
}

fn needs(service: &Service, existing: Option<&LoadBalancer>) -> Vec<Need> {
    let is_in_use = |port: i32| {
        port != 0 && existing.is_none_or(|nlb| nlb.target_ports.is_empty() || nlb.target_ports.contains(&port))
    };
    let checked = match service.metadata.annotations.below(PREFIX, "healthcheck-port") {
        None if service.is_local() => Some(service.spec.health_check_node_port),
        None | Some("traffic-port") => None,
        Some(written) => written
            .parse()
            .ok()
            .or_else(|| Some(service.spec.ports.iter().find(|port| port.name == written)?.node_port)),
    };
    let used = service.spec.ports.iter().filter(|port| is_in_use(port.node_port));
    let both = used.flat_map(|port| {
        [
            Need { port: port.node_port, protocol: port.protocol, is_health_check: false },
            Need { port: checked.unwrap_or(port.node_port), protocol: Protocol::Tcp, is_health_check: true },
        ]
    });
    both.filter(|need| need.port != 0).collect()
}

fn check(balancer: &Balancer, network: &AwsNetwork, context: &mut Context) {
    let Some((service, false)) = balancer.backends.first() else { return };
    let existing = balancer.existing(network);
    if matches!(balancer.owner, Owner::LegacyClassic | Owner::AutoMode)
        || existing.is_none() && balancer.hostname.is_none()
    {
        return context.skip(network.unread.get(LOAD_BALANCERS).cloned());
    }
    let own_subnets =
        || network.subnets.iter().filter(|subnet| existing.is_none_or(|nlb| nlb.subnets.contains(&subnet.id)));
    let is_from_nlb = |source: &String, need: &Need, set: &Interfaces| match (Cidr::parse(source), existing) {
        // Clients keep their own addresses, and it is for the owner to say which may come.
        (Some(_), _) if !need.is_health_check || own_subnets().next().is_none() || service.has_ipv6() => true,
        (Some(block), _) => {
            own_subnets().filter_map(|subnet| Cidr::parse(&subnet.cidr)).any(|subnet| subnet.overlaps(block))
        }
        (None, _) if source.starts_with("pl-") => true,
        (None, Some(nlb)) => nlb.security_groups.contains(source),
        (None, None) => balancer.owner == Owner::Controller && !set.security_groups.contains(source),
    };
    let admits = |set: &Interfaces, need: &Need| {
        set.security_groups.iter().any(|id| {
            network.security_group(id).is_none_or(|group| {
                let mut rules = group.inbound.iter().filter(|rule| rule.covers(need.port, need.protocol));
                rules.any(|rule| rule.sources.iter().any(|source| is_from_nlb(source, need, set)))
            })
        })
    };
    let needs = needs(service, existing);
    let view = context.view;
    let chosen = service.metadata.annotations.below(PREFIX, "target-node-labels").unwrap_or_default();
    for set in &network.interfaces {
        let Some(need) = needs.iter().find(|need| !admits(set, need)) else { continue };
        let primaries = set.members.iter().filter(|each| each.is_primary);
        let targets = primaries.filter(|each| {
            let node = view.node_on(&each.instance);
            node.is_some_and(|node| {
                node.can_be_target()
                    && crate::analysis::annotations::syntax::pairs(chosen)
                        .all(|(key, value)| node.labels().value(key) == Some(value))
            })
        });
        let instances: Vec<&str> = targets.map(|each| each.instance.as_str()).collect();
        let (Some(group), false) = (set.security_groups.first(), instances.is_empty()) else { continue };
        let Need { port, protocol, .. } = need;
        let groups = list(&set.security_groups);
        let source = match existing.and_then(|nlb| nlb.security_groups.first()) {
            Some(own) => format!("the NLB's security group {own}"),
            None if need.is_health_check => {
                format!("the NLB's subnets, {}", list(own_subnets().map(|subnet| &subnet.cidr)))
            }
            None => "the clients' addresses and the NLB's subnets".to_owned(),
        };
        let role = if need.is_health_check { "health-check port" } else { "node port" };
        let others = needs
            .iter()
            .filter(|other| other.port != *port && !admits(set, other))
            .map(|other| other.port)
            .collect::<std::collections::BTreeSet<_>>();
        return context.report(
            fault(FieldPath::of("spec.ports"), format!("will have unhealthy or unreachable targets: no rule of {groups} lets its NLB reach the {role} {port}"))
                .evidence(format!("these are the security groups of {}", list(instances)))
                .all_evidence((!others.is_empty()).then(|| format!("port {} is shut too", list(others))))
                .all_evidence(existing.map(|nlb| format!("the NLB is {}", nlb.name)))
                .fix(format!("add an inbound rule to {group} for {protocol} {port} from {source}")),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    fn admitting(ports: (u16, u16), source: &str, own_groups: &str) -> String {
        let rules = format!(
            "{{protocol: '-1', sources: [sg-node]}}, {{protocol: tcp, fromPort: {}, toPort: {}, sources: [{source}]}}",
            ports.0, ports.1
        );
        vpc(&format!(
            "securityGroups: [{{id: sg-node, inbound: [{rules}]}}], \
             interfaces: [{{securityGroups: [sg-node], members: [{{id: eni-1, instance: i-a, isPrimary: true}}]}}], \
             loadBalancers: [{{name: web, dnsName: web.elb.example.com, subnets: [subnet-pa], securityGroups: [{own_groups}]}}]"
        ))
    }

    #[test]
    fn both_ports_must_be_open_to_the_nlb() {
        let new = classless(
            "type: nlb",
            "externalTrafficPolicy: Local, healthCheckNodePort: 32000, ports: [{port: 80, nodePort: 31000}]",
        );
        let web = provisioned(&new);
        assert_says(
            &caught(RULE.id, &admitting((22, 22), "0.0.0.0/0", ""), &web),
            &["Fails Warn", "node port 31000", "i-a", "32000 is shut too"],
        );
        assert_says(
            &caught(RULE.id, &admitting((31000, 31000), "0.0.0.0/0", ""), &web),
            &["health-check port 32000", "10.0.3.0/24"],
        );
        assert_says(&caught(RULE.id, &admitting((30000, 32767), "203.0.113.0/24", ""), &web), &["health-check port"]);
        assert_quiet(RULE.id, &admitting((30000, 32767), "10.0.0.0/16", ""), &web);
        assert_quiet(RULE.id, &admitting((30000, 32767), "sg-nlb", "sg-nlb"), &web);
        assert_quiet(RULE.id, &admitting((22, 22), "0.0.0.0/0", ""), &new);
    }
}
