//! A Gateway of the AWS Load Balancer Controller, with the configuration that applies to it.

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_model::kinds::gateway::{Gateway, GatewayClass, Listener};
use foregate_model::kinds::gateway_aws::{
    BalancerSpec, ListenerConfiguration, ListenerRuleConfiguration, LoadBalancerConfiguration,
    TargetGroupConfiguration, TargetGroupProps,
};
use foregate_model::kinds::gateway_route::RouteRule;
use foregate_model::{Doubt, Effect, FieldPath, Finding, Kind};

use crate::analysis::balancer::unless_unfamiliar;
use crate::analysis::controller::Controller;
use crate::analysis::gateway::attachment::Attached;
use crate::analysis::gateway::backends::BackendRef;
use crate::analysis::gateway::parent::Parent;

pub struct AwsGateway<'a> {
    pub(crate) gateway: &'a Gateway,
    pub class: &'a GatewayClass,
    pub(crate) is_alb: bool,
    pub controller: Option<Controller<'a>>,
    /// Of the class and of the Gateway, the one that wins first.
    pub configurations: Vec<&'a LoadBalancerConfiguration>,
    /// One is named, and is absent or cannot be seen.
    lacks_configuration: bool,
    view: View<'a>,
}

impl<'a> AwsGateway<'a> {
    pub fn of(parent: Parent<'a>, view: View<'a>) -> Option<Self> {
        let gateway = parent.gateway(view).found()?;
        let class = parent.class(view)?;
        let is_alb = match class.spec.controller_name.as_str() {
            "gateway.k8s.aws/alb" => true,
            "gateway.k8s.aws/nlb" => false,
            _ => return None,
        };
        let named: Vec<_> = references(class, gateway)
            .map(|(_, namespace, name)| view.balancer_configurations().get(namespace, name).found())
            .collect();
        let mut configurations: Vec<_> = named.iter().copied().flatten().collect();
        if configurations.first().is_some_and(|first| first.spec.merging_mode == "prefer-gateway") {
            configurations.reverse();
        }
        let controller = Controller::of_load_balancers(&gateway.metadata.namespace, view).next();
        Some(Self {
            gateway,
            class,
            is_alb,
            controller,
            lacks_configuration: configurations.len() < named.len(),
            configurations,
            view,
        })
    }

    /// Those that a route is attached to, each with its listeners there. The controller loads no route of the other layer.
    pub(crate) fn above<'r>(
        route: &'r Attached<'a>,
        view: View<'a>,
    ) -> impl Iterator<Item = (Self, &'r [&'a Listener])> {
        let all = route.accepted().filter_map(move |(parent, listeners)| Some((Self::of(parent, view)?, listeners)));
        all.filter(|(aws, _)| aws.is_alb == matches!(route.kind, Kind::HTTPRoute | Kind::GRPCRoute))
    }

    pub(crate) fn setting<T>(&self, of: impl Fn(&'a BalancerSpec) -> Option<T>) -> Option<T> {
        self.configurations.iter().find_map(|each| of(&each.spec))
    }

    pub fn scheme(&self) -> &'a str {
        let default = || self.controller?.flag("--default-load-balancer-scheme");
        self.setting(|spec| spec.scheme.as_deref()).or_else(default).unwrap_or("internal")
    }

    pub(crate) fn address_type(&self) -> &'a str {
        self.setting(|spec| spec.ip_address_type.as_deref()).unwrap_or("ipv4")
    }

    pub(crate) fn listener_configuration(&self, listener: &Listener) -> Option<&'a ListenerConfiguration> {
        self.setting(|spec| {
            spec.listener_configurations.iter().find(|each| each.is_for(&listener.protocol, listener.port))
        })
    }

    pub(crate) fn takes_protocol(&self, protocol: &str) -> bool {
        if self.is_alb { matches!(protocol, "HTTP" | "HTTPS") } else { matches!(protocol, "TCP" | "UDP" | "TLS") }
    }

    /// The settings of a backend's target group, those that win first. `None` if some cannot be seen.
    pub(crate) fn target_group(
        &self,
        backend: BackendRef<'a>,
    ) -> Option<Vec<(&'a TargetGroupConfiguration, &'a TargetGroupProps)>> {
        let all = self.view.target_group_configurations();
        let namespace = backend.namespace();
        let name = &backend.target.name;
        let candidates = all.indexed_in(namespace, IndexKey::of_reference(Kind::Service, namespace, name));
        let is_complete = candidates.is_complete && !self.lacks_configuration;
        let is_its = |each: &&TargetGroupConfiguration| {
            each.spec.target_reference.as_ref().is_some_and(|target| target.is_core("Service") && target.name == *name)
        };
        let own = candidates.filter(is_its).min_by_key(|each| &each.metadata.name);
        let defaults = self.configurations.iter().filter_map(|each| {
            Some(
                all.get(&each.metadata.namespace, &each.spec.default_target_group_configuration.as_ref()?.name).found(),
            )
        });
        let defaults: Vec<_> = defaults.collect::<Option<_>>()?;
        if !is_complete {
            return None;
        }
        Some(
            own.into_iter()
                .chain(defaults)
                .flat_map(|each| props_for(each, backend).map(move |props| (each, props)))
                .collect(),
        )
    }

    /// A fault on which the controller stops updating the whole load balancer.
    pub(crate) fn frozen(&self, field: FieldPath, why: &str) -> Finding {
        let finding = Finding::fails(
            field,
            format!("will freeze the load balancer of Gateway {}: {why}", self.gateway.metadata.name),
        )
        .evidence("the controller then stops updating the whole Gateway, for every route on it")
        .effect(Effect::BalancerRefused)
        .doubt(
            Doubt::Unseen,
            self.lacks_configuration.then(|| "a LoadBalancerConfiguration of it cannot be seen".to_owned()),
        )
        .doubt(Doubt::Unproven, self.controller.is_none().then(|| "the controller cannot be seen".to_owned()));
        unless_unfamiliar(self.controller, finding)
    }
}

/// The LoadBalancerConfigurations that a class and a Gateway name, each with whether it is the Gateway's own.
pub(crate) fn references<'a>(
    class: &'a GatewayClass,
    gateway: &'a Gateway,
) -> impl Iterator<Item = (bool, &'a str, &'a str)> {
    let of_class = class.spec.parameters_ref.iter().map(|each| (false, each.namespace.as_str(), each.name.as_str()));
    let own = gateway.spec.infrastructure.parameters_ref.iter();
    of_class.chain(own.map(|each| (true, gateway.metadata.namespace.as_str(), each.name.as_str())))
}

/// The entry that names the route most exactly, and then the default.
fn props_for<'a>(
    configuration: &'a TargetGroupConfiguration,
    backend: BackendRef,
) -> impl Iterator<Item = &'a TargetGroupProps> + use<'a> {
    let route = &backend.route.metadata;
    let fitting = configuration.spec.route_configurations.iter().filter(|each| {
        let id = &each.route_identifier;
        id.kind == backend.kind.name()
            && ["", &route.namespace].contains(&id.namespace.as_str())
            && ["", &route.name].contains(&id.name.as_str())
    });
    let best = fitting
        .max_by_key(|each| (!each.route_identifier.name.is_empty(), !each.route_identifier.namespace.is_empty()));
    best.map(|each| &each.target_group_props).into_iter().chain([&configuration.spec.default_configuration])
}

/// Each of a rule's filters that names a ListenerRuleConfiguration, by position, with the object if it is there.
pub(crate) fn rule_configurations<'a>(
    rule: &'a RouteRule,
    namespace: &'a str,
    view: View<'a>,
) -> impl Iterator<Item = (usize, Option<&'a ListenerRuleConfiguration>)> {
    let named = rule.filters.iter().enumerate().filter_map(|(at, filter)| Some((at, filter.extension_ref.as_deref()?)));
    let own =
        named.filter(|(_, each)| Kind::in_group(&each.group, &each.kind) == Some(Kind::ListenerRuleConfiguration));
    own.map(move |(at, each)| (at, view.rule_configurations().get(namespace, &each.name).found()))
}
