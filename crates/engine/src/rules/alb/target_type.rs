use foregate_cluster::View;
use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::values::version::Release;
use foregate_model::{Doubt, Finding, Verdict};

use super::sides::{from_ingress, from_service};
use crate::analysis::alb::owner::{Alb, PREFIX, field};
use crate::analysis::alb::targets::Target;
use crate::analysis::balancer::refused;
use crate::analysis::instance_targets::out_of_reach;
use crate::rules::{On, Rule};

pub const RULE: Rule = Rule {
    id: "alb/target-type",
    summary: "An ALB's target type cannot reach its Service",
    documentation: "\
Instance targets, the default outside Auto Mode, send traffic to a node port. A ClusterIP or headless Service has none, \
and a cluster with only Fargate has no instance. `ip` targets are the addresses of pods, so an ExternalName Service gives \
none. A `target-control-port` needs `ip` targets. The target type is taken from IngressClassParams, the Service, the Ingress and the controller's \
`--default-target-type`, in that order; where the controller cannot be seen, its default is unknown and the rule warns.

If no target type is written anywhere, instances cannot work and `ip` can, the webhook adds `target-type: ip` to the Ingress.

Set `alb.ingress.kubernetes.io/target-type: ip`, or make the Service a NodePort.",
    patches: &[Patch::TargetType],
    on: &[
        On::Targets(|alb, targets, context| from_ingress(alb, targets, context, judge)),
        On::Behind(|service, alb, context| from_service(service, alb, context, judge)),
    ],
};

fn judge(alb: &Alb, target: Target, view: View) -> Option<Finding> {
    let service = target.service;
    let at = || field("target-type");
    if service.is_external_name() {
        let outcome = format!(
            "will have no targets for {}: an ExternalName Service has neither pods nor a node port",
            service.id()
        );
        let finding = Finding::fails(at(), outcome)
            .doubted_if(alb.has_ip_targets(service) || alb.controller.is_none(), Doubt::Partial);
        return Some(target.involved(
            finding.key(&service.metadata.name).fix("route to a Service that selects pods, or use a redirect action"),
        ));
    }
    if alb.target_type(service) != "instance" {
        return None;
    }
    let finding = if service.has_node_port(target.port) {
        if let Some(finding) = controlled(alb, target) {
            return Some(finding);
        }
        let labels = alb.backend_setting(service, "target-node-labels");
        target
            .involved_by(&["target-type"], out_of_reach(service, labels, &at, view)?)
            .fix(format!("set {PREFIX}target-type: ip"))
    } else {
        let why =
            format!("instance targets need a node port, and {} is {} without one", service.id(), service.type_name());
        target
            .involved(refused(at(), why))
            .fix(format!("set {PREFIX}target-type: ip, or make the Service `type: NodePort`"))
    };
    let finding = finding.key(&service.metadata.name);
    if alb.backend_setting(service, "target-type").is_some() {
        return Some(finding.repair(alb.annotation("target-type").map(|_| Repair::suggest(at(), "ip"))));
    }
    let unseen = alb.unseen_params().or_else(|| {
        if alb.controller.is_none() {
            Some("the controller cannot be seen, and may have another default".to_owned())
        } else {
            None
        }
    });
    let is_plain = finding.verdict == Verdict::Fails && unseen.is_none() && ip_works(alb, view);
    let repair = if is_plain {
        Repair::patch(Patch::TargetType, format!("set {PREFIX}target-type to ip"), vec![Edit::Set(at(), "ip".into())])
    } else {
        Repair::suggest(at(), "ip")
    };
    Some(
        finding
            .evidence("no target-type is set, and the default is instance")
            .repair(repair)
            .doubt(Doubt::Unseen, unseen),
    )
}

/// A target control port is dialled on the pod, so instance targets cannot have one.
fn controlled(alb: &Alb, target: Target) -> Option<Finding> {
    const SINCE: Release = (2, 16, 0);
    let service = target.service;
    let is_one = |key: &str| key.contains("/target-control-port.");
    if !alb.ingress.metadata.annotations.keys().chain(service.metadata.annotations.keys()).any(is_one)
        || alb.predates(SINCE)
    {
        return None;
    }
    let mut names = alb.control_port_names(&service.metadata.name).into_iter();
    let (name, _) =
        names.find(|(name, port)| port.matches(target.port) && alb.backend_setting(service, name).is_some())?;
    let finding =
        refused(field(&name), format!("{name} is only for ip targets, and {} has instance targets", service.id()))
            .key(format!("{}/control-port", service.metadata.name))
            .fix(format!("set {PREFIX}target-type: ip, or remove the target control port"))
            .doubt(Doubt::Unseen, alb.unseen_params());
    Some(alb.since(SINCE, target.involved_by(&[&name, "target-type"], finding)))
}

/// The annotation moves every backend that has none of its own.
fn ip_works(alb: &Alb, view: View) -> bool {
    alb.controller.is_none_or(|controller| controller.gate("EnableIPTargetType") != Some(false))
        && alb.targets(view).iter().all(|target| {
            target.service.selects_pods()
                && alb.backend_setting(target.service, "healthcheck-port").is_none_or(|port| port == "traffic-port")
        })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::ingress::*;
    use crate::rules::testing::*;

    fn cluster_ip() -> String {
        alb_cluster().edit("type: NodePort, ", "")
    }

    #[test]
    fn instance_targets_need_a_node_port() {
        insta::assert_snapshot!(caught(RULE.id, &cluster_ip(), &alb("target-type: instance")), @r"
        Fails Deny: Ingress default/door will not reach its load balancer: instance targets need a node port, and Service default/web is ClusterIP without one
        fix: set alb.ingress.kubernetes.io/target-type: ip, or make the Service `type: NodePort`
        ");
        assert_says(&caught(RULE.id, &cluster_ip(), &alb("")), &["Fails Patch"]);
        assert_quiet(RULE.id, &cluster_ip(), &alb("target-type: ip"));
        assert_quiet(RULE.id, &alb_cluster(), &alb(""));
        let web = service("web", "selector: {app: web}, ports: [{port: 80}]");
        assert_says(
            &caught(RULE.id, &(alb_cluster() + &alb("")), &web),
            &["Fails Warn", "is a backend of Ingress default/door"],
        );
    }

    #[test]
    fn the_default_comes_from_the_controller() {
        assert_quiet(
            RULE.id,
            &(cluster_ip() + &load_balancer_controller("2.14.1", "--default-target-type=ip")),
            &alb(""),
        );
        assert_quiet(RULE.id, &(cluster_ip() + &class("alb", "controller: eks.amazonaws.com/alb")), &alb(""));
        let mirrored = cluster_ip().edit("aws-load-balancer-controller", "renamed");
        assert_says(&caught(RULE.id, &mirrored, &alb("")), &["Suspect Warn"]);
    }

    #[test]
    fn fargate_has_no_instances() {
        let fargate = alb_cluster()
            + &object(
                "eksctl.io/v1alpha5",
                "ClusterConfig",
                "demo",
                "fargateProfiles: [{name: all, selectors: [{namespace: '*'}]}]",
            );
        assert_says(&caught(RULE.id, &fargate, &alb("target-type: instance")), &["Fails Deny", "only Fargate"]);
        assert_says(&caught(RULE.id, &(fargate.clone() + &node("a", "", "")), &alb("")), &["Suspect Warn"]);
        assert_quiet(RULE.id, &fargate, &alb("target-type: ip"));
    }

    #[test]
    fn a_control_port_needs_ip_targets() {
        let (cluster, controlled) = (alb_cluster_at("2.16.0", ""), "target-control-port.web.80: 3000");
        assert_says(&caught(RULE.id, &cluster, &alb(controlled)), &["Fails Deny", "only for ip targets"]);
        assert_quiet(RULE.id, &cluster, &alb(&format!("{controlled}\ntarget-type: ip")));
        assert_quiet(RULE.id, &cluster, &alb("target-control-port.web.http: 3000"));
        assert_quiet(RULE.id, &alb_cluster(), &alb(controlled));
    }
}
