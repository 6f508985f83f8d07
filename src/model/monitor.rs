//! The Prometheus Operator's monitors, and the servers that select them.

use super::Meta;
use super::selector::Selector;

projection! {
    /// A ServiceMonitor or a PodMonitor.
    pub struct Monitor {
        pub metadata: Meta,
        pub spec: MonitorSpec,
    }

    pub struct MonitorSpec {
        pub selector: Selector,
        pub namespace_selector: Namespaces,
        #[serde(alias = "podMetricsEndpoints")]
        pub endpoints: Vec<Endpoint>,
    }

    pub struct Namespaces {
        pub any: bool,
        pub match_names: Vec<String>,
    }

    pub struct Endpoint {
        pub port: String,
    }

    /// A Prometheus or a PrometheusAgent.
    pub struct Prometheus {
        pub metadata: Meta,
        pub spec: PrometheusSpec,
    }

    /// An absent selector of monitors takes none, and an absent one of namespaces the server's own.
    pub struct PrometheusSpec {
        pub service_monitor_selector: Option<Selector>,
        pub service_monitor_namespace_selector: Option<Selector>,
        pub pod_monitor_selector: Option<Selector>,
        pub pod_monitor_namespace_selector: Option<Selector>,
    }
}
