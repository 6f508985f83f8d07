//! From a Service to its pods.

pub mod backends;

rules! {
    named_port,
    target_port,
}
