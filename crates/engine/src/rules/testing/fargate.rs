//! Fargate profiles, for tests.

use super::{node, object};

/// The profile `apps`, with one selector.
pub fn profile(selector: &str) -> String {
    let profiles = format!("fargateProfiles: [{{name: apps, subnets: [subnet-a], selectors: [{{{selector}}}]}}]");
    object("eksctl.io/v1alpha5", "ClusterConfig", "demo", &profiles)
}

/// A cluster with an EC2 node, in which Fargate takes the default namespace.
pub fn claiming() -> String {
    profile("namespace: default") + &node("a", "", "")
}
