//! Where a pod can run, and why not: kube-scheduler's hard filters, and the nodes that could still appear.

pub mod candidate;
mod departed;
pub mod eviction;
pub mod filters;
pub mod landing;
pub mod miss;
pub mod placement;
pub mod reason;
pub mod settle;
pub mod supply;
pub mod trial;
