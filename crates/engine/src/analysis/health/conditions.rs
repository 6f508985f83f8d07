//! Whether the controller that brings a node or a Secret says that it has failed.

use foregate_cluster::View;
use foregate_model::kinds::meta::Condition;
use foregate_model::{Kind, Object};

use super::PATIENCE;

/// With these reasons, Karpenter has not yet tried to launch a NodeClaim.
const NOT_YET_TRIED: [&str; 3] = ["", "AwaitingReconciliation", "CapacityEvidencePending"];

/// The condition that tells most. `None` also for what only takes time, such as a certificate that is being issued.
pub fn failure_of<'a>(object: &'a Object, view: View) -> Option<&'a Condition> {
    let meta = object.meta();
    if meta.is_terminating() {
        return None;
    }
    let current = || object.conditions().iter().filter(|each| each.is_about(meta));
    let when_false = |name: &str| current().find(|each| each.is(name, "False"));
    let unless_true = |name: &str| current().find(|each| each.name == name && each.status != "True");
    let is_late = |since| view.clock().since(since) >= PATIENCE;
    match object.kind() {
        Kind::NodePool | Kind::EC2NodeClass | Kind::NodeClass => {
            // `Ready` only sums up the others.
            let ready = when_false("Ready")?;
            Some(current().find(|each| each.status == "False" && each.name != "Ready").unwrap_or(ready))
        }
        Kind::NodeClaim => match unless_true("Launched") {
            Some(launch) if !NOT_YET_TRIED.contains(&launch.reason.as_str()) => Some(launch),
            _ if !is_late(meta.creation_timestamp) => None,
            launch => launch.or_else(|| unless_true("Registered")).or_else(|| unless_true("Initialized")),
        },
        Kind::Certificate => {
            let ready = when_false("Ready")?;
            match when_false("Issuing") {
                Some(issuing) if issuing.reason == "Failed" => Some(issuing),
                _ if is_late(ready.last_transition_time) => Some(ready),
                _ => None,
            }
        }
        Kind::ExternalSecret => when_false("Ready"),
        Kind::SealedSecret => when_false("Synced"),
        _ => None,
    }
}

/// Whether its controller says that it has done its work.
pub fn has_succeeded(object: &Object) -> bool {
    let is_success = |each: &Condition| each.is("Ready", "True") || each.is("Synced", "True");
    object.conditions().iter().any(|each| is_success(each) && each.is_about(object.meta()))
}
