//! Network policies: which ports they open, whoever the peer is.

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
    }

    pub struct PolicyRule {
        /// Empty for every port.
        pub ports: Vec<PolicyPort>,
    }

    pub struct PolicyPort {
        pub port: Option<IntOrString>,
        pub end_port: Option<i32>,
        pub protocol: Protocol,
    }
}

impl NetworkPolicy {
    /// The rules for traffic to the pods. A policy that is only about egress has none in force.
    pub fn ingress_rules(&self) -> &[PolicyRule] {
        let types = &self.spec.policy_types;
        if types.is_empty() || types.iter().any(|each| each == "Ingress") { &self.spec.ingress } else { &[] }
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
