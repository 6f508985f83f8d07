use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway::Listener;
use foregate_model::kinds::gateway_aws::Subnet;
use foregate_model::values::text::list;
use foregate_model::values::version::Release;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Kind, ObjectRef};

use crate::analysis::gateway::aws::{AwsGateway, references};
use crate::analysis::gateway::parent::Parent;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/aws-configuration",
    summary: "AWS's controller cannot build a Gateway from its configuration",
    documentation: "\
Each of these freezes the whole Gateway: no load balancer is made, and an existing one is not changed.

- The LoadBalancerConfiguration of the Gateway or its class is absent, or the class names it without a namespace.
- Its `defaultTargetGroupConfiguration` is absent, or has a `targetReference`.
- Its subnets have addresses that the type, the scheme or the address family does not allow, or only some have them.
- `quicEnabled` is set for a listener that is not UDP.

A `protocolPort` that matches no listener is ignored in silence, which is `suspect`. The rule also reports a \
controller whose Gateway API feature gate is off, as it is by default before 3.2. The cure lies in another object, \
so none of this is denied. It follows the controller's source at 3.5, and was not run against AWS.",
    patches: &[],
    on: &[On::Listeners(check)],
};

const ON_BY_DEFAULT: Release = (3, 2, 0);

fn check(parent: Parent, context: &mut Context) {
    let view = context.view;
    let Some(aws) = AwsGateway::of(parent, view) else { return };
    if parent.kind != Kind::Gateway {
        return;
    }
    if let Some(finding) = switched_off(&aws) {
        return context.report(finding);
    }
    let field =
        |is_own| FieldPath::of(if is_own { "spec.infrastructure.parametersRef.name" } else { "spec.gatewayClassName" });
    let frozen = |is_own, why: String| aws.frozen(field(is_own), &why).doubted(Doubt::Elsewhere);
    let is_own = aws.gateway.spec.infrastructure.parameters_ref.is_some();
    let named = |kind, namespace, name| view.name_of(&ObjectRef::new(kind, namespace, name));

    for (is_own, namespace, name) in references(aws.class, aws.gateway) {
        let (why, fix) = match namespace {
            "" => (
                format!("GatewayClass {} names its parameters without a namespace", aws.class.metadata.name),
                "add the namespace to the class's parametersRef",
            ),
            _ if view.balancer_configurations().get(namespace, name).is_absent() => (
                format!("{} does not exist", named(Kind::LoadBalancerConfiguration, namespace, name)),
                "create it, or correct parametersRef",
            ),
            _ => continue,
        };
        // What cannot be seen here is the fault itself.
        let finding = Finding::waits(field(is_own), format!("will freeze its load balancer: {why}"));
        context.report(finding.effect(Effect::BalancerRefused).fix(fix));
    }
    for configuration in &aws.configurations {
        let (Some(default), namespace) =
            (&configuration.spec.default_target_group_configuration, &configuration.metadata.namespace)
        else {
            continue;
        };
        let what = format!("its default, {},", named(Kind::TargetGroupConfiguration, namespace, &default.name));
        let finding = match view.target_group_configurations().get(namespace, &default.name) {
            Lookup::Absent => {
                frozen(is_own, format!("{what} does not exist")).fix("create it beside the LoadBalancerConfiguration")
            }
            Lookup::Found(each) if each.spec.target_reference.is_some() => {
                frozen(is_own, format!("{what} has a targetReference")).fix("remove the targetReference")
            }
            _ => continue,
        };
        context.report(finding.key("default-target-group"));
    }
    if let Some(why) =
        aws.setting(|spec| spec.load_balancer_subnets.as_deref()).and_then(|subnets| subnet_fault(subnets, &aws))
    {
        context.report(
            frozen(is_own, why)
                .key("subnets")
                .fix("change loadBalancerSubnets, scheme or ipAddressType in the LoadBalancerConfiguration"),
        );
    }
    let has_udp = |port| parent.listeners().iter().any(|each| each.port == port && each.protocol == "UDP");
    let asks_for_quic =
        |listener: &&Listener| aws.listener_configuration(listener).is_some_and(|each| each.quic_enabled);
    if let Some(listener) = parent.listeners().iter().filter(asks_for_quic).find(|each| !has_udp(each.port)) {
        context.report(
            frozen(is_own, format!("quicEnabled is set for listener {listener}, which is not UDP"))
                .key("quic")
                .fix("remove quicEnabled"),
        );
    }
    context.report_all(unmatched(&aws, parent, view).map(|entry| {
        Finding::suspect(field(true), format!("will ignore the settings for {entry}: it has no such listener"))
            .key(entry)
            .evidence(format!("it has {}", list(parent.listeners())))
            .fix("write protocolPort as the listener's protocol and port")
    }));
}

fn switched_off(aws: &AwsGateway) -> Option<Finding> {
    let controller = aws.controller?;
    let gate = if aws.is_alb { "ALBGatewayAPI" } else { "NLBGatewayAPI" };
    if !controller.gate(gate).map_or(controller.predates(ON_BY_DEFAULT), |is_on| !is_on) {
        return None;
    }
    let outcome = format!("will get no load balancer: {} runs with {gate} off", controller.describe());
    Some(
        Finding::waits(FieldPath::of("spec.gatewayClassName"), outcome)
            .key("gate")
            .fix(format!("give the controller --feature-gates={gate}=true, in 2.14 or later")),
    )
}

fn subnet_fault(subnets: &[Subnet], aws: &AwsGateway) -> Option<String> {
    type Field = (&'static str, fn(&Subnet) -> &str);
    let fields: [Field; 5] = [
        ("identifier", |each| &each.identifier),
        ("eipAllocation", |each| &each.eip_allocation),
        ("privateIPv4Allocation", |each| &each.private_ipv4_allocation),
        ("ipv6Allocation", |each| &each.ipv6_allocation),
        ("sourceNatIPv6Prefix", |each| &each.source_nat_ipv6_prefix),
    ];
    fields.into_iter().find_map(|(name, of)| {
        let having = subnets.iter().filter(|each| !of(each).is_empty()).count();
        let needs = match name {
            _ if having == 0 => return None,
            _ if having < subnets.len() => "every subnet to have one",
            "identifier" => return None,
            _ if aws.is_alb => "a Network Load Balancer",
            "eipAllocation" if aws.scheme() != "internet-facing" => "scheme: internet-facing",
            "privateIPv4Allocation" if aws.scheme() != "internal" => "scheme: internal",
            "ipv6Allocation" if aws.address_type() != "dualstack" => "ipAddressType: dualstack",
            _ => return None,
        };
        Some(format!("a subnet's {name} needs {needs}"))
    })
}

/// An entry of the Gateway's own configuration that is meant for one of its listeners, and misses it. A configuration
/// may serve several Gateways, so one for a listener that is simply not there is no fault.
fn unmatched<'a>(aws: &AwsGateway<'a>, parent: Parent, view: View<'a>) -> Option<&'a str> {
    let name = &aws.gateway.spec.infrastructure.parameters_ref.as_ref()?.name;
    let entries = &view.balancer_configurations().get(parent.namespace(), name).found()?.spec.listener_configurations;
    let bare = |listener: &&Listener| listener.terminates_tls() && aws.listener_configuration(listener).is_none();
    let entry = entries.iter().find(|entry| {
        let (protocol, port) = entry.protocol_port.split_once(':').unwrap_or_default();
        let is_near = |listener: &Listener| listener.protocol == protocol || port.parse() == Ok(listener.port);
        !parent.listeners().iter().any(|each| entry.is_for(&each.protocol, each.port))
            && parent.listeners().iter().filter(bare).any(is_near)
    })?;
    Some(&entry.protocol_port)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn with(balancer: &str, spec: &str) -> String {
        aws(balancer, "") + &settings("LoadBalancerConfiguration", spec)
    }

    #[test]
    fn what_a_gateway_names_must_exist() {
        assert_says(
            &caught(RULE.id, &aws("alb", ""), &configured(HTTP)),
            &["Waits Warn", "default/settings does not exist"],
        );
        assert_says(
            &caught(RULE.id, &aws("alb", "parametersRef: {name: a}"), &gateway(HTTP)),
            &["without a namespace"],
        );
        let with_default = with("alb", "defaultTargetGroupConfiguration: {name: settings}");
        assert_says(&caught(RULE.id, &with_default, &configured(HTTP)), &["Fails Warn", "whole Gateway"]);
        let targeted = with_default.clone() + &settings("TargetGroupConfiguration", "targetReference: {name: web}");
        assert_says(&caught(RULE.id, &targeted, &configured(HTTP)), &["has a targetReference"]);
        assert_quiet(RULE.id, &(with_default + &settings("TargetGroupConfiguration", "")), &configured(HTTP));
    }

    #[test]
    fn addresses_suit_the_type_and_the_scheme() {
        let (eips, front) = (
            "loadBalancerSubnets: [{eipAllocation: a}, {eipAllocation: b}]",
            configured("{name: db, protocol: TCP, port: 5432}"),
        );
        assert_says(&caught(RULE.id, &with("alb", eips), &configured(HTTP)), &["needs a Network Load Balancer"]);
        assert_says(&caught(RULE.id, &with("nlb", eips), &front), &["needs scheme: internet-facing"]);
        assert_says(
            &caught(RULE.id, &with("nlb", "loadBalancerSubnets: [{identifier: a}, {}]"), &front),
            &["every subnet"],
        );
        assert_quiet(RULE.id, &with("nlb", &format!("scheme: internet-facing, {eips}")), &front);
    }

    #[test]
    fn a_listeners_settings_must_suit_it() {
        let (secure, entry) = (configured("{name: tls, protocol: TLS, port: 443}"), |entry: &str| {
            with("nlb", &format!("listenerConfigurations: [{{{entry}}}]"))
        });
        assert_says(&caught(RULE.id, &entry("protocolPort: 'TLS:443', quicEnabled: true"), &secure), &["not UDP"]);
        assert_says(&caught(RULE.id, &entry("protocolPort: 'HTTPS:443'"), &secure), &["Suspect Warn", "HTTPS:443"]);
        assert_quiet(RULE.id, &entry("protocolPort: 'TLS:443'"), &secure);
    }

    #[test]
    fn an_older_controller_needs_its_gate() {
        let at = |args| class("gateway.k8s.aws/alb", "") + &ingress::load_balancer_controller("2.14.1", args);
        assert_says(&caught(RULE.id, &at(""), &gateway(HTTP)), &["Waits Warn", "ALBGatewayAPI off"]);
        assert_quiet(RULE.id, &at("--feature-gates=ALBGatewayAPI=true"), &gateway(HTTP));
    }
}
