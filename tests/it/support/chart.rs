//! The Helm chart.

use std::process::Command;

use base64::Engine;
use serde_json::Value;

use super::manifests::{definition, stream};
use super::process::{Run, run, tool};
use super::tls::{Answer, client};
use super::{ControlPlane, Webhook};

pub const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/chart");
/// The chart as it was first released.
pub const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/v1/chart");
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

/// Renders the chart with values in YAML or JSON.
pub fn render_with(values: &str, arguments: &[&str]) -> Run {
    let common = ["template", "foregate", PATH, "-n", "foregate", "--values", "-"];
    run(Command::new(tool("helm")).args(common).args(arguments), values)
}

/// Renders the chart with a server on loopback in place of its Service.
pub fn on_loopback(values: &str, server: &Webhook) -> String {
    ["validate", "mutate"].iter().fold(render_with(values, &[]).ok().stdout, |manifests, path| {
        let lines = ["service:", "name: foregate", "namespace: \"foregate\"", &format!("path: /{path}"), "port: 443"];
        manifests.replace(&lines.join("\n        "), &format!("url: {}/{path}", server.url))
    })
}

/// The block of YAML below a line, without its indentation.
pub fn block_under(text: &str, head: &str, indent: &str) -> String {
    let below = text.lines().skip_while(|line| line.trim() != head).skip(1);
    below.map_while(|line| line.strip_prefix(indent)).map(|line| format!("{line}\n")).collect()
}

/// Installs or upgrades the release `foregate` with Helm itself.
pub fn upgrade(plane: &ControlPlane, chart: &str, flags: &str) -> Run {
    plane.run("helm", format!("upgrade --install foregate {chart} -n foregate --create-namespace {flags}").trim(), "")
}

/// An API server that dials a Service's endpoints. Without pods there are none, so the chart's webhooks dial nothing.
pub fn plane() -> ControlPlane {
    ControlPlane::api_only(&["--enable-aggregator-routing"])
}

/// Makes up the definitions of an operator's kinds.
pub fn define(plane: &ControlPlane, api_version: &str, kinds: [&str; 2]) {
    plane.apply(&stream(&kinds.map(|kind| definition(api_version, kind, "Namespaced")))).ok();
    plane.kubectl("wait --for=condition=Established --timeout=180s crd --all").ok();
}

/// The `response` to a review, from a server with the self-managed certificate.
pub fn post(plane: &ControlPlane, server: &Webhook, path: &str, review: &Value) -> Value {
    let bundle =
        base64::engine::general_purpose::STANDARD.decode(plane.get(SECRET)["data"]["ca.crt"].as_str().unwrap());
    let request = client(&String::from_utf8(bundle.unwrap()).unwrap(), None).post(format!("{}{path}", server.url));
    Answer::of(request.content_type("application/json").send(review.to_string())).unwrap().ok().json()["response"]
        .take()
}
