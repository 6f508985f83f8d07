//! Network policies.

use serde::{Deserialize, Serialize};

use super::pod::PodSpec;
use crate::Meta;
use crate::values::port::{IntOrString, Protocol};
use crate::values::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NetworkPolicy {
    pub metadata: Meta,
    pub spec: PolicySpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicySpec {
    pub pod_selector: Selector,
    pub policy_types: Vec<String>,
    pub ingress: Vec<PolicyRule>,
    pub egress: Vec<PolicyRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRule {
    /// Empty for every port.
    pub ports: Vec<PolicyPort>,
    /// Empty for everyone.
    #[serde(alias = "to", rename = "from")]
    pub peers: Vec<Peer>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Peer {
    pub pod_selector: Option<Selector>,
    pub namespace_selector: Option<Selector>,
    pub ip_block: Option<IpBlock>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IpBlock {
    pub cidr: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyPort {
    pub port: Option<IntOrString>,
    pub end_port: Option<i32>,
    pub protocol: Protocol,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ingress,
    Egress,
}

impl NetworkPolicy {
    /// `None` if it does not limit this direction.
    pub fn rules(&self, direction: Direction) -> Option<&[PolicyRule]> {
        let PolicySpec { policy_types, ingress, egress, .. } = &self.spec;
        let is_listed = |name: &str| policy_types.iter().any(|each| each == name);
        match direction {
            Direction::Ingress => {
                if policy_types.is_empty() || is_listed("Ingress") {
                    Some(ingress)
                } else {
                    None
                }
            }
            Direction::Egress => {
                if policy_types.is_empty() && !egress.is_empty() || is_listed("Egress") {
                    Some(egress)
                } else {
                    None
                }
            }
        }
    }

    pub fn ingress_rules(&self) -> &[PolicyRule] {
        self.rules(Direction::Ingress).unwrap_or_default()
    }
}

impl PolicyRule {
    pub fn opens(&self, number: i32, protocol: Protocol, pod: &PodSpec) -> bool {
        let covers = |entry: &PolicyPort| match &entry.port {
            None => true,
            Some(IntOrString::Int(first)) => (*first..=entry.end_port.unwrap_or(*first)).contains(&number),
            Some(IntOrString::Text(name)) => pod.named_port(name, protocol) == Some(number),
        };
        self.ports.is_empty() || self.ports.iter().any(|entry| entry.protocol == protocol && covers(entry))
    }
}
