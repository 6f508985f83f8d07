//! Services that become a load balancer on AWS.

#[cfg(test)]
pub mod fixtures;
pub mod owner;
mod table;

rules! {
    unowned,
    ignored_annotation,
    annotation_value,
    target_type,
    scheme,
    listener,
    addresses,
    health_check,
    local_traffic,
    legacy_provider,
}
