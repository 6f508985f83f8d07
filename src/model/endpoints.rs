//! The endpoints that somebody gives a Service without a selector. Their addresses are not kept.

use super::Meta;

pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

projection! {
    pub struct EndpointSlice {
 pub metadata: Meta,
 pub ports: Vec<super::meta::Named>,
}

    /// The older form, which a cluster mirrors into slices.
    pub struct Endpoints {
        pub metadata: Meta,
    }
}
