//! A VPC for tests.

use crate::rules::testing::{node, object};

/// Two public and two private subnets with a working NAT gateway, and the node `a`. `rest` adds to the facts.
pub fn vpc(rest: &str) -> String {
    let subnet = |id: &str, zone: &str, block: u8, tags: &str| {
        format!(
            "{{id: subnet-{id}, zone: eu-west-1{zone}, cidr: 10.0.{block}.0/24, freeAddresses: 200, tags: {{{tags}}}}}"
        )
    };
    let public = "kubernetes.io/role/elb: '1'";
    let subnets =
        [subnet("a", "a", 1, ""), subnet("b", "b", 2, ""), subnet("pa", "a", 3, public), subnet("pb", "b", 4, public)]
            .join(", ");
    let tables = "{id: rtb-main, isMain: true, routes: [{destination: 0.0.0.0/0, target: nat-1}]}, \
                  {id: rtb-public, subnets: [subnet-pa, subnet-pb], routes: [{destination: 0.0.0.0/0, target: igw-1}]}";
    let facts = format!(
        "vpc: vpc-1, clusterSecurityGroup: sg-cluster, subnets: [{subnets}], routeTables: [{tables}], \
         natGateways: [{{id: nat-1, subnet: subnet-pa, state: available}}], {rest}"
    );
    object("foregate.dev/v1", "AwsNetwork", "demo", &facts)
        + &node("a", "topology.kubernetes.io/zone: eu-west-1a", "providerID: 'aws:///eu-west-1a/i-a'")
}

/// A Service as it is once its load balancer exists.
pub fn provisioned(service: &str) -> String {
    crate::rules::testing::nlb::served_at("web.elb.example.com", service)
}

/// Roles, associations and certificates of the account 111122223333.
pub fn account(facts: &str) -> String {
    object(
        "foregate.dev/v1",
        "AwsAccess",
        "demo",
        &format!("account: '111122223333', region: eu-west-1, issuer: oidc/A, {facts}"),
    )
}

pub fn assuming(account: &str, arn: &str) -> String {
    object("v1", "ServiceAccount", &format!("{account}, annotations: {{eks.amazonaws.com/role-arn: '{arn}'}}"), "")
}

pub const ROLE: &str = "arn:aws:iam::111122223333:role/team/web";
