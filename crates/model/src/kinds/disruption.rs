//! PodDisruptionBudgets.

use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::values::port::IntOrString;
use crate::values::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodDisruptionBudget {
    pub metadata: Meta,
    pub spec: BudgetSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    /// An empty one selects every pod of the namespace, and an absent one none.
    pub selector: Option<Selector>,
    pub min_available: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
    pub unhealthy_pod_eviction_policy: String,
}

/// A count, or a percentage of the pods rounded up.
pub fn scaled(amount: &IntOrString, pods: i64) -> Option<i64> {
    match amount {
        IntOrString::Int(count) => Some((*count).into()),
        IntOrString::Text(share) => Some((i64::from(share.strip_suffix('%')?.parse::<u8>().ok()?) * pods + 99) / 100),
    }
}
