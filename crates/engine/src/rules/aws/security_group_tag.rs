use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_model::kinds::aws::{AwsNetwork, Cidr, INTERFACES, Interface, Interfaces, SECURITY_GROUPS};
use foregate_model::kinds::service::Service;
use foregate_model::values::text::{count, list};
use foregate_model::{Doubt, FieldPath, Finding};

use super::balancer::{Balancer, of_alb, of_nlb, pods_behind};
use super::fault;
use crate::analysis::annotations::syntax::pairs;
use crate::analysis::fargate::is_claimed;
use crate::analysis::nlb::Owner;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/security-group-tag",
    summary: "A target's network interface has several security groups, and not exactly one has the cluster's tag",
    documentation: "\
To let a load balancer in, the controller adds a rule to one security group of each target's interface. If there are \
several, exactly one must have the tag `kubernetes.io/cluster/NAME`. Otherwise it gives up on the whole target group \
with \"expected exactly one securityGroup tagged with\": instances are never registered, and pods are registered but shut out.

The rule looks at each node's first interface for instance targets, and at the interfaces that hold the pods' addresses \
for `ip` targets. It is quiet where the load balancer has `security-groups` of its own and the controller does not manage \
the backend's rules.

Remove the tag from the other group. EKS puts it back on its own cluster security group at every update.",
    patches: &[],
    on: &[
        On::Alb(|alb, context| of_alb(alb, context, FACTS, check)),
        On::Nlb(|nlb, context| of_nlb(nlb, context, FACTS, check)),
    ],
};

const FACTS: &[&str] = &[SECURITY_GROUPS, INTERFACES];
/// EKS adds this request to a pod that has an interface of its own.
const OWN_INTERFACE: &str = "vpc.amazonaws.com/pod-eni";

fn check(balancer: &Balancer, network: &AwsNetwork, context: &mut Context) {
    if !balancer.opens_targets || balancer.owner == Owner::AutoMode {
        return;
    }
    let tag = balancer.cluster_tag(network);
    let further = balancer
        .controller
        .and_then(|controller| controller.flag("--service-target-eni-security-group-tags"))
        .unwrap_or_default();
    let is_tagged = |id: &&String| {
        network.security_group(id).is_some_and(|group| {
            group.tags.has(&tag) && pairs(further).all(|(key, value)| group.tags.value(key) == Some(value))
        })
    };
    let is_ambiguous = |set: &Interfaces| {
        let groups = &set.security_groups;
        // A group that is newer than the list of groups says nothing.
        groups.len() > 1
            && groups.iter().filter(is_tagged).count() != 1
            && groups.iter().all(|id| network.security_group(id).is_some())
    };
    let (bad, sound): (Vec<_>, Vec<_>) = network.interfaces.iter().partition(|set| is_ambiguous(set));
    if bad.is_empty() {
        return;
    }
    let hit = balancer.backends.iter().find_map(|(service, has_ip_targets)| {
        Some((service, affected(service, *has_ip_targets, &bad, &sound, context.view)?))
    });
    if let Some((service, Hit { set, interface, doubt })) = hit {
        let tagged: Vec<&String> = set.security_groups.iter().filter(is_tagged).collect();
        context.report(explained(service, set, interface, &tagged, &tag, network).doubt(Doubt::Unseen, doubt));
    }
}

struct Hit<'a> {
    set: &'a Interfaces,
    interface: &'a Interface,
    doubt: Option<String>,
}

fn affected<'a>(
    service: &Service,
    has_ip_targets: bool,
    bad: &[&'a Interfaces],
    sound: &[&Interfaces],
    view: View,
) -> Option<Hit<'a>> {
    let find = |is_target: &dyn Fn(&Interface) -> bool| {
        bad.iter()
            .find_map(|set| Some(Hit { set, interface: set.members.iter().find(|each| is_target(each))?, doubt: None }))
    };
    let node_of = |interface: &Interface| view.node_on(&interface.instance);
    if !has_ip_targets {
        return find(&|interface| interface.is_primary && node_of(interface).is_some_and(|node| node.can_be_target()));
    }
    let pods = pods_behind(service, view);
    let addresses: Vec<Cidr> =
        pods.iter().flat_map(|group| view.addresses_of(&group.pod_info)).map(Cidr::single).collect();
    let holds_pod = |interface: &Interface| {
        interface
            .addresses
            .iter()
            .filter_map(|block| Cidr::parse(block))
            .any(|block| addresses.iter().any(|pod| pod.overlaps(block)))
    };
    // Without an address, a pod is affected for sure only if its node has no sound interface.
    let sound_nodes: BTreeSet<&str> =
        sound.iter().flat_map(|set| &set.members).filter_map(|each| Some(node_of(each)?.name())).collect();
    let on_node_interfaces = pods.iter().filter(|group| !group.pod_info.requests.has(OWN_INTERFACE));
    let hosts: BTreeSet<&str> = on_node_interfaces.flat_map(|group| &group.nodes).map(AsRef::as_ref).collect();
    let on_bad_node = |interface: &Interface| {
        node_of(interface).is_some_and(|node| hosts.contains(node.name()) && !sound_nodes.contains(node.name()))
    };
    if pods.iter().flat_map(|group| &group.nodes).any(|node| !node.is_empty()) {
        return find(&holds_pod).or_else(|| find(&on_bad_node));
    }
    let workloads: Vec<_> = view.workloads_matching(&service.metadata.namespace, &service.spec.selector).collect();
    let hit = find(&|interface| node_of(interface).is_some())
        .filter(|_| workloads.is_empty() || !workloads.iter().all(|each| is_claimed(each, view)))?;
    Some(Hit {
        doubt: if !sound_nodes.is_empty() {
            Some("its pods are not placed yet, and may land on other nodes".to_owned())
        } else {
            None
        },
        ..hit
    })
}

fn explained(
    service: &Service,
    set: &Interfaces,
    interface: &Interface,
    tagged: &[&String],
    tag: &str,
    network: &AwsNetwork,
) -> Finding {
    let named = |id: &String| match network.security_group(id) {
        Some(group) => format!("{id} ({})", group.name),
        None => id.clone(),
    };
    let of_eks = set.security_groups.iter().find(|id| {
        **id == network.cluster_security_group
            || network.security_group(id).is_some_and(|group| group.name.starts_with("eks-cluster-sg-"))
    });
    let (what, fix) = match of_eks.filter(|id| tagged.contains(id)).or(tagged.first().copied()) {
        None => (
            format!("none of its security groups has the tag {tag}"),
            format!("add the tag {tag}=owned to exactly one of {}", list(&set.security_groups)),
        ),
        Some(kept) => {
            let others: Vec<&str> = tagged.iter().filter(|id| **id != kept).map(|id| id.as_str()).collect();
            let why = if Some(kept) == of_eks { ", which EKS tags again at every update" } else { "" };
            let command = format!("aws ec2 delete-tags --resources {} --tags Key={tag}", others.join(" "));
            (
                format!("{} both have the tag {tag}", list(tagged)),
                format!("untag {} with `{command}`, and leave the tag on {kept}{why}", list(&others)),
            )
        }
    };
    let on = if interface.instance.is_empty() { String::new() } else { format!(" of {}", interface.instance) };
    fault(
        FieldPath::of("spec"),
        format!("will have no reachable targets for {}: on interface {}{on}, {what}", service.id(), interface.id),
    )
    .evidence(format!(
        "the interface has {}, and exactly one must have the tag",
        list(set.security_groups.iter().map(named))
    ))
    .evidence(format!(
        "{} in {} with these groups; one is enough to stop the whole target group",
        count(set.members.len(), "interface"),
        set.zone
    ))
    .fix(fix)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn tagged(cluster: &str, node: &str) -> String {
        let groups = format!(
            "securityGroups: [{{id: sg-cluster, tags: {{kubernetes.io/cluster/{cluster}: owned}}}}, {{id: sg-node, tags: {{kubernetes.io/cluster/{node}: shared}}}}]"
        );
        let sets = "{securityGroups: [sg-cluster, sg-node], members: [{id: eni-1, instance: i-a, isPrimary: true, addresses: [10.0.1.16/28]}]}, \
                    {securityGroups: [sg-node], members: [{id: eni-2, instance: i-a}]}";
        alb_cluster() + &vpc(&format!("{groups}, interfaces: [{sets}]"))
    }

    #[test]
    fn exactly_one_group_must_have_this_clusters_tag() {
        assert_says(
            &caught(RULE.id, &tagged("demo", "demo"), &alb("")),
            &["Fails Warn", "eni-1 of i-a", "untag sg-node", "leave the tag on sg-cluster"],
        );
        assert_says(&caught(RULE.id, &tagged("other", "other"), &alb("")), &["none of its security groups"]);
        assert_quiet(RULE.id, &tagged("demo", "other"), &alb(""));
        assert_quiet(RULE.id, &tagged("demo", "demo"), &alb("security-groups: sg-own"));
        assert_quiet(RULE.id, &tagged("demo", "demo").edit("instance: i-a", "instance: i-bastion"), &alb(""));
    }

    #[test]
    fn an_ip_target_is_judged_by_the_interface_that_holds_it() {
        let with_pod = |address: &str| {
            tagged("demo", "demo")
                + &object(
                    "v1",
                    "Pod",
                    "web-1, labels: {app: web}",
                    &format!("spec: {{nodeName: a}}, status: {{podIP: {address}}}"),
                )
        };
        assert_says(&caught(RULE.id, &with_pod("10.0.1.20"), &alb("target-type: ip")), &["Fails Warn", "eni-1"]);
        assert_quiet(RULE.id, &with_pod("10.0.1.40"), &alb("target-type: ip"));
    }
}
