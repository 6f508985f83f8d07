//! What the AWS load balancer controllers complain of.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Meta;

/// The reasons with which the controller, or the legacy provider, gives up on an object.
const FAILURES: &[&str] = &[
    "FailedBuildModel",
    "FailedDeployModel",
    "FailedLoadGroupID",
    "FailedNetworkReconcile",
    "FailedReconcile",
    "SyncLoadBalancerFailed",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Written", rename_all = "camelCase")]
pub struct Event {
    pub metadata: Meta,
    pub involved_object: Involved,
    pub reason: String,
    /// Empty unless it reports such a failure: the text of other events could hold anything.
    pub message: String,
    pub last_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    metadata: Meta,
    involved_object: Involved,
    reason: String,
    message: String,
    last_timestamp: Option<Timestamp>,
}

impl From<Written> for Event {
    fn from(Written { metadata, involved_object, reason, message, last_timestamp }: Written) -> Self {
        let is_failure = FAILURES.contains(&reason.as_str())
            && matches!(involved_object.kind.as_str(), "Ingress" | "Service" | "TargetGroupBinding");
        Self {
            metadata,
            involved_object,
            reason,
            message: if is_failure { message } else { String::new() },
            last_timestamp,
        }
    }
}

projection! {
    pub struct Involved {
        pub kind: String,
        pub name: String,
    }


}
