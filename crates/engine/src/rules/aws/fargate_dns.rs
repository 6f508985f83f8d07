use foregate_model::kinds::aws::VPC_ATTRIBUTES;
use foregate_model::values::text::list;

use super::{fault, network};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/fargate-dns",
    summary: "A pod goes to Fargate in a VPC without DNS",
    documentation: "\
Fargate needs both `enableDnsSupport` and `enableDnsHostnames` on the VPC. The second is off by default in a VPC that is \
made through the API. Without them its nodes never join the cluster, and pods stay Pending.

Switch both on with `aws ec2 modify-vpc-attribute`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let Some(network) = pods.pending_pod().is_on_fargate().then(|| network(&[VPC_ATTRIBUTES], context)).flatten()
    else {
        return;
    };
    let vpc = &network.vpc;
    let off = &network.dns_attributes_off;
    if !off.is_empty() {
        let command = |name: &String| {
            format!("`aws ec2 modify-vpc-attribute --vpc-id {vpc} --{}`", name.replace("Dns", "-dns-").to_lowercase())
        };
        let finding = fault(
            pods.workload.field("spec"),
            format!("will stay Pending: Fargate needs DNS, and {vpc} has {} off", list(off)),
        );
        context.report(finding.fix(format!("run {}", list(off.iter().map(command)))).stops_pods());
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::fargate::profile;
    use crate::rules::testing::*;

    #[test]
    fn only_fargate_pods_are_faulted() {
        let (api, without) = (deployment("api", "", ""), vpc("dnsAttributesOff: [enableDnsHostnames]"));
        assert_says(
            &caught(RULE.id, &(profile("namespace: default") + &without), &api),
            &["Fails Warn", "--vpc-id vpc-1 --enable-dns-hostnames"],
        );
        assert_quiet(RULE.id, &(profile("namespace: shop") + &without), &api);
        assert_quiet(RULE.id, &(profile("namespace: default") + &vpc("")), &api);
    }
}
