//! Pods that the scheduler would leave Pending. One simulation serves all these rules.

pub mod describe;
pub mod outlook;
pub mod requests;
mod toleration_patch;

rules! {
    taint,
    too_large,
}
