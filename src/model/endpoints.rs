//! The endpoints of a Service. Their addresses are not kept.

use super::Meta;
use super::meta::Named;

pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

projection! {
    pub struct EndpointSlice {
        pub metadata: Meta,
        pub address_type: String,
        pub ports: Vec<Named>,
        pub endpoints: Vec<Endpoint>,
    }

    pub struct Endpoint {
        pub conditions: EndpointConditions,
    }

    pub struct EndpointConditions {
        /// Unset means ready.
        pub ready: Option<bool>,
    }

    /// The older form, which a cluster mirrors into slices.
    pub struct Endpoints {
        pub metadata: Meta,
    }
}
