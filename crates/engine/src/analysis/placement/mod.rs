//! Where a workload's pods can run, and the words for why not.

pub mod describe;
pub mod requests;
pub mod scheduling;
pub mod scheduling_result;
pub mod toleration_patch;
