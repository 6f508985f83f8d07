//! Services.

use std::fmt;

use super::port::{IntOrString, Protocol};
use super::{Kind, Labels, Meta, ObjectRef};

projection! {
    pub struct Service {
        pub metadata: Meta,
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        /// Empty means `ClusterIP`.
        #[serde(rename = "type")]
        pub service_type: String,
        pub selector: Labels,
        pub ports: Vec<ServicePort>,
        #[serde(rename = "clusterIP")]
        pub cluster_ip: String,
    }

    pub struct ServicePort {
        pub name: String,
        pub port: i32,
        pub target_port: Option<IntOrString>,
        pub node_port: i32,
        pub protocol: Protocol,
    }
}

impl Service {
    pub fn id(&self) -> ObjectRef {
        ObjectRef::of(Kind::Service, &self.metadata)
    }

    pub fn is_external_name(&self) -> bool {
        self.spec.service_type == "ExternalName"
    }

    pub fn is_headless(&self) -> bool {
        self.spec.cluster_ip == "None"
    }

    /// Whether Kubernetes fills its endpoints from pods.
    pub fn selects_pods(&self) -> bool {
        !self.spec.selector.is_empty() && !self.is_external_name()
    }
}

impl ServicePort {
    /// The pod's port, which defaults to the Service's own.
    pub fn target(&self) -> IntOrString {
        match &self.target_port {
            None | Some(IntOrString::Int(0)) => IntOrString::Int(self.port),
            Some(IntOrString::Text(name)) if name.is_empty() => IntOrString::Int(self.port),
            Some(target) => target.clone(),
        }
    }
}

impl fmt::Display for ServicePort {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.is_empty() { self.port.fmt(out) } else { write!(out, "{} ({})", self.port, self.name) }
    }
}
