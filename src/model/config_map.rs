//! ConfigMaps, without their values.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::autoscaler::AutoscalerStatus;
use super::map::{Dropped, Keys};
use super::{Map, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Written", rename_all = "camelCase")]
pub struct ConfigMap {
    pub metadata: Meta,
    /// The keys of `data` and `binaryData`.
    pub data: Keys,
    /// What Cluster Autoscaler reports, if this is its status.
    pub autoscaler: Option<Box<AutoscalerStatus>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    metadata: Meta,
    data: Map<Value>,
    binary_data: Keys,
    autoscaler: Option<Box<AutoscalerStatus>>,
}

impl From<Written> for ConfigMap {
    fn from(Written { metadata, data, binary_data, autoscaler }: Written) -> Self {
        let status = data.get("status").and_then(Value::as_str);
        let autoscaler = autoscaler.or_else(|| AutoscalerStatus::of(&metadata, status).map(Box::new));
        Self { data: data.keys().chain(binary_data.keys()).map(|key| (key, Dropped)).collect(), metadata, autoscaler }
    }
}
