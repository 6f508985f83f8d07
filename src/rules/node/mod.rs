//! The health of nodes, and pods that name one.

pub mod skew;

rules! {
    not_ready,
    version_skew,
    pinned,
}
