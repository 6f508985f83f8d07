//! One unit for each of kube-scheduler's hard filters.

pub mod affinity;
pub mod attachments;
pub mod node;
pub(crate) mod resources;
pub(crate) mod spread;
pub mod volumes;
