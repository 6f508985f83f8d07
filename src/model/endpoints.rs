//! The endpoints that somebody gives a Service without a selector. Only that they are there is kept.

use super::Meta;

pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

projection! {
    pub struct EndpointSlice {
        pub metadata: Meta,
    }

    /// The older form, which a cluster mirrors into slices.
    pub struct Endpoints {
        pub metadata: Meta,
    }
}
