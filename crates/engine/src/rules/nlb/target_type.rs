use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::{Doubt, Finding, Verdict};

use crate::analysis::balancer::refused;
use crate::analysis::instance_targets::out_of_reach;
use crate::analysis::nlb::{Nlb, Owner, PREFIX, field};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "nlb/target-type",
    summary: "An NLB has no target type, or one that cannot reach the pods",
    documentation: "\
With `aws-load-balancer-type: external` the legacy provider leaves a Service alone, and without a class the controller \
takes it only if `nlb-target-type` is exactly `ip` or `instance`. Otherwise nobody does, and it stays `<pending>`.

Instance targets need node ports and EC2 nodes. A ClusterIP Service, `allocateLoadBalancerNodePorts: false` and a cluster \
with only Fargate rule them out, and the legacy provider has no other kind. It skips a port without a node port and \
serves the others, which warns.

If no target type is written, instances cannot work and `ip` can, the webhook adds `nlb-target-type: ip`.

Set `service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip`.",
    patches: &[Patch::TargetType],
    on: &[On::Nlb(check)],
};

fn check(nlb: &Nlb, context: &mut Context) {
    let service = nlb.service;
    let at = || field("nlb-target-type");
    if nlb.has_ip_targets() {
        return;
    }
    let written = nlb.annotation("nlb-target-type");
    let without_instances =
        match service.spec.ports.iter().find(|port| !service.has_node_port(port) && !nlb.keeps_node_ports) {
            Some(port) if nlb.is_legacy() && service.spec.ports.iter().any(|other| service.has_node_port(other)) => {
                let outcome =
                    format!("will not serve port {port}: it has no node port, so the legacy provider skips it");
                let fix = "give the port a nodePort, if it is meant to be reached through the load balancer";
                return context.report(Finding::suspect(at(), outcome).fix(fix));
            }
            Some(port) => Some(refused(
                at(),
                format!(
                    "instance targets need a node port, and port {port} of this {} Service has none",
                    service.type_name()
                ),
            )),
            None => out_of_reach(service, nlb.annotation("target-node-labels"), &at, context.view),
        };
    let needs_ip = without_instances.as_ref().is_some_and(|finding| finding.verdict == Verdict::Fails);
    let finding = match (nlb.owner, without_instances) {
        // Another controller may have been taught to take it.
        (Owner::Nobody, _) if nlb.existing.is_some() => return,
        (Owner::Nobody, _) => {
            let lacks = match written {
                Some(value) => format!("nlb-target-type {value:?} is neither ip nor instance"),
                None => "there is no nlb-target-type".to_owned(),
            };
            Finding::fails(at(), format!("will stay <pending>: its type is external, and {lacks}")).evidence(
                "the legacy provider skips an external Service, and the controller takes one only with a target type",
            )
        }
        (_, Some(finding)) => finding,
        (_, None) => return,
    };
    if nlb.is_legacy() {
        let fix = format!(
            "install the AWS load balancer controller, and make the Service again with {PREFIX}type: external and nlb-target-type: ip"
        );
        return context.report(finding.evidence("the legacy provider owns it, and has only instance targets").fix(fix));
    }
    let unseen = if written.is_none() && nlb.controller.is_none() && nlb.owner == Owner::Controller {
        Some("the controller cannot be seen, and may have another default".to_owned())
    } else {
        None
    };
    let ip_works = service.selects_pods()
        && nlb.controller.is_some_and(|controller| controller.gate("EnableIPTargetType") != Some(false));
    let repair = if written.is_none() && needs_ip && ip_works {
        Repair::patch(
            Patch::TargetType,
            format!("set {PREFIX}nlb-target-type to ip"),
            vec![Edit::Set(at(), "ip".into())],
        )
    } else {
        Repair::suggest(at(), "ip")
    };
    context.report(finding.fix(format!("set {PREFIX}nlb-target-type: ip")).repair(repair).doubt(Doubt::Unseen, unseen));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::load_balancer_controller;
    use crate::rules::testing::nlb::*;
    use crate::rules::testing::*;

    #[test]
    fn external_needs_a_target_type_unless_there_is_a_class() {
        assert_says(
            &caught(RULE.id, &nlb_cluster(), &classless("type: external", "")),
            &["Fails Deny", "there is no nlb-target-type"],
        );
        assert_quiet(RULE.id, &nlb_cluster(), &classless("type: external\nnlb-target-type: instance", ""));
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("type: external", ""));
    }

    #[test]
    fn ip_is_supplied_where_instances_cannot_work() {
        let portless = "allocateLoadBalancerNodePorts: false";
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("", portless)), &["Fails Patch", "need a node port"]);
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("nlb-target-type: instance", portless)), &["Fails Deny"]);
        assert_quiet(RULE.id, &nlb_cluster(), &nlb("nlb-target-type: ip", portless));
        let fargate = load_balancer_controller("2.14.1", "")
            + &object("eksctl.io/v1alpha5", "ClusterConfig", "demo", "fargateProfiles: [{name: all}]");
        assert_says(&caught(RULE.id, &fargate, &nlb("", "")), &["Fails Patch", "only Fargate"]);
        assert_says(&caught(RULE.id, &fargate, &classless("type: nlb", "")), &["legacy provider owns it"]);
    }

    #[test]
    fn the_legacy_provider_serves_the_ports_that_it_can() {
        let ports =
            |first: &str| format!("allocateLoadBalancerNodePorts: false, ports: [{{port: 80, {first}}}, {{port: 81}}]");
        let some = ports("nodePort: 31000");
        assert_says(&caught(RULE.id, &legacy_cluster(), &classless("", &some)), &["Suspect Warn", "not serve port 81"]);
        assert_says(&caught(RULE.id, &legacy_cluster(), &classless("", &ports(""))), &["Fails Deny"]);
        assert_says(&caught(RULE.id, &nlb_cluster(), &nlb("nlb-target-type: instance", &some)), &["Fails Deny"]);
    }

    #[test]
    fn a_file_keeps_the_node_ports_that_are_stored() {
        use crate::Engine;
        use crate::change::Change;
        let with =
            |port: &str| nlb("", &format!("allocateLoadBalancerNodePorts: false, ports: [{{port: 80, {port}}}]"));
        let is_faulted = |stored: &str| {
            let (files, before) = (Change::creating(parse(&with(""))), cluster(&(nlb_cluster() + stored)));
            Engine::new(Default::default()).check(&files, &before).findings.iter().any(|each| each.rule == RULE.id)
        };
        assert!(is_faulted(&with("")) && !is_faulted(&with("nodePort: 31000")));
    }
}
