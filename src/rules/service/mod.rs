//! From a Service to its pods.

pub mod backends;
mod near_miss;

rules! {
    selector,
    stray_pods,
    named_port,
    target_port,
    stateful_set,
    network_policy,
}
