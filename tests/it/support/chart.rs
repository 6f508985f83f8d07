//! The Helm chart.

use std::process::Command;

use super::ControlPlane;
use super::process::{Run, run, tool};

pub const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart");
/// Where the API server has the self-managed certificate.
pub const SECRET: &str = "/api/v1/namespaces/foregate/secrets/foregate-tls";

pub fn render(arguments: &[&str]) -> Run {
    run(Command::new(tool("helm")).args(["template", "foregate", PATH, "-n", "foregate"]).args(arguments), "")
}

/// Applies the chart where no pod will run, and returns the kubeconfig that one would have.
pub fn apply(plane: &ControlPlane, arguments: &[&str]) -> String {
    plane.apply(include_str!("../../../deploy/plain/namespace.yaml")).ok();
    let applied = plane.run("kubectl", "apply --validate=strict -f -", &render(arguments).ok().stdout).ok();
    // Pod Security warns of a template that it would refuse.
    assert_eq!(applied.stderr, "");
    plane.account("foregate", "foregate")
}
