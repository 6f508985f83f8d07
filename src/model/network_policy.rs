//! Network policies.

use super::Meta;
use super::pod::PodSpec;
use super::port::{IntOrString, Protocol};
use super::selector::Selector;

projection! {
    pub struct NetworkPolicy {
        pub metadata: Meta,
        pub spec: PolicySpec,
    }

    pub struct PolicySpec {
        pub pod_selector: Selector,
        pub policy_types: Vec<String>,
        pub ingress: Vec<PolicyRule>,
        pub egress: Vec<PolicyRule>,
    }

    pub struct PolicyRule {
        /// Empty for every port.
        pub ports: Vec<PolicyPort>,
        /// Empty for everyone.
        #[serde(alias = "to", rename = "from")]
        pub peers: Vec<Peer>,
    }

    pub struct Peer {
        pub pod_selector: Option<Selector>,
        pub namespace_selector: Option<Selector>,
        pub ip_block: Option<IpBlock>,
    }

    pub struct IpBlock {
        pub cidr: String,
    }

    pub struct PolicyPort {
        pub port: Option<IntOrString>,
        pub end_port: Option<i32>,
        pub protocol: Protocol,
    }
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
            Direction::Ingress => (policy_types.is_empty() || is_listed("Ingress")).then_some(ingress),
            Direction::Egress => {
                (policy_types.is_empty() && !egress.is_empty() || is_listed("Egress")).then_some(egress)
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
