//! Pods that the scheduler would leave Pending. One simulation serves all these rules.

pub mod describe;
pub mod outlook;
pub mod requests;
mod toleration_patch;

rules! {
    node_selector,
    missing_resource,
    volume,
    taint,
    too_large,
    pool_limit,
    no_nodes,
    nodes_unavailable,
    no_room,
    host_port,
    pod_affinity,
    anti_affinity,
    topology,
}

#[cfg(test)]
mod future_capacity_tests;
