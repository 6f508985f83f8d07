//! Pods on EKS Fargate, and pods that were meant to be.

pub mod claims;

rules! {
    no_profile,
}
