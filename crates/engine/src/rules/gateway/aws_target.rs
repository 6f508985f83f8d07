use foregate_model::Doubt;
use foregate_model::kinds::gateway_aws::{TargetGroupConfiguration, TargetGroupProps};
use foregate_model::kinds::service::{Service, ServicePort};
use foregate_model::values::port::IntOrString;

use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::aws::AwsGateway;
use crate::analysis::gateway::backends::BackendRef;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/aws-target",
    summary: "AWS's controller cannot make a target group for a route's Service",
    documentation: "\
The target type is `instance` unless a TargetGroupConfiguration or the controller's `--default-target-type` says \
otherwise, and instance targets need a node port. So a plain ClusterIP Service freezes the whole Gateway. So do an \
IPv6 Service behind a load balancer that is not dual-stack, a `protocol` of the other layer, a `targetControlPort` \
with instances, and a named health-check port that the Service lacks or, with `ip` targets, forwards to a name.

Helm sends a route before its TargetGroupConfiguration, so none of this is denied. It follows the controller's \
source at 3.5, and was not run against AWS.

Create a TargetGroupConfiguration for the Service with `targetType: ip`.",
    patches: &[],
    on: &[On::Attached(check)],
};

fn check(route: &Attached, context: &mut Context) {
    let view = context.view;
    for (aws, _) in AwsGateway::above(route, view) {
        for backend in BackendRef::all_of(route.kind, route.route).filter(|each| !each.is_mirror) {
            let Some(service) = backend.service(view).found() else { continue };
            let port = service.spec.ports.iter().find(|port| Some(port.port) == backend.target.port);
            let Some((port, settings)) = port.zip(aws.target_group(backend)) else { continue };
            let Some((why, fix)) = fault(&aws, service, port, &settings) else { continue };
            let is_default = settings.iter().all(|(_, props)| props.target_type.is_none());
            let unseen = if is_default && aws.controller.is_none() {
                Some("the controller may have another default target type".to_owned())
            } else {
                None
            };
            let why = if view.may_tell_of(&service.metadata.namespace) {
                why
            } else {
                format!("it cannot make a target group for {}", service.id())
            };
            let finding = aws.frozen(backend.field("name"), &why).key(&service.metadata.name).fix(fix);
            context.report_once(finding.doubt(Doubt::Unseen, unseen).doubted(Doubt::Elsewhere));
        }
    }
}

/// Why, and the cure.
fn fault(
    aws: &AwsGateway,
    service: &Service,
    port: &ServicePort,
    settings: &[(&TargetGroupConfiguration, &TargetGroupProps)],
) -> Option<(String, String)> {
    let id = service.id();
    let props = || settings.iter().map(|(_, props)| *props);
    let default = || aws.controller?.flag("--default-target-type");
    let has_instances = props().find_map(|each| each.target_type.as_deref()).or_else(default) != Some("ip");
    let protocol = props()
        .find_map(|each| each.protocol.as_deref())
        .filter(|name| aws.is_alb != matches!(*name, "HTTP" | "HTTPS"));
    let health_port =
        props().find_map(|each| each.health_check_config.as_ref()).map(|check| check.health_check_port.as_str());
    let health_port = health_port.filter(|name| !matches!(*name, "" | "traffic-port") && name.parse::<i32>().is_err());
    let to_ip = || {
        format!("set targetType: ip in a TargetGroupConfiguration whose targetReference is {}", service.metadata.name)
    };

    Some(match (protocol, health_port.map(|name| (name, service.spec.ports.iter().find(|port| port.name == name)))) {
        _ if has_instances && !service.has_node_port(port) => (
            format!("instance targets need a node port, and {id} is {} without one", service.type_name()),
            format!("{}, or make the Service `type: NodePort`", to_ip()),
        ),
        _ if has_instances && props().any(|each| each.target_control_port.is_some()) => {
            (format!("{id} has a targetControlPort, which needs ip targets"), to_ip())
        }
        _ if service.has_ipv6() && !aws.address_type().starts_with("dualstack") => (
            format!("{id} has IPv6 addresses, and the load balancer is not dual-stack"),
            "set ipAddressType: dualstack in the LoadBalancerConfiguration".to_owned(),
        ),
        (Some(protocol), _) => (
            format!("the target group of {id} has the protocol {protocol}, which is of the other layer"),
            "remove protocol from its TargetGroupConfiguration".to_owned(),
        ),
        (_, Some((name, None))) => (
            format!("{id} has no port {name} for its health check"),
            "use one of its ports, or a number, as healthCheckPort".to_owned(),
        ),
        (_, Some((name, Some(port)))) if !has_instances && matches!(port.target(), IntOrString::Text(_)) => (
            format!("the health-check port {name} of {id} forwards to a name"),
            "use the pod's port number as healthCheckPort".to_owned(),
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn with(props: &str) -> String {
        aws("alb", "")
            + &gateway(HTTP)
            + &web()
            + &settings("TargetGroupConfiguration", &format!("targetReference: {{name: web}}, {props}"))
    }

    fn to_web() -> String {
        route("HTTPRoute", "name: front", TO_WEB)
    }

    #[test]
    fn a_cluster_ip_service_needs_ip_targets() {
        assert_says(
            &caught(RULE.id, &with(""), &to_web()),
            &["Fails Warn", "is ClusterIP", "whole Gateway", "targetType: ip"],
        );
        assert_quiet(RULE.id, &with("defaultConfiguration: {targetType: ip}"), &to_web());
        assert_quiet(RULE.id, &with("").edit("selector: {app", "type: NodePort, selector: {app"), &to_web());
        assert_quiet(RULE.id, &with("").edit("args: [", "args: [--default-target-type=ip"), &to_web());
        let for_route = |name: &str| {
            with(&format!(
                "routeConfigurations: [{{routeIdentifier: {{kind: HTTPRoute, name: {name}}}, targetGroupProps: {{targetType: ip}}}}]"
            ))
        };
        assert_quiet(RULE.id, &for_route("shop"), &to_web());
        assert_says(&caught(RULE.id, &for_route("other"), &to_web()), &["is ClusterIP"]);
    }

    #[test]
    fn the_gateways_default_counts() {
        let named = aws("alb", "") + &configured(HTTP) + &web();
        let default = settings("LoadBalancerConfiguration", "defaultTargetGroupConfiguration: {name: settings}");
        let with_default = |target_type: &str| {
            named.clone()
                + &default
                + &settings("TargetGroupConfiguration", &format!("defaultConfiguration: {{targetType: {target_type}}}"))
        };
        assert_quiet(RULE.id, &with_default("ip"), &to_web());
        assert_says(&caught(RULE.id, &with_default("instance"), &to_web()), &["is ClusterIP"]);
        assert_quiet(RULE.id, &named, &to_web());
    }

    #[test]
    fn other_settings_freeze_it_too() {
        let ip = |props: &str| with(&format!("defaultConfiguration: {{targetType: ip, {props}}}"));
        assert_says(&caught(RULE.id, &ip("protocol: TCP"), &to_web()), &["of the other layer"]);
        assert_says(
            &caught(RULE.id, &ip("healthCheckConfig: {healthCheckPort: admin}"), &to_web()),
            &["no port admin"],
        );
        assert_says(
            &caught(RULE.id, &ip("").edit("selector: {app", "ipFamilies: [IPv6], selector: {app"), &to_web()),
            &["not dual-stack"],
        );
        assert_quiet(RULE.id, &ip("protocol: HTTPS, healthCheckConfig: {healthCheckPort: '9090'}"), &to_web());
    }
}
