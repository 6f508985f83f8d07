//! Claims on devices, for dynamic resource allocation.

use serde::{Deserialize, Serialize};

use crate::Meta;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceClaim {
    pub metadata: Meta,
    pub spec: DeviceClaimSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceClaimTemplate {
    pub metadata: Meta,
    pub spec: DeviceTemplateSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceTemplateSpec {
    pub spec: DeviceClaimSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceClaimSpec {
    pub devices: Devices,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Devices {
    pub requests: Vec<DeviceRequest>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceRequest {
    /// Where the first beta has it.
    pub device_class_name: String,
    pub exactly: ExactRequest,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExactRequest {
    pub device_class_name: String,
}

impl DeviceClaimSpec {
    /// The classes that it cannot do without.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        let written =
            self.devices.requests.iter().flat_map(|each| [&each.device_class_name, &each.exactly.device_class_name]);
        written.map(String::as_str).filter(|name| !name.is_empty())
    }
}
