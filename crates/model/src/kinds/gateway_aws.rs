//! The kinds that configure the AWS Load Balancer Controller's Gateways, and its bindings.

use serde::{Deserialize, Serialize};

use super::gateway::Reference;
use super::meta::Named;
use crate::Meta;
use crate::values::port::IntOrString;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancerConfiguration {
    pub metadata: Meta,
    pub spec: BalancerSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancerSpec {
    pub merging_mode: String,
    pub scheme: Option<String>,
    pub ip_address_type: Option<String>,
    pub load_balancer_subnets: Option<Vec<Subnet>>,
    pub listener_configurations: Vec<ListenerConfiguration>,
    pub default_target_group_configuration: Option<Named>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subnet {
    pub identifier: String,
    pub eip_allocation: String,
    #[serde(rename = "privateIPv4Allocation")]
    pub private_ipv4_allocation: String,
    pub ipv6_allocation: String,
    #[serde(rename = "sourceNatIPv6Prefix")]
    pub source_nat_ipv6_prefix: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerConfiguration {
    /// Such as `HTTPS:443`.
    pub protocol_port: String,
    pub default_certificate: String,
    pub certificates: Vec<String>,
    pub quic_enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetGroupConfiguration {
    pub metadata: Meta,
    pub spec: TargetGroupSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetGroupSpec {
    pub target_reference: Option<Reference>,
    pub default_configuration: TargetGroupProps,
    pub route_configurations: Vec<RouteConfiguration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteConfiguration {
    pub route_identifier: Reference,
    pub target_group_props: TargetGroupProps,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetGroupProps {
    pub target_type: Option<String>,
    pub protocol: Option<String>,
    pub target_control_port: Option<i32>,
    pub health_check_config: Option<HealthCheck>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheck {
    pub health_check_port: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerRuleConfiguration {
    pub metadata: Meta,
    pub spec: RuleSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuleSpec {
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Action {
    #[serde(rename = "type")]
    pub name: String,
    #[serde(rename = "authenticateOIDCConfig")]
    pub oidc: Option<Oidc>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Oidc {
    pub secret: Named,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetGroupBinding {
    pub metadata: Meta,
    pub spec: BindingSpec,
}

/// The first snapshots have only the Service's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BindingSpec {
    pub service_ref: ServiceRef,
    #[serde(rename = "targetGroupARN")]
    pub target_group_arn: String,
    pub target_type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceRef {
    pub name: String,
    pub port: Option<IntOrString>,
}

impl ListenerConfiguration {
    pub fn is_for(&self, protocol: &str, port: i32) -> bool {
        let parts = self.protocol_port.split_once(':');
        parts.is_some_and(|(own, number)| own.eq_ignore_ascii_case(protocol) && number.parse() == Ok(port))
    }
}

impl ListenerRuleConfiguration {
    pub fn has_action(&self, name: &str) -> bool {
        self.spec.actions.iter().any(|action| action.name == name)
    }
}

/// How the names of the target groups and bindings that the controller makes for a Service begin.
pub fn name_prefix(namespace: &str, service: &str) -> String {
    let short = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).take(8).collect::<String>();
    format!("k8s-{}-{}-", short(namespace), short(service))
}
