use foregate_model::Finding;
use foregate_model::kinds::aws::{AwsNetwork, ROUTE_TABLES, SUBNETS, Subnet};
use foregate_model::values::text::{count, list};

use super::balancer::{Balancer, of_alb, of_nlb};
use super::fault;
use crate::analysis::nlb::Owner;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/subnets",
    summary: "A load balancer has too few subnets, or is public in private ones",
    documentation: "\
Without a `subnets` annotation the controller discovers those tagged `kubernetes.io/role/elb` or \
`kubernetes.io/role/internal-elb` with `1` or nothing; since 2.13, if none is tagged, it takes all public or all private \
ones. It drops those of another cluster and those with fewer than 8 free addresses. An ALB needs two zones, and an NLB \
one. Subnets that are given must exist and lie in different zones. A load balancer that exists keeps its subnets.

Nobody checks that a tagged or given subnet has a route to an internet gateway, so an internet-facing load balancer in \
private subnets is made, and times out.

Tag a subnet in each zone for the role, or name them in the annotation.",
    patches: &[],
    on: &[
        On::Alb(|alb, context| of_alb(alb, context, FACTS, check)),
        On::Nlb(|nlb, context| of_nlb(nlb, context, FACTS, check)),
    ],
};

const FACTS: &[&str] = &[SUBNETS, ROUTE_TABLES];
const LEAST_FREE: i64 = 8;

fn check(balancer: &Balancer, network: &AwsNetwork, context: &mut Context) {
    let existing = balancer.existing(network);
    let chosen = match (balancer.subnets.as_deref(), existing) {
        (Some(names @ [_, ..]), _) => given(names, balancer, network),
        (_, Some(existing)) if existing.is_public => {
            Ok(existing.subnets.iter().filter_map(|id| network.subnet(id)).collect())
        }
        (Some([]), None) if !balancer.is_served => discovered(balancer, network),
        _ => return,
    };
    context
        .report_all(chosen.map_or_else(|refusal| Some(*refusal), |subnets| unreachable(&subnets, balancer, network)));
}

type Chosen<'a> = Result<Vec<&'a Subnet>, Box<Finding>>;

fn describe(subnet: &&Subnet) -> String {
    format!("{} ({})", subnet.id, subnet.zone)
}

/// A Local Zone's name, such as `us-west-2-lax-1a`, goes on after the region's number.
fn zones_needed(balancer: &Balancer, subnets: &[&Subnet]) -> usize {
    let is_local = |subnet: &&Subnet| {
        subnet.is_on_outpost
            || subnet.zone.split('-').filter(|part| part.starts_with(|c: char| c.is_ascii_digit())).count() > 1
    };
    let takes_one = balancer.controller.is_some_and(|controller| controller.gate("ALBSingleSubnet") == Some(true));
    if balancer.is_alb && !takes_one && !subnets.iter().any(is_local) { 2 } else { 1 }
}

fn given<'a>(names: &[&str], balancer: &Balancer, network: &'a AwsNetwork) -> Chosen<'a> {
    let refused = |why: String, fix: &str| {
        Box::new(fault(balancer.subnets_field(), format!("will get no load balancer: {why}")).fix(fix))
    };
    let find = |name: &&str| {
        network.subnet_called(name).ok_or_else(|| {
            refused(
                format!("{} has no subnet with the id or Name tag {name}", network.vpc),
                "name subnets of the cluster's VPC",
            )
        })
    };
    let mut subnets = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    subnets.sort_by_key(|subnet| (&subnet.zone, &subnet.id));
    subnets.dedup();
    if let Some(same) = subnets.chunk_by(|a, b| a.zone == b.zone).find(|same| same.len() > 1) {
        return Err(refused(
            format!("{} are in the same zone", list(same.iter().map(describe))),
            "name one subnet for each zone",
        ));
    }
    if subnets.len() < zones_needed(balancer, &subnets) {
        return Err(refused(
            format!("an ALB needs subnets in two zones, and it has only {}", list(subnets.iter().map(describe))),
            "add a subnet in another zone",
        ));
    }
    Ok(subnets)
}

fn discovered<'a>(balancer: &Balancer, network: &'a AwsNetwork) -> Chosen<'a> {
    let (role, kind) = if balancer.is_public {
        ("kubernetes.io/role/elb", "public")
    } else {
        ("kubernetes.io/role/internal-elb", "private")
    };
    let ours = balancer.cluster_tag(network);
    let is_legacy = matches!(balancer.owner, Owner::LegacyNlb | Owner::LegacyClassic);
    let has_role = |subnet: &Subnet| matches!(subnet.tags.value(role), Some("" | "1"));
    let is_off = |gate| balancer.controller.is_some_and(|controller| controller.gate(gate) == Some(false));
    let goes_by_routes = balancer.owner == Owner::Controller
        && !network.subnets.iter().any(has_role)
        && !is_off("SubnetDiscoveryByReachability")
        && balancer.controller.is_none_or(|controller| !controller.predates((2, 13, 0)));
    let is_candidate = |subnet: &&Subnet| {
        if is_legacy {
            !balancer.is_public || network.is_public(&subnet.id)
        } else {
            has_role(subnet) || goes_by_routes && network.is_public(&subnet.id) == balancer.is_public
        }
    };
    let is_foreign = |subnet: &Subnet| {
        !subnet.tags.has(&ours)
            && subnet.tags.keys().any(|key| key.starts_with("kubernetes.io/cluster"))
            && !is_off("SubnetsClusterTagCheck")
    };
    let is_full = |subnet: &Subnet| subnet.free_addresses < LEAST_FREE && !is_legacy;
    let (dropped, mut subnets): (Vec<_>, Vec<_>) =
        network.subnets.iter().filter(is_candidate).partition(|subnet| is_foreign(subnet) || is_full(subnet));
    subnets.sort_by_key(|subnet| (&subnet.zone, !subnet.tags.has(&ours), &subnet.id));
    subnets.dedup_by_key(|subnet| &subnet.zone);
    let needed = zones_needed(balancer, &subnets);
    if subnets.len() >= needed {
        return Ok(subnets);
    }
    let reasons = dropped.iter().take(3).map(|subnet| {
        if is_full(subnet) {
            format!(
                "{} has only {} free addresses, where {LEAST_FREE} are needed",
                describe(subnet),
                subnet.free_addresses
            )
        } else {
            format!("{} is tagged for another cluster, and lacks {ours}", describe(subnet))
        }
    });
    let mut untagged = network
        .subnets
        .iter()
        .filter(|subnet| !has_role(subnet) && network.is_public(&subnet.id) == balancer.is_public)
        .peekable();
    let fix = match untagged.peek() {
        Some(_) => format!(
            "tag a {kind} subnet in each zone with {role}=1, out of {}",
            list(untagged.map(|subnet| describe(&subnet)))
        ),
        None => format!(
            "give the VPC a {kind} subnet in each zone with the tag {role}=1, or name the subnets in the annotation"
        ),
    };
    let outcome = format!(
        "will get no load balancer: it needs {kind} subnets in {}, and {} can be discovered in {}",
        count(needed, "zone"),
        subnets.len(),
        network.vpc
    );
    let found = subnets.iter().map(|subnet| format!("only {} qualifies", describe(subnet)));
    Err(Box::new(fault(balancer.subnets_field(), outcome).all_evidence(found).all_evidence(reasons).fix(fix)))
}

fn unreachable(subnets: &[&Subnet], balancer: &Balancer, network: &AwsNetwork) -> Option<Finding> {
    // A firewall or another appliance may stand between a public subnet and its gateway.
    let is_private = |subnet: &&&Subnet| {
        let leaves_by_nat = |table: &foregate_model::kinds::aws::RouteTable| {
            table.outward_routes().all(|route| route.target.starts_with("nat-"))
        };
        !network.is_public(&subnet.id) && network.sure_route_table(&subnet.id).is_some_and(leaves_by_nat)
    };
    let private: Vec<_> = subnets.iter().filter(is_private).collect();
    let table = network.route_table(&private.first().filter(|_| balancer.is_public)?.id)?;
    let outcome = format!(
        "will time out from the internet: its load balancer is internet-facing, and {} is private",
        list(private.iter().copied().map(describe))
    );
    Some(
        fault(balancer.subnets_field(), outcome)
            .evidence(format!("route table {} has no route to an internet gateway", table.id))
            .fix("use public subnets, and keep the tag kubernetes.io/role/elb off private ones; or make the load balancer internal"),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    #[test]
    fn discovery_follows_the_controllers_version() {
        let (public, sound) = (alb("scheme: internet-facing"), alb_cluster() + &vpc(""));
        assert_quiet(RULE.id, &sound, &public);
        assert_says(
            &caught(RULE.id, &sound.edit_first("elb: '1'", "elb: 'true'"), &public),
            &["Fails Warn", "only subnet-pb", "out of subnet-pa"],
        );
        assert_says(
            &caught(RULE.id, &sound.edit("freeAddresses: 200", "freeAddresses: 7"), &public),
            &["only 7 free addresses"],
        );
        assert_quiet(RULE.id, &sound, &alb(""));
        assert_says(
            &caught(RULE.id, &sound.edit("2.14.1", "2.11.0"), &alb("")),
            &["kubernetes.io/role/internal-elb=1"],
        );
    }

    #[test]
    fn given_subnets_must_exist_differ_and_be_public() {
        let within = |subnets: &str| alb(&format!("scheme: internet-facing\nsubnets: {subnets}"));
        let sound = alb_cluster() + &vpc("");
        for (subnets, says) in [
            ("subnet-pa, subnet-x", "no subnet with the id or Name tag subnet-x"),
            ("subnet-pa, subnet-a", "same zone"),
            ("subnet-pa", "two zones"),
            ("subnet-pa, subnet-b", "subnet-b (eu-west-1b) is private"),
        ] {
            assert_says(&caught(RULE.id, &sound, &within(subnets)), &[says]);
        }
        assert_quiet(RULE.id, &sound, &within("subnet-pa, subnet-pb"));
    }

    #[test]
    fn what_cannot_be_followed_or_seen_is_not_called_private() {
        let (sound, within) = (alb_cluster() + &vpc(""), alb("scheme: internet-facing\nsubnets: subnet-a, subnet-b"));
        caught(RULE.id, &sound, &within);
        assert_quiet(RULE.id, &sound.edit("0.0.0.0/0, target: nat-1", "0.0.0.0/1, target: vpce-firewall"), &within);
        assert_quiet(RULE.id, &(alb_cluster() + &vpc("isShared: true")), &within);
        let outpost = sound.edit("freeAddresses", "isOnOutpost: true, freeAddresses");
        assert_quiet(RULE.id, &outpost, &alb("subnets: subnet-a"));
    }
}
