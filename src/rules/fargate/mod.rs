//! Pods on EKS Fargate, and pods that were meant to be.

rules! {
    no_profile,
}
