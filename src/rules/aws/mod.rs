//! Faults that lie in the AWS account while the manifests are right. Only its owner can cure them, so none is denied.

mod balancer;
mod controller_event;
mod fargate_dns;
mod fargate_egress;
#[cfg(test)]
mod fixtures;
mod missing_zone;
mod node_port_blocked;
mod security_group_tag;
mod subnets;

pub const RULES: &[&Rule] = &[
    &security_group_tag::RULE,
    &node_port_blocked::RULE,
    &missing_zone::RULE,
    &subnets::RULE,
    &fargate_egress::RULE,
    &fargate_dns::RULE,
    &controller_event::RULE,
];

use crate::model::aws::AwsNetwork;
use crate::model::{Doubt, Effect, FieldPath, Finding, Kind};
use crate::rules::{Context, Rule};

fn fault(field: FieldPath, outcome: String) -> Finding {
    Finding::fails(field, outcome).effect(Effect::Infrastructure).doubted(Doubt::Elsewhere)
}

/// The VPC, if these facts about it were read. If not, the report says that the rule was skipped, and why.
fn network<'a>(facts: &[&str], context: &mut Context<'a>) -> Option<&'a AwsNetwork> {
    let network = context.view.demand(Kind::AwsNetwork).then(|| context.view.aws_networks().all().next()).flatten()?;
    let unread: Vec<&String> = facts.iter().filter_map(|fact| network.unread.get(fact)).collect();
    context.skip(unread.iter().copied().cloned());
    unread.is_empty().then_some(network)
}
