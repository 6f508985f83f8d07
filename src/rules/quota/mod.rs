//! Quotas and limit ranges, which stop a controller from creating pods.

pub mod usage;

rules! {
    exceeded,
    unset_resources,
    limit_range,
}
