//! Where a pod can run, and why not: kube-scheduler's hard filters, and the nodes that could still appear.

pub mod eligible_nodes;
pub mod eviction;
pub mod filter_state;
pub mod filters;
pub mod pending_pod;
pub mod placement;
pub mod reason;
pub mod rejection;
mod removed_nodes;
pub mod settle;
pub mod supply;
