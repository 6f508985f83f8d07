use foregate_model::kinds::aws::{TARGET_HEALTH, Target};
use foregate_model::values::text::list;
use foregate_model::{Doubt, FieldPath, Kind, Object};

use super::symptom::seen;
use crate::analysis::health::endpoints::Endpoints;
use crate::analysis::health::targets::Targets;
use crate::analysis::route::Route;
use crate::rules::{Context, On, Rule, rule_names};

pub const RULE: Rule = Rule {
    id: "status/target-health",
    summary: "A target group has no healthy target",
    documentation: "\
With `--eks-cluster`, AWS reports that a target group in front of a Service is empty although its pods are ready, or \
that none of its targets passes the health check. The finding gives AWS's reasons, and the security groups that keep \
the load balancer out. Some unhealthy targets among healthy ones are only `suspect`, and are normal with \
`externalTrafficPolicy: Local`.

`Target.Timeout` points at a security group or a NetworkPolicy, and `Target.ResponseCodeMismatch` at the health \
check's path. An ALB whose targets are all unhealthy still sends to them, so the site may be up.",
    patches: &[],
    on: &[On::Status(&[Kind::Service], check)],
};

const CAUSES: &[&str] = rule_names![
    "aws/security-group-tag",
    "aws/node-port-blocked",
    "aws/missing-zone",
    "aws/controller-event",
    "alb/health-check",
    "alb/backend-protocol",
    "nlb/health-check",
    "nlb/local-traffic",
    "service/target-port",
    "service/network-policy",
];

fn check(object: &Object, context: &mut Context) {
    let (Object::Service(service), view) = (object, context.view) else { return };
    for targets in Targets::in_front_of(service, view) {
        let Some(all) = targets.registered() else {
            return context.skip(targets.network.unread.get(TARGET_HEALTH).cloned());
        };
        let failing: Vec<&Target> =
            all.iter().copied().filter(|each| !each.is_healthy() && each.state != "initial").collect();
        let has_others = failing.len() < all.len();
        // Pods that wait at a readiness gate are registered without being ready. Other unready pods are the cause themselves.
        let are_pods = all.first().is_some_and(|first| !first.id.starts_with("i-"));
        let has_ready_pods = Endpoints::of(service, None, view).is_some_and(|each| each.ready > 0);
        if !(has_ready_pods || are_pods) || has_others && (failing.is_empty() || service.is_local()) {
            continue;
        }
        let group = &targets.group.name;
        let first = failing.first().map_or("", |first| &first.reason);
        let shut = targets.passages(view).into_iter().find(|each| !each.is_open);
        let fix = match (&shut, first) {
            _ if all.is_empty() => {
                "see why the load balancer controller registers nothing, in its log and the TargetGroupBinding's Events"
                    .to_owned()
            }
            (Some(shut), _) => {
                let balancer = targets.balancer;
                let source = list(if balancer.security_groups.is_empty() {
                    &balancer.subnets
                } else {
                    &balancer.security_groups
                });
                format!("add an inbound rule to {} for TCP {} from {source}", list(shut.groups.first()), shut.port)
            }
            (_, "Target.ResponseCodeMismatch") => {
                "set the health check's path, or its success codes, to what the program answers".to_owned()
            }
            (_, "Target.NotInUse") => {
                "give the load balancer a subnet in the targets' zone, and a listener for the group".to_owned()
            }
            _ => {
                "make the targets answer on the health check's port and protocol, and let the load balancer reach them"
                    .to_owned()
            }
        };
        let state = match all.len() {
            0 => "is empty, although it has ready pods".to_owned(),
            number => format!("has {} of {number} targets failing", failing.len()),
        };
        let finding = seen(FieldPath::of("spec"), format!("is behind target group {group}, which {state}"))
            .key(group)
            .all_evidence(failing.iter().take(3).map(|each| each.describe()))
            .all_evidence(shut.as_ref().map(|shut| {
                format!("no rule of {} lets {} reach port {}", list(shut.groups), targets.balancer.name, shut.port)
            }))
            .doubted_if(has_others, Doubt::Harmless)
            .fix(fix)
            .explained_by(CAUSES)
            .related_to(Route::to(service, view).into_iter().map(Route::id));
        context.report(if shut.is_some() { finding } else { finding.vague() });
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::status::*;
    use crate::rules::testing::{assert_says, node, object, service};

    fn behind(targets: &str, source: &str) -> String {
        let group = format!("{{arn: 'arn:1', name: k8s-default-api-1, health: {{targets: [{targets}]}}}}");
        let network = format!(
            "loadBalancers: [{{name: front, securityGroups: [sg-front], targetGroups: [{group}]}}], \
             securityGroups: [{{id: sg-nodes, inbound: [{{protocol: '-1', sources: [{source}]}}]}}], \
             interfaces: [{{securityGroups: [sg-nodes], members: [{{instance: i-1, isPrimary: true}}]}}]"
        );
        [
            service("api", "type: NodePort, ports: [{port: 80}]"),
            node("a", "", ""),
            object(
                "discovery.k8s.io/v1",
                "EndpointSlice",
                "api-1, labels: {kubernetes.io/service-name: api}",
                "endpoints: [{}]",
            ),
            object(
                "elbv2.k8s.aws/v1beta1",
                "TargetGroupBinding",
                "api",
                "spec: {serviceRef: {name: api, port: 80}, targetGroupARN: 'arn:1'}",
            ),
            object("foregate.dev/v1", "AwsNetwork", "demo", &network),
        ]
        .concat()
    }

    #[test]
    fn the_reason_and_the_security_group_are_named() {
        let target = |state: &str| format!("{{id: i-1, port: 31000, healthCheckPort: 31000, state: {state}}}");
        let late = target("unhealthy, reason: Target.Timeout, description: Request timed out");
        assert_says(
            &observed(RULE.id, &behind(&late, "sg-nodes")),
            &["Fails", "1 of 1 targets failing", "Target.Timeout", "rule to sg-nodes for TCP 31000 from sg-front"],
        );
        assert_says(&observed(RULE.id, &behind(&late, "sg-front")), &["make the targets answer"]);
        assert_says(&observed(RULE.id, &behind(&format!("{late}, {}", target("healthy")), "sg-front")), &["Suspect"]);
        assert_says(&observed(RULE.id, &behind("", "sg-front")), &["is empty"]);
        assert_no_symptom(&behind(&target("healthy"), "sg-front"));
        assert_no_symptom(&behind(&target("initial"), "sg-front"));
    }
}
