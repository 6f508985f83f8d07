//! The Helm chart.

use foregate_testing::EditText;
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use super::manifests::{definition, stream, with};
use super::process::{Run, run, tool};
use super::tls::{Answer, client};
use super::{ControlPlane, Webhook, eventually};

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
    let rendered = render_with(values, &["--set", "tls.secretPath=false"]).ok().stdout;
    ["validate", "mutate"].iter().fold(rendered, |manifests, path| {
        let lines = ["service:", "name: foregate", "namespace: \"foregate\"", &format!("path: /{path}"), "port: 443"];
        manifests.edit(&lines.join("\n        "), &format!("url: {}/{path}", server.url))
    })
}

/// The chart's two webhook configurations, for a server on loopback that has a certificate of its own.
pub fn webhooks(values: Value, server: &Webhook) -> Vec<Value> {
    let tls = json!({"tls": {"source": "secret", "secretName": "own", "caBundle": server.identity.ca_pem}});
    let rendered = on_loopback(&with(values, tls).to_string(), server);
    let documents = rendered.split("\n---\n").filter(|text| text.contains("\nwebhooks:"));
    documents.map(|text| foregate_manifests::single_value(text).unwrap()).collect()
}

/// Applies webhook configurations, and waits until both answer the probe.
pub fn register(plane: &ControlPlane, configurations: &[Value]) {
    plane.apply(&stream(configurations)).ok();
    await_probe(plane);
}

pub fn await_probe(plane: &ControlPlane) {
    let spec = json!({"type": "ExternalName", "externalName": "probe.invalid"});
    let probe = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "foregate-probe"}, "spec": spec});
    eventually("both webhooks answer the probe", || {
        let answer = plane.call("POST", "/api/v1/namespaces/default/services?dryRun=All", &probe);
        (answer.warnings.len() == 2).then_some(())
    });
}

/// Whether a server's metrics say that it watches every kind that the chart lets it.
pub fn watches_every_kind(metrics: &str) -> bool {
    let is_blind = |line: &&str| line.starts_with("foregate_kind_known") && line.ends_with(" 0");
    metrics.lines().filter(is_blind).all(|line| line.contains("\"Secret\""))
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

/// One entry of the self-managed Secret.
pub fn stored(plane: &ControlPlane, key: &str) -> Option<String> {
    let encoded = plane.call("GET", SECRET, &Value::Null).json()["data"][key].take();
    Some(String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded.as_str()?).unwrap()).unwrap())
}

/// Calls a server that has the self-managed certificate, on exactly this path.
pub fn try_call(plane: &ControlPlane, server: &Webhook, path: &str, review: &Value) -> Option<Answer> {
    let request = client(&stored(plane, "ca.crt")?, None).post(format!("{}{path}", server.url));
    Answer::of(request.content_type("application/json").send(review.to_string()))
}

pub fn call(plane: &ControlPlane, server: &Webhook, path: &str, review: &Value) -> Answer {
    try_call(plane, server, path, review).unwrap()
}

/// The `response` to a review, which is sent with the path's secret as the API server would send it.
pub fn post(plane: &ControlPlane, server: &Webhook, path: &str, review: &Value) -> Value {
    let secret = stored(plane, "path-secret").unwrap();
    call(plane, server, &format!("{path}/{secret}"), review).ok().json()["response"].take()
}
