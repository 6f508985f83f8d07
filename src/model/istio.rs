//! Istio's objects.

use super::Meta;

projection! {
    /// It can make the proxy of its namespace's pods listen on further ports.
    pub struct Sidecar {
        pub metadata: Meta,
        pub spec: SidecarSpec,
    }

    pub struct SidecarSpec {
        pub ingress: Vec<IngressListener>,
    }

    pub struct IngressListener {
        pub port: ListenerPort,
    }

    pub struct ListenerPort {
        pub number: i32,
    }
}
