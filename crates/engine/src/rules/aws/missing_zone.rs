use std::collections::BTreeMap;

use foregate_model::kinds::aws::{AwsNetwork, LOAD_BALANCERS};
use foregate_model::kinds::node::{Node, ZONE};
use foregate_model::values::text::{count, list};

use super::balancer::{Balancer, of_alb, of_nlb, pods_behind};
use super::fault;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/missing-zone",
    summary: "Targets are in a zone that their load balancer lacks",
    documentation: "\
A load balancer sends traffic only to the zones in which it has a subnet, with or without cross-zone balancing. Targets \
elsewhere stay `unused`, so whether a Service answers depends on where its nodes or pods happen to be. The rule compares \
the zones of the existing load balancer, or else of the `subnets` annotation, with those of the nodes for an NLB on \
instance targets, and with those of the pods for `ip` targets.

Give the load balancer a subnet in that zone, or keep the targets out of it.",
    patches: &[],
    on: &[
        On::Alb(|alb, context| of_alb(alb, context, &[LOAD_BALANCERS], check)),
        On::Nlb(|nlb, context| of_nlb(nlb, context, &[LOAD_BALANCERS], check)),
    ],
};

fn check(balancer: &Balancer, network: &AwsNetwork, context: &mut Context) {
    let view = context.view;
    let existing = balancer.existing(network);
    let given = balancer
        .subnets
        .iter()
        .flatten()
        .map(|name| Some(network.subnet_called(name)?.zone.as_str()))
        .collect::<Option<Vec<_>>>();
    // The controller moves an existing load balancer to the subnets that are written, and the legacy provider does not.
    let planned = given.filter(|zones| !zones.is_empty() && (existing.is_none() || balancer.controller.is_some()));
    let Some(zones) = planned
        .or_else(|| Some(existing?.zones.iter().map(String::as_str).collect()))
        .filter(|zones| !zones.is_empty())
    else {
        return;
    };
    let mut outside: BTreeMap<&str, Vec<&Node>> = BTreeMap::new();
    for (service, has_ip_targets) in &balancer.backends {
        let nodes: Vec<&Node> = if *has_ip_targets {
            let names = pods_behind(service, view).into_iter().flat_map(|group| &group.nodes);
            names.filter_map(|name| view.node(name).found()).collect()
        } else if balancer.is_alb || service.metadata.annotations.keys().any(|key| key.ends_with("target-node-labels"))
        {
            continue;
        } else {
            view.nodes().filter(|node| node.can_be_target()).collect()
        };
        for (zone, node) in
            nodes.into_iter().filter_map(|node| Some((zone_of(node)?, node))).filter(|(zone, _)| !zones.contains(zone))
        {
            outside.entry(zone).or_default().push(node);
        }
    }
    let Some((zone, nodes)) = outside.iter().next() else { return };
    let which = match existing {
        Some(each) => format!("its load balancer {}", each.name),
        None => "its load balancer".to_owned(),
    };
    let usable = network
        .subnets
        .iter()
        .find(|subnet| subnet.zone == *zone && network.is_public(&subnet.id) == balancer.is_public);
    let such_as = usable.map(|subnet| format!(", such as {}", subnet.id)).unwrap_or_default();
    context.report(
        fault(
            balancer.subnets_field(),
            format!(
                "will send nothing to its targets in {}: {which} is only in {}",
                list(outside.keys()),
                list(&zones)
            ),
        )
        .evidence(format!(
            "{zone} has {}, on {}",
            count(nodes.len(), "target"),
            list(nodes.iter().map(|node| node.instance_id().unwrap_or(node.name())))
        ))
        .fix(format!("give the load balancer a subnet in {zone}{such_as}, or keep the targets out of that zone")),
    );
}

/// The provider id is `aws:///ZONE/INSTANCE`.
fn zone_of(node: &Node) -> Option<&str> {
    node.labels()
        .value(ZONE)
        .or_else(|| node.spec.provider_id.strip_prefix("aws:///")?.split_once('/').map(|(zone, _)| zone))
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn every_node_needs_its_zone() {
        let spanning = |zones: &str| {
            vpc(&format!("loadBalancers: [{{name: front, owner: Service default/web, zones: [{zones}]}}]"))
        };
        let web = classless("type: nlb", "");
        assert_says(
            &caught(RULE.id, &spanning("eu-west-1b"), &web),
            &["Fails Warn", "front is only in eu-west-1b", "i-a", "subnet-pa"],
        );
        assert_quiet(RULE.id, &spanning("eu-west-1a, eu-west-1b"), &web);
        caught(RULE.id, &vpc(""), &nlb("subnets: subnet-b", ""));
        assert_quiet(RULE.id, &vpc(""), &nlb("subnets: subnet-b\nnlb-target-type: ip", ""));
    }
}
