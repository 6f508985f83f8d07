use foregate_model::kinds::aws::{AwsNetwork, ENDPOINTS, NAT_GATEWAYS, ROUTE_TABLES, Route, RouteTable};
use foregate_model::kinds::aws_access::ROLE_ANNOTATION;
use foregate_model::values::text::list;
use foregate_model::{Aspect, Doubt};

use super::{fault, network};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/fargate-egress",
    summary: "A subnet of the pod's Fargate profile has no way out",
    documentation: "\
A Fargate pod has no public address. To join the cluster and pull its images it needs a default route to a working NAT \
gateway, or else the cluster's private endpoint, the VPC endpoints for `ecr.api`, `ecr.dkr` and `s3` (and `sts` for an \
IAM role), and images that are not on a public registry. Without either it stays Pending, often with no event at all. \
Pods are spread over the profile's subnets, so one bad subnet makes only some fail.

A route to a transit gateway, a firewall, an instance or a private NAT gateway cannot be followed, and gets no finding; nor \
does a route for a prefix list or for part of the internet, or an IPv6 cluster. Endpoints are not called missing where they \
may be out of sight: in a VPC that another account shares, or behind a route to another network.

Route `0.0.0.0/0` to a NAT gateway in a public subnet, or create the endpoints and use ECR.",
    patches: &[],
    on: &[On::Workload(check)],
};

const PUBLIC_REGISTRIES: &[&str] = &[
    "docker.io",
    "ghcr.io",
    "quay.io",
    "gcr.io",
    "k8s.io",
    "pkg.dev",
    "public.ecr.aws",
    "microsoft.com",
    "nvcr.io",
    "gitlab.com",
    "elastic.co",
];

fn check(pods: &Pods, context: &mut Context) {
    let Some(profile) = pods.pending_pod().fargate else { return };
    let Some(network) = network(&[ROUTE_TABLES, NAT_GATEWAYS], context).filter(|network| !network.is_ipv6) else {
        return;
    };
    let closed = profile.subnets.iter().filter_map(|id| {
        let table = network.sure_route_table(id)?;
        Some((id, table, dead_end(table, network)?))
    });
    let closed: Vec<_> = closed.collect();
    if closed.is_empty() || super::network(&[ENDPOINTS], context).is_none() {
        return;
    }
    let stuck: Vec<_> = closed
        .into_iter()
        .filter_map(|(id, table, why)| Some((id, table, why, lacking(table, pods, network, context)?)))
        .collect();
    let Some((_, _, _, lacks)) = stuck.first() else { return };
    let is_total = stuck.len() == profile.subnets.len();
    let effect = if is_total { "will stay Pending" } else { "will have some pods stay Pending" };
    let mut tables: Vec<&str> = stuck.iter().map(|(_, table, ..)| table.id.as_str()).collect();
    tables.dedup();
    let outcome = format!(
        "{effect}: {} of Fargate profile {} has no working NAT route",
        list(stuck.iter().map(|(id, ..)| id)),
        profile.name
    );
    let mut finding = fault(pods.workload.field("spec"), outcome)
        .all_evidence(
            stuck.iter().take(3).map(|(id, table, why, _)| format!("{id} uses route table {}, {why}", table.id)),
        )
        .evidence(lacks.why.clone())
        .depends_on(lacks.aspect)
        .doubt(
            Doubt::Harmless,
            lacks.may_start.then(|| "the pod may start, and fail only to assume its role".to_owned()),
        )
        .fix(format!(
            "route 0.0.0.0/0 in {} to a NAT gateway in a public subnet; or create the VPC endpoints and pull from ECR",
            list(tables)
        ));
    finding.stops_pods = is_total && !lacks.may_start;
    context.report(finding);
}

/// Why a table is known to lead a pod nowhere outside the VPC.
fn dead_end(table: &RouteTable, network: &AwsNetwork) -> Option<String> {
    if table.outward_routes().any(|route| blocked(route, network).is_none()) {
        return None;
    }
    Some(match table.default_route() {
        None => "which has no default route".to_owned(),
        Some(route) if route.is_blackhole => {
            format!("whose default route is a blackhole, since {} is gone", route.target)
        }
        Some(route) => format!("whose default route goes to {}, {}", route.target, blocked(route, network)?),
    })
}

/// Why a route's target is known to take a pod no further. A gateway that is not listed may be another account's.
fn blocked(route: &Route, network: &AwsNetwork) -> Option<String> {
    if route.target.starts_with("igw-") {
        return Some("which is no use to a pod without a public address".to_owned());
    }
    let nat = network.nat_gateways.iter().find(|nat| nat.id == route.target)?;
    if !matches!(nat.state.as_str(), "available" | "pending") {
        return Some(format!("which is {}", nat.state));
    }
    let onward = network.sure_route_table(&nat.subnet)?;
    if nat.is_private || nat.subnet.is_empty() {
        return None;
    }
    let is_trapped = onward.outward_routes().all(|route| route.target == nat.id);
    if !is_trapped {
        return None;
    }
    Some(format!("whose own subnet {} has no route to an internet gateway", nat.subnet))
}

/// What keeps the pod from doing without the internet.
struct Lack {
    why: String,
    /// Set where a webhook could cure it, by turning the images to a mirror.
    aspect: Option<Aspect>,
    may_start: bool,
}

fn lacking(table: &RouteTable, pods: &Pods, network: &AwsNetwork, context: &Context) -> Option<Lack> {
    let account = context.view.service_accounts().get(pods.workload.namespace(), pods.spec.account()).found();
    let has_role = account.is_some_and(|account| account.metadata.annotations.has(ROLE_ANNOTATION));
    let needed = ["ecr.api", "ecr.dkr", "s3"].into_iter().chain(has_role.then_some("sts"));
    let absent: Vec<&str> = needed.filter(|name| lacks_endpoint(name, table, network)).collect();
    let public = pods.spec.all_containers().map(|(_, container)| &container.image).find(|image| is_public(image));
    let without_endpoints = || format!("{} has no endpoint for {} there either", network.vpc, list(&absent));
    let sure = |why| Lack { why, aspect: None, may_start: false };
    if absent.iter().any(|name| *name != "sts") {
        Some(sure(without_endpoints()))
    } else if network.lacks_private_endpoint {
        Some(sure("the cluster's API server has no private endpoint either".to_owned()))
    } else if let Some(image) = public {
        let why = format!("VPC endpoints do not help with {image}, which is on a public registry");
        Some(Lack { aspect: Some(Aspect::Placement), ..sure(why) })
    } else {
        if !absent.is_empty() { Some(Lack { may_start: true, ..sure(without_endpoints()) }) } else { None }
    }
}

/// Whether the pods of a table are known to have no endpoint for a service.
fn lacks_endpoint(name: &str, table: &RouteTable, network: &AwsNetwork) -> bool {
    let offers =
        |service: &str| service.replace("-fips", "").strip_suffix(name).is_some_and(|rest| rest.ends_with('.'));
    let mut offering = network.endpoints.iter().filter(|each| offers(&each.service));
    let is_listed = offering.any(|each| each.route_tables.as_ref().is_none_or(|tables| tables.contains(&table.id)));
    // Another network can hold the endpoints for all that are routed to it.
    let leads_to_hub = |route: &Route| {
        let is_private_nat = || network.nat_gateways.iter().all(|nat| nat.id != route.target || nat.is_private);
        !route.is_blackhole && !route.is_gateway_endpoint() && !route.target.contains("igw-") && is_private_nat()
    };
    // A route to a gateway endpoint that no listed one accounts for shows that the owner's are out of sight.
    let has_unlisted = table.routes.iter().any(|route| route.is_gateway_endpoint() && !route.is_blackhole)
        && network.endpoints.iter().all(|each| each.route_tables.is_none());
    !is_listed && !network.is_shared && !has_unlisted && !table.routes.iter().any(leads_to_hub)
}

fn is_public(image: &str) -> bool {
    match image.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => {
            let is_below =
                |public| host.strip_suffix(public).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            PUBLIC_REGISTRIES.iter().copied().any(is_below)
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::fargate::profile;
    use crate::rules::testing::*;

    fn routed(target: &str, rest: &str) -> String {
        profile("namespace: default") + &vpc(rest).edit("target: nat-1", target)
    }

    #[test]
    fn the_default_route_is_followed_to_the_internet() {
        let api = deployment("api", "", "");
        assert_quiet(RULE.id, &routed("target: nat-1", ""), &api);
        assert_quiet(RULE.id, &routed("target: tgw-1", ""), &api);
        for (cluster, says) in [
            (routed("target: nat-1, isBlackhole: true", ""), "blackhole"),
            (routed("target: igw-1", ""), "without a public address"),
            (routed("target: nat-1", "").edit("subnet: subnet-pa", "subnet: subnet-b"), "whose own subnet subnet-b"),
        ] {
            assert_says(
                &caught(RULE.id, &cluster, &api),
                &["Fails Warn", "subnet-a of Fargate profile apps", "rtb-main", says],
            );
        }
    }

    #[test]
    fn endpoints_serve_only_private_images() {
        let endpoints =
            "endpoints: [{service: aws.ecr.api}, {service: aws.ecr.dkr}, {service: aws.s3, routeTables: [rtb-main]}]";
        let private = deployment("api", "", "").edit("image: api", "image: 1.dkr.ecr.eu-west-1.amazonaws.com/api");
        assert_quiet(RULE.id, &routed("target: igw-1", endpoints), &private);
        assert_says(
            &caught(RULE.id, &routed("target: igw-1", endpoints), &deployment("api", "", "")),
            &["public registry"],
        );
        assert_says(
            &caught(RULE.id, &routed("target: igw-1", &endpoints.edit("rtb-main", "rtb-public")), &private),
            &["no endpoint for s3"],
        );
    }

    /// The private subnets have these routes and no others.
    fn only(routes: &str, rest: &str) -> String {
        profile("namespace: default") + &vpc(rest).edit("{destination: 0.0.0.0/0, target: nat-1}", routes)
    }

    #[test]
    fn any_route_towards_the_internet_may_be_the_way_out() {
        let api = deployment("api", "", "");
        for routes in [
            "{destination: pl-1, target: nat-1}",
            "{destination: '', target: nat-1}",
            "{destination: 52.0.0.0/8, target: nat-1}",
            "{destination: 0.0.0.0/0, target: nat-0, isBlackhole: true}, {destination: pl-1, target: tgw-1}",
            "{destination: 0.0.0.0/0, target: nat-of-the-owner}",
        ] {
            assert_quiet(RULE.id, &only(routes, ""), &api);
        }
        let by_list = routed("target: nat-1", "").edit("0.0.0.0/0, target: igw-1", "pl-1, target: igw-1");
        assert_quiet(RULE.id, &by_list, &api);
        for routes in [
            "{destination: pl-1, target: nat-1, isBlackhole: true}",
            "{destination: pl-1, target: vpce-1}",
            "{destination: 10.8.0.0/16, target: tgw-1}",
            "{destination: '::/0', target: eigw-1}",
        ] {
            assert_says(&caught(RULE.id, &only(routes, ""), &api), &["Fails Warn", "no default route"]);
        }
    }

    #[test]
    fn endpoints_that_may_be_out_of_sight_are_not_missed() {
        let private = deployment("api", "", "").edit("image: api", "image: registry.notk8s.io/api");
        assert_says(&caught(RULE.id, &only("", ""), &private), &["no endpoint for ecr.api"]);
        let shared = only("", "isShared: true").edit("isMain: true", "subnets: [subnet-a]");
        for cluster in [
            &shared,
            &only("{destination: pl-1, target: vpce-1}", ""),
            &only("{destination: 10.8.0.0/16, target: vgw-1}", ""),
        ] {
            assert_quiet(RULE.id, cluster, &private);
        }
        assert_says(&caught(RULE.id, &shared, &deployment("api", "", "")), &["public registry"]);
        assert_quiet(RULE.id, &only("", "isShared: true"), &deployment("api", "", ""));
    }

    #[test]
    fn without_sts_the_pod_may_still_start() {
        let with = |more: &str| {
            let endpoints =
                format!("endpoints: [{{service: a.ecr-fips.api}}, {{service: a.ecr.dkr}}, {{service: a.s3}}, {more}]");
            only("", &endpoints)
                + &object("v1", "ServiceAccount", "default, annotations: {eks.amazonaws.com/role-arn: x}", "")
        };
        let private = deployment("api", "", "").edit("image: api", "image: 1.dkr.ecr.eu-west-1.amazonaws.com/api");
        assert_says(&caught(RULE.id, &with(""), &private), &["Suspect Warn", "no endpoint for sts"]);
        assert_quiet(RULE.id, &with("{service: a.sts}"), &private);
    }
}
