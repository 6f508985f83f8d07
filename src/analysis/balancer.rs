//! What the controller does with an Ingress or a Service that it cannot build.

use crate::model::{Effect, FieldPath, Finding};

/// A fault on which the controller, or AWS, gives up: no ALB is made, and an existing one is not changed.
pub fn refused(field: FieldPath, why: impl std::fmt::Display) -> Finding {
    Finding::fails(field, format!("will not reach its load balancer: {why}")).effect(Effect::BalancerRefused)
}
