//! The Prometheus Operator's monitors, and the servers that select them.

use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::values::selector::Selector;

/// A ServiceMonitor or a PodMonitor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Monitor {
    pub metadata: Meta,
    pub spec: MonitorSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MonitorSpec {
    pub selector: Selector,
    pub namespace_selector: Namespaces,
    #[serde(alias = "podMetricsEndpoints")]
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Namespaces {
    pub any: bool,
    pub match_names: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    pub port: String,
}

/// A Prometheus or a PrometheusAgent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prometheus {
    pub metadata: Meta,
    pub spec: PrometheusSpec,
}

/// An absent selector of monitors takes none, and an absent one of namespaces the server's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PrometheusSpec {
    pub service_monitor_selector: Option<Selector>,
    pub service_monitor_namespace_selector: Option<Selector>,
    pub pod_monitor_selector: Option<Selector>,
    pub pod_monitor_namespace_selector: Option<Selector>,
}
