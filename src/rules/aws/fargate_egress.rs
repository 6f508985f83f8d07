use super::{fault, network};
use crate::analysis::makers::account_of;
use crate::analysis::pods::Pods;
use crate::model::aws::{AwsNetwork, ENDPOINTS, NAT_GATEWAYS, ROUTE_TABLES, RouteTable};
use crate::model::text::list;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/fargate-egress",
    summary: "A subnet of the pod's Fargate profile has no way out",
    documentation: "\
A Fargate pod has no public address. To join the cluster and pull its images it needs a default route to a working NAT \
gateway, or else the cluster's private endpoint, the VPC endpoints for `ecr.api`, `ecr.dkr` and `s3` (and `sts` for an \
IAM role), and images that are not on a public registry. Without either it stays Pending, often with no event at all. \
Pods are spread over the profile's subnets, so one bad subnet makes only some fail.

A default route to a transit gateway, a firewall, an instance or a private NAT gateway cannot be followed, and gets no \
finding; nor does an IPv6 cluster.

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
    let Some(profile) = pods.candidate().fargate else { return };
    let Some(network) = network(&[ROUTE_TABLES, NAT_GATEWAYS], context).filter(|network| !network.is_ipv6) else {
        return;
    };
    // Subnets of another VPC would all seem to use this one's main table.
    let subnets = profile.subnets.iter().filter(|id| network.subnets.is_empty() || network.subnet(id).is_some());
    let closed = subnets.filter_map(|id| {
        let table = network.route_table(id)?;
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
        .evidence(lacks.clone())
        .fix(format!(
            "route 0.0.0.0/0 in {} to a NAT gateway in a public subnet; or create the VPC endpoints and pull from ECR",
            list(tables)
        ));
    finding.stops_pods = is_total;
    context.report(finding);
}

/// Why a table is known to lead a pod nowhere outside the VPC.
fn dead_end(table: &RouteTable, network: &AwsNetwork) -> Option<String> {
    let Some(route) = table.default_route() else {
        let is_split = table.routes.iter().any(|route| route.destination.ends_with("/1") && !route.is_blackhole);
        return (!is_split).then(|| "which has no default route".to_owned());
    };
    let target = &route.target;
    if route.is_blackhole {
        return Some(format!("whose default route is a blackhole, since {target} is gone"));
    } else if target.starts_with("igw-") {
        return Some(format!(
            "whose default route goes to {target}, which is no use to a pod without a public address"
        ));
    }
    let nat = network.nat_gateways.iter().find(|nat| nat.id == *target)?;
    if !matches!(nat.state.as_str(), "available" | "pending") {
        return Some(format!("whose default route goes to {target}, which is {}", nat.state));
    }
    let onward =
        network.route_table(&nat.subnet).filter(|_| !nat.is_private && !nat.subnet.is_empty())?.default_route();
    onward.is_none_or(|route| route.is_blackhole || route.target.starts_with("nat-")).then(|| {
        format!(
            "whose default route goes to {target}, whose own subnet {} has no route to an internet gateway",
            nat.subnet
        )
    })
}

/// What keeps the pod from doing without the internet.
fn lacking(table: &RouteTable, pods: &Pods, network: &AwsNetwork, context: &Context) -> Option<String> {
    let account = context.view.service_accounts().get(pods.workload.namespace(), account_of(pods.spec)).found();
    let has_role = account.is_some_and(|account| account.metadata.annotations.has("eks.amazonaws.com/role-arn"));
    let has = |name: &&str| {
        let mut offering = network
            .endpoints
            .iter()
            .filter(|each| each.service.strip_suffix(name).is_some_and(|rest| rest.ends_with('.')));
        offering.any(|each| each.route_tables.as_ref().is_none_or(|tables| tables.contains(&table.id)))
    };
    let absent: Vec<&str> =
        ["ecr.api", "ecr.dkr", "s3"].into_iter().chain(has_role.then_some("sts")).filter(|name| !has(name)).collect();
    // A hub VPC can hold the interface endpoints for all of its spokes.
    let has_hub = table
        .routes
        .iter()
        .any(|route| !route.is_blackhole && ["tgw-", "pcx-", "arn:"].iter().any(|kind| route.target.starts_with(kind)));
    let public = pods.spec.all_containers().map(|(_, container)| &container.image).find(|image| is_public(image));
    if !absent.is_empty() && !has_hub {
        Some(format!("{} has no endpoint for {} there either", network.vpc, list(absent)))
    } else if network.lacks_private_endpoint {
        Some("the cluster's API server has no private endpoint either".to_owned())
    } else {
        public.map(|image| format!("VPC endpoints do not help with {image}, which is on a public registry"))
    }
}

fn is_public(image: &str) -> bool {
    match image.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => {
            PUBLIC_REGISTRIES.iter().any(|public| host.ends_with(public))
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
        profile("namespace: default") + &vpc(rest).replace("target: nat-1", target)
    }

    #[test]
    fn the_default_route_is_followed_to_the_internet() {
        let api = deployment("api", "", "");
        assert_quiet(RULE.id, &routed("target: nat-1", ""), &api);
        assert_quiet(RULE.id, &routed("target: tgw-1", ""), &api);
        for (cluster, says) in [
            (routed("target: nat-1, isBlackhole: true", ""), "blackhole"),
            (routed("target: igw-1", ""), "without a public address"),
            (routed("target: nat-1", "").replace("subnet: subnet-pa", "subnet: subnet-b"), "whose own subnet subnet-b"),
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
        let private = deployment("api", "", "").replace("image: api", "image: 1.dkr.ecr.eu-west-1.amazonaws.com/api");
        assert_quiet(RULE.id, &routed("target: igw-1", endpoints), &private);
        assert_says(
            &caught(RULE.id, &routed("target: igw-1", endpoints), &deployment("api", "", "")),
            &["public registry"],
        );
        assert_says(
            &caught(RULE.id, &routed("target: igw-1", &endpoints.replace("rtb-main", "rtb-public")), &private),
            &["no endpoint for s3"],
        );
    }
}
