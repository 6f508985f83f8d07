//! The server's rates, latency and memory.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::generate::{self, Size};
use crate::load::Target;
use crate::support::manifests::{gateway_definitions, with};
use crate::support::process::{Daemon, free_port};
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};
use crate::{Cost, LARGE, ROUNDS, USUAL, median, peak_mib, simulated_api, status_mib};

const CHANGES_PER_SECOND: usize = 500;
const CONNECTIONS: usize = 8;
const RUN: Duration = Duration::from_secs(2);
const GROUP: usize = 500;

/// The body of a review, after making sure that it gets the answer that it is meant to measure.
fn body(webhook: &Webhook, object: &Value, is_allowed: bool) -> String {
    let answer = webhook.review("/validate", object);
    assert!(answer["allowed"] == is_allowed && answer["warnings"].is_null(), "{answer}");
    review(object).to_string()
}

fn target(webhook: &Webhook) -> Target {
    Target::new(&webhook.url, &webhook.identity.ca_pem)
}

fn peak(webhook: &Webhook) -> u64 {
    peak_mib(webhook.daemon.child.id()).unwrap()
}

/// The kernel keeps no peak of anonymous memory, so that is the present amount. The rest is the program's own file.
fn memory_of(webhook: &Webhook) -> String {
    format!("{} MiB; now anonymous: {} MiB", peak(webhook), anonymous(webhook))
}

fn anonymous(webhook: &Webhook) -> u64 {
    status_mib(webhook.daemon.child.id(), "RssAnon:").unwrap()
}

/// The rates of two servers in the round whose ratio is the median. They take turns, so that a busy moment hits both.
fn side_by_side(body: &str, servers: [(&Target, bool); 2]) -> [f64; 2] {
    let round = |()| servers.map(|(target, is_allowed)| target.load(body, is_allowed, CONNECTIONS, RUN).rate());
    let mut rounds = [(); ROUNDS].map(round);
    rounds.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    rounds[ROUNDS / 2]
}

fn against_earlier(program: &Path, ours: &Webhook, kubeconfig: &str) {
    println!("\n| Review | Per second | The earlier build's | Ratio |\n|---|---|---|---|");
    let earlier = Webhook::of_program(program, &["--kubeconfig", kubeconfig]).ready();
    let app = USUAL.app(7);
    for (name, object, is_allowed) in [
        ("Healthy Deployment", app.deployment(), true),
        ("Healthy Ingress", app.ingress(), true),
        ("Deployment that fits no node", app.too_large(), false),
    ] {
        let body = body(&earlier, &object, is_allowed);
        let [now, then] = side_by_side(&body, [(&target(ours), is_allowed), (&target(&earlier), is_allowed)]);
        println!("| {name} | {now:.0} | {then:.0} | {:.2} |", now / then);
    }
}

pub fn plane_with(objects: impl Iterator<Item = Value>) -> ControlPlane {
    let plane = ControlPlane::api_only(&[]);
    let (namespaces, others): (Vec<Value>, Vec<Value>) = objects.partition(|object| object["kind"] == "Namespace");
    namespaces.iter().chain(&gateway_definitions()).for_each(|object| drop(plane.create(object).ok()));
    plane.kubectl("wait --for=condition=Established crd --all").ok();
    std::thread::scope(|scope| {
        for share in others.chunks(others.len().div_ceil(CONNECTIONS)) {
            scope.spawn(|| share.iter().for_each(|object| drop(plane.create(object).ok())));
        }
    });
    plane
}

/// Throughput and memory, watching a real API server.
pub fn reviews() {
    println!("| Review | Per second | Of a do-nothing handler's |\n|---|---|---|");
    let member = |index| USUAL.app(index).grouped_ingress();
    let is_other = |object: &Value| {
        let index = object["metadata"]["name"].as_str().unwrap().strip_prefix("app-").and_then(|at| at.parse().ok());
        object["kind"] != "Ingress" || index.is_some_and(|index: usize| index < USUAL.apps - GROUP)
    };
    let routes = (0..USUAL.apps).map(|index| USUAL.app(index).route());
    let members = (USUAL.apps - GROUP..USUAL.apps).map(member);
    let plane = plane_with(USUAL.objects().filter(is_other).chain(members).chain(generate::gateway()).chain(routes));
    let kubeconfig = plane.kubeconfig.to_str().unwrap();
    let webhook = Webhook::spawn("", &["--kubeconfig", kubeconfig]).ready();
    let port = free_port();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let _do_nothing = Daemon::start(
        command.arg("do-nothing").arg(port.to_string()).arg(plane.folder()),
        &plane.folder().join("do-nothing.log"),
    );
    eventually("the do-nothing server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    let do_nothing = Target::new(&format!("https://127.0.0.1:{port}"), &plane.identity.ca_pem);
    let row = |name: &str, ours: &Webhook, body: &str, is_allowed: bool| {
        let [rate, ceiling] = side_by_side(body, [(&target(ours), is_allowed), (&do_nothing, true)]);
        println!("| {name} | {rate:.0} | {:.0}% of {ceiling:.0} |", 100.0 * rate / ceiling);
    };

    let app = USUAL.app(7);
    for (name, object) in [
        ("Healthy Deployment", app.deployment()),
        ("Healthy Pod", app.bare_pod()),
        ("Healthy Service", app.service()),
        ("Healthy Ingress", app.ingress()),
        ("Healthy HTTPRoute", app.route()),
        ("Healthy member of an IngressGroup of 500", member(USUAL.apps - 1)),
    ] {
        row(name, &webhook, &body(&webhook, &object, true), true);
    }
    row("Deployment that fits no node", &webhook, &body(&webhook, &app.too_large(), false), false);
    for (what, name, victims) in
        [("an unused ConfigMap", "spare", ""), ("a ConfigMap that 50 Deployments read", "settings", "50 objects")]
    {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "team-7"}, "data": {"region": "eu-west-1"}});
        let request = json!({"operation": "DELETE", "object": null, "oldObject": map});
        let body = with(review(&map), json!({"request": request})).to_string();
        let answer = webhook.post("/validate", &body).body;
        assert!(answer.contains(victims) && answer.contains("warnings") != victims.is_empty(), "{answer}");
        row(&format!("Deletion of {what}"), &webhook, &body, true);
    }
    let memory = memory_of(&webhook);

    // It takes connections, and never reads them.
    let stalled = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = stalled.local_addr().unwrap().to_string();
    let config = json!({"registries": [{"host": registry}]}).to_string();
    let with_images = Webhook::spawn(&config, &["--kubeconfig", kubeconfig, "--images"]).ready();
    let body = review(&app.deployment()).to_string().replace("registry.example.com", &registry);
    assert_says(&with_images.post("/validate", &body).body, &["did not answer in time"]);
    row("Healthy Deployment with `--images`, while its registry stalls", &with_images, &body, true);
    drop(with_images);
    if let Some(program) = std::env::var_os("FOREGATE_EARLIER") {
        against_earlier(program.as_ref(), &webhook, kubeconfig);
    }
    drop(webhook);

    let url = format!("https://{}/", app.ingress()["spec"]["rules"][0]["host"].as_str().unwrap());
    let why = median(|()| {
        let started = Instant::now();
        assert_says(&foregate(&["why", &url, "--kubeconfig", kubeconfig], "").stdout, &["Pod team-7/app-7-"]);
        started.elapsed().as_secs_f64()
    });
    println!("\nPeak memory at {USUAL}: {memory}. `why` of a URL there: {why:.2} s.");
}

/// With pods that share nothing through an owner, and at Kubernetes' largest size while pods change.
pub fn memory() {
    println!("| What | Result |\n|---|---|");
    let row = |what: &str, plane: ControlPlane, reviewed: &[Value]| {
        let webhook = Webhook::spawn("", &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]).ready();
        for object in reviewed {
            target(&webhook).load(&body(&webhook, object, true), true, CONNECTIONS, RUN);
        }
        println!("| Peak memory at {what} | {} |", memory_of(&webhook));
    };
    let app = USUAL.app(7);
    let plain = (0..USUAL.pods).map(|index| USUAL.plain_pod(index));
    let plane = plane_with(Size { apps: 0, pods: 0, ..USUAL }.objects().chain(plain));
    row(&format!("{} nodes and {} plain pods that have no owner", USUAL.nodes, USUAL.pods), plane, &[app.deployment()]);
    let bare = (0..USUAL.pods).map(|index| USUAL.unowned_pod(index));
    let plane = plane_with(USUAL.objects().filter(|object| object["kind"] != "Pod").chain(bare));
    let what = format!("{USUAL}, where the pods have no owner and 15 variables");
    row(&what, plane, &[app.deployment(), app.service(), app.ingress()]);

    let api = simulated_api::start(LARGE, CHANGES_PER_SECOND);
    let webhook = Webhook::spawn("", &["--kubeconfig", api.kubeconfig.path().to_str().unwrap()]).ready();
    let body = body(&webhook, &LARGE.app(generate::CHOOSY_EVERY).deployment(), true);
    let (changes_before, loaded_at) = (api.changes(), Instant::now());
    let result = target(&webhook).load(&body, true, 1, 5 * RUN);
    let change_rate = (api.changes() - changes_before) as f64 / loaded_at.elapsed().as_secs_f64();
    println!("| Peak memory at {LARGE} | {} |", memory_of(&webhook));
    let (p50, p99) = (result.percentile(50), result.percentile(99));
    println!("| Latency there, while {change_rate:.0} pods/s change | p50 {p50:.2?}, p99 {p99:.2?} |");
}

pub fn costs(size: Size) -> Vec<Cost> {
    let api = simulated_api::start(size, CHANGES_PER_SECOND);
    let webhook = Webhook::spawn("", &["--kubeconfig", api.kubeconfig.path().to_str().unwrap()]).ready();
    let latency = |what, object: Value, is_allowed| {
        let result = target(&webhook).load(&body(&webhook, &object, is_allowed), is_allowed, 1, RUN);
        (what, "µs", result.percentile(50).as_secs_f64() * 1e6)
    };
    vec![
        latency("Review of a Deployment", size.app(7).deployment(), true),
        latency("The same with spread and anti-affinity", size.app(generate::CHOOSY_EVERY).deployment(), true),
        latency("The same if it fits no node", size.app(7).too_large(), false),
        latency("Review of a Service", size.app(7).service(), true),
        latency("Review of an Ingress", size.app(7).ingress(), true),
        ("The server's peak memory", "MiB", peak(&webhook) as f64),
        ("Its anonymous memory after these reviews", "MiB", anonymous(&webhook) as f64),
    ]
}
