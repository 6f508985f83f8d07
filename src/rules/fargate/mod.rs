//! Pods on EKS Fargate, and pods that were meant to be.

pub mod claims;
#[cfg(test)]
pub mod fixtures;
mod miss;
mod sizes;

rules! {
    no_profile,
    near_miss,
    unsupported,
    volume,
    node_selector,
    too_large,
    billed_size,
    reserved_port,
    daemon_set,
}
