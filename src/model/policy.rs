//! Objects that change or refuse pods as they are created.

use super::pod::Toleration;
use super::selector::Requirement;
use super::{Labels, Meta, Resources};

projection! {
    pub struct Namespace {
        pub metadata: Meta,
    }

    pub struct LimitRange {
        pub metadata: Meta,
        pub spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<LimitItem>,
    }

    pub struct LimitItem {
        #[serde(rename = "type")]
        pub applies_to: String,
        pub min: Resources,
        pub max: Resources,
        pub default: Resources,
        pub default_request: Resources,
        pub max_limit_request_ratio: Resources,
    }

    pub struct ResourceQuota {
        pub metadata: Meta,
        pub spec: QuotaSpec,
        pub status: QuotaStatus,
    }

    pub struct QuotaSpec {
        pub hard: Resources,
        pub scopes: Vec<String>,
        pub scope_selector: ScopeSelector,
    }

    pub struct ScopeSelector {
        pub match_expressions: Vec<Scope>,
    }

    pub struct Scope {
        pub scope_name: String,
        pub operator: String,
        pub values: Vec<String>,
    }

    pub struct QuotaStatus {
        pub used: Resources,
    }

    pub struct PriorityClass {
        pub metadata: Meta,
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: String,
    }

    pub struct RuntimeClass {
        pub metadata: Meta,
        pub handler: String,
        pub overhead: Overhead,
        pub scheduling: RuntimeScheduling,
    }

    pub struct Overhead {
        pub pod_fixed: Resources,
    }

    pub struct RuntimeScheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }

    pub struct DeviceClass {
        pub metadata: Meta,
        pub spec: DeviceClassSpec,
    }

    pub struct DeviceClassSpec {
        pub extended_resource_name: String,
    }
}

impl Scope {
    pub fn allows(&self, value: Option<&str>) -> bool {
        Requirement { key: String::new(), operator: self.operator.clone(), values: self.values.clone() }.allows(value)
    }
}
