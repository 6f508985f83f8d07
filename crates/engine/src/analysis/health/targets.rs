//! The target groups in front of a Service, and the security groups on the way to their targets.

use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::Kind;
use foregate_model::kinds::aws::{
    AwsNetwork, Cidr, INTERFACES, Interface, Interfaces, LoadBalancer, SECURITY_GROUPS, Target, TargetGroup,
};
use foregate_model::kinds::gateway_aws::name_prefix;
use foregate_model::kinds::service::Service;
use foregate_model::values::port::Protocol;

use crate::analysis::alb::owner::Alb;

#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub(crate) network: &'a AwsNetwork,
    pub(crate) balancer: &'a LoadBalancer,
    pub group: &'a TargetGroup,
    service: &'a Service,
}

/// The security groups of some targets, and whether they let the load balancer in.
pub struct SecurityGroupAccess<'a> {
    pub groups: &'a [String],
    pub port: i32,
    pub is_open: bool,
}

impl<'a> Targets<'a> {
    pub(crate) fn in_front_of(service: &'a Service, view: View<'a>) -> Vec<Self> {
        let Some(network) = view.aws_networks().all().next() else { return Vec::new() };
        let namespace = &service.metadata.namespace;
        let name = &service.metadata.name;
        let bindings =
            view.target_group_bindings().indexed_in(namespace, IndexKey::of_reference(Kind::Service, namespace, name));
        let bound: Vec<&str> =
            bindings.map(|each| each.spec.target_group_arn.as_str()).filter(|arn| !arn.is_empty()).collect();
        let groups = |balancer: &'a LoadBalancer| {
            balancer.target_groups.iter().map(move |group| Self { network, balancer, group, service })
        };
        if !bound.is_empty() {
            return network
                .load_balancers
                .iter()
                .flat_map(groups)
                .filter(|each| bound.contains(&each.group.arn.as_str()))
                .collect();
        }
        let own = network.load_balancer(service.status.hostname(), &service.id().to_string());
        let mut found: Vec<Self> = own.into_iter().flat_map(groups).collect();
        // Without bindings, the controller's way of naming tells, unless it gives two Services one name.
        let prefix = name_prefix(namespace, name);
        for alb in view.ingresses_routing_to(service).filter_map(|ingress| Alb::of(ingress, view)) {
            let targets = alb.targets(view);
            let others = || targets.iter().map(|each| &each.service.metadata.name).filter(|other| *other != name);
            let is_alone = others().next().is_none() && alb.group_name().is_none();
            let is_distinct = others().all(|other| name_prefix(namespace, other) != prefix);
            let all =
                network.load_balancer(alb.ingress.status.hostname(), &alb.owner_tag()).into_iter().flat_map(groups);
            found.extend(all.filter(|each| is_alone || is_distinct && each.group.name.starts_with(&prefix)));
        }
        found.sort_by_key(|each| &each.group.arn);
        found.dedup_by_key(|each| &each.group.arn);
        found
    }

    /// Those that are not on their way out. `None` unless their health was read.
    pub fn registered(self) -> Option<Vec<&'a Target>> {
        Some(self.group.health.as_ref()?.targets.iter().filter(|each| each.state != "draining").collect())
    }

    /// For the traffic and for the health check.
    pub(crate) fn passages(self, view: View<'a>) -> Vec<SecurityGroupAccess<'a>> {
        let Self { network, service, .. } = self;
        if network.unread.has(SECURITY_GROUPS) || network.unread.has(INTERFACES) {
            return Vec::new();
        }
        let targets = self.registered().unwrap_or_default();
        let workloads = view.workloads_matching(&service.metadata.namespace, &service.spec.selector);
        let nodes = workloads.flat_map(|each| view.pods_of(each)).flat_map(|group| &group.nodes);
        let hosts = nodes.filter_map(|name| view.node(name).found()?.instance_id());
        let addresses: Vec<Cidr> = targets.iter().filter_map(|each| each.id.parse().ok()).map(Cidr::single).collect();
        let instances: BTreeSet<&str> =
            if addresses.is_empty() { targets.iter().map(|each| each.id.as_str()).collect() } else { hosts.collect() };
        let holds_address = |each: &Interface| {
            each.addresses
                .iter()
                .filter_map(|block| Cidr::parse(block))
                .any(|block| addresses.iter().any(|own| own.overlaps(block)))
        };
        let holds_target =
            |each: &Interface| holds_address(each) || each.is_primary && instances.contains(each.instance.as_str());
        let is_udp = service.spec.ports.iter().all(|port| port.protocol == Protocol::Udp);
        let ports: BTreeSet<i32> = targets
            .iter()
            .flat_map(|each| [each.health_check_port, if is_udp { each.health_check_port } else { each.port }])
            .collect();
        let mut sets: Vec<&Interfaces> =
            network.interfaces.iter().filter(|set| set.members.iter().any(holds_target)).collect();
        sets.dedup_by_key(|set| &set.security_groups);
        let passage = |set: &'a Interfaces, port: i32| SecurityGroupAccess {
            groups: &set.security_groups,
            port,
            is_open: self.is_let_in(set, port),
        };
        sets.into_iter().flat_map(|set| ports.iter().map(move |port| passage(set, *port))).collect()
    }

    /// What cannot be seen, such as a prefix list or a group that is newer than our list, may let it in.
    fn is_let_in(self, set: &Interfaces, port: i32) -> bool {
        let Self { network, balancer, .. } = self;
        let is_balancer = |source: &String| match Cidr::parse(source) {
            Some(block) => balancer.subnets.iter().any(|id| {
                network.subnet(id).and_then(|own| Cidr::parse(&own.cidr)).is_none_or(|own| own.overlaps(block))
            }),
            None => source.starts_with("pl-") || balancer.security_groups.contains(source),
        };
        set.security_groups.iter().any(|id| {
            network.security_group(id).is_none_or(|group| {
                group
                    .inbound
                    .iter()
                    .any(|rule| rule.covers(port, Protocol::Tcp) && rule.sources.iter().any(is_balancer))
            })
        })
    }
}
