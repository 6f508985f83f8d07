//! Generates clusters, loads the real server, and prints a table. Linux only, since memory is read from `/proc`.
//!
//! usage: cargo bench --bench scale -- [medium] [large] [files]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod baseline;
mod generate;
mod load;
mod simulated_api;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/it/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::generate::Size;
use crate::support::process::{Daemon, foregate_command, free_port};
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, eventually};

// The do-nothing handler gets the same allocator as Foregate.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MEDIUM: Size = Size { nodes: 500, pods: 10_000, apps: 1_000, namespaces: 20 };
const LARGE: Size = Size { nodes: 5_000, pods: 150_000, apps: 5_000, namespaces: 100 };
const CHANGES_PER_SECOND: usize = 500;
const CONNECTIONS: usize = 8;
const RUN: Duration = Duration::from_secs(2);
const ROUNDS: usize = 3;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [mode, port, folder] = arguments.as_slice()
        && mode == "do-nothing"
    {
        return baseline::serve(port.parse().unwrap(), folder.as_ref());
    }
    println!("| What | Result |\n|---|---|");
    for (name, run) in [("medium", medium as fn()), ("large", large), ("files", files)] {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            run();
        }
    }
}

fn peak_mib(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    Some(
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?.parse::<u64>().ok()?
            / 1024,
    )
}

/// The body of a review, after making sure that it gets the answer that it is meant to measure.
fn body(webhook: &Webhook, object: &Value, is_allowed: bool) -> String {
    let answer = webhook.review("/validate", object);
    assert!(answer["allowed"] == is_allowed && answer["warnings"].is_null(), "{answer}");
    review(object).to_string()
}

/// Throughput and memory, watching a real API server.
fn medium() {
    let plane = ControlPlane::api_only(&[]);
    let (namespaces, others): (Vec<Value>, Vec<Value>) =
        MEDIUM.objects().partition(|object| object["kind"] == "Namespace");
    namespaces.iter().for_each(|object| drop(plane.create(object).ok()));
    std::thread::scope(|scope| {
        for share in others.chunks(others.len().div_ceil(CONNECTIONS)) {
            scope.spawn(|| share.iter().for_each(|object| drop(plane.create(object).ok())));
        }
    });
    let webhook = Webhook::spawn("", &["--kubeconfig", plane.kubeconfig.to_str().unwrap()]).ready();
    let port = free_port();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let _do_nothing = Daemon::start(
        command.arg("do-nothing").arg(port.to_string()).arg(plane.folder()),
        &plane.folder().join("do-nothing.log"),
    );
    eventually("the do-nothing server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    let do_nothing = load::Target::new(&format!("https://127.0.0.1:{port}"), &plane.identity.ca_pem);
    let ours = load::Target::new(&webhook.url, &webhook.identity.ca_pem);

    let app = MEDIUM.app(7);
    let mut huge = app.deployment();
    huge["metadata"]["name"] = "huge".into();
    huge["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "150"}});
    let healthy = [
        ("Deployment", app.deployment()),
        ("Pod", app.bare_pod()),
        ("Service", app.service()),
        ("Ingress", app.ingress()),
    ];
    let deletion = |name: &str, victims: &str| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "team-7"}, "data": {"region": "eu-west-1"}});
        let request = json!({"operation": "DELETE", "object": null, "oldObject": map});
        let body = support::manifests::with(review(&map), json!({"request": request})).to_string();
        let answer = webhook.post("/validate", &body).body;
        assert!(answer.contains(victims) && answer.contains("warnings") != victims.is_empty(), "{answer}");
        body
    };
    let others = [
        ("Deployment that fits no node".to_owned(), body(&webhook, &huge, false), false),
        ("deletion of an unused ConfigMap".to_owned(), deletion("spare", ""), true),
        ("deletion of a ConfigMap that 50 Deployments read".to_owned(), deletion("settings", "50 objects"), true),
    ];
    for (name, body, is_allowed) in healthy
        .map(|(kind, object)| (format!("healthy {kind}"), body(&webhook, &object, true), true))
        .into_iter()
        .chain(others)
    {
        // The two take turns, so that a busy moment on the machine hits both.
        let mut rounds: Vec<(f64, f64)> = (0..ROUNDS)
            .map(|_| {
                (
                    ours.load(&body, is_allowed, CONNECTIONS, RUN).rate(),
                    do_nothing.load(&body, true, CONNECTIONS, RUN).rate(),
                )
            })
            .collect();
        rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let (rate, ceiling) = rounds[ROUNDS / 2];
        println!(
            "| Reviews/s, {name} | {rate:.0}, {:.0}% of a do-nothing handler's {ceiling:.0} |",
            100.0 * rate / ceiling
        );
    }
    println!("| Peak memory at {MEDIUM}, first sync included | {} MiB |", peak_mib(webhook.daemon.child.id()).unwrap());
    let url = format!("https://{}/", app.ingress()["spec"]["rules"][0]["host"].as_str().unwrap());
    let why = ["why", &url, "--kubeconfig", plane.kubeconfig.to_str().unwrap()];
    let mut times = [(); ROUNDS].map(|()| {
        let started = Instant::now();
        support::assert_says(&support::foregate(&why, "").stdout, &["Pod team-7/app-7-"]);
        started.elapsed()
    });
    times.sort();
    println!("| `why` of a URL at that size | {:.2} s |", times[ROUNDS / 2].as_secs_f64());
}

/// Latency and memory at Kubernetes' largest size, while pods change.
fn large() {
    let api = simulated_api::start(LARGE, CHANGES_PER_SECOND);
    let started = Instant::now();
    let webhook = Webhook::spawn("", &["--kubeconfig", api.kubeconfig.path().to_str().unwrap()]).ready();
    let synced = started.elapsed();
    let body = body(&webhook, &LARGE.app(generate::CHOOSY_EVERY).deployment(), true);
    let (changes_before, loaded_at) = (api.changes(), Instant::now());
    let result = load::Target::new(&webhook.url, &webhook.identity.ca_pem).load(&body, true, 1, 5 * RUN);
    let change_rate = (api.changes() - changes_before) as f64 / loaded_at.elapsed().as_secs_f64();
    println!(
        "| Latency at {LARGE}, with spread and anti-affinity, while {change_rate:.0} pods/s change | p50 {:.2?}, p99 {:.2?} |",
        result.percentile(50),
        result.percentile(99)
    );
    println!(
        "| Peak memory at that size, first sync ({synced:.0?}) included | {} MiB |",
        peak_mib(webhook.daemon.child.id()).unwrap()
    );
}

fn files() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, parts: &mut dyn Iterator<Item = String>| {
        let mut file = std::io::BufWriter::new(std::fs::File::create(folder.path().join(name)).unwrap());
        parts.for_each(|part| file.write_all(part.as_bytes()).unwrap());
        folder.path().join(name).display().to_string()
    };
    for share in [10, 1] {
        let size = Size { nodes: 500, pods: 0, apps: 3_334 / share, namespaces: 20 };
        let cluster = write("cluster.json", &mut Size { apps: 0, ..size }.objects().map(|object| object.to_string()));
        let objects = (0..size.apps)
            .map(|index| size.app(index))
            .flat_map(|app| [app.deployment(), app.service(), app.ingress()]);
        let manifests =
            write("manifests.yaml", &mut objects.map(|object| format!("---\n{}", generate::yaml(&object, 0))));
        println!(
            "| `check` of {} objects in YAML, on 500 nodes | {} |",
            size.apps * 3,
            measure(&["check", &manifests, "--cluster", &cluster])
        );
    }
    for share in [10, 1] {
        let size = Size { nodes: LARGE.nodes / share, pods: LARGE.pods / share, apps: LARGE.apps / share, ..LARGE };
        let items = size
            .objects()
            .enumerate()
            .map(|(index, object)| format!("{}{object}\n", if index == 0 { "" } else { "," }));
        let cluster = write(
            "cluster.json",
            &mut [r#"{"apiVersion":"v1","kind":"List","items":["#.to_owned()]
                .into_iter()
                .chain(items)
                .chain(["]}".to_owned()]),
        );
        let megabytes = std::fs::metadata(&cluster).unwrap().len() / 1_000_000;
        println!("| `audit` of {size} from {megabytes} MB of JSON | {} |", measure(&["audit", "--cluster", &cluster]));
        let whatif = |change: &[&str]| measure(&[&["whatif", "--cluster", &cluster], change].concat());
        let pod = format!("pod/{}", size.pod(0, 0)["metadata"]["name"].as_str().unwrap());
        println!(
            "| `whatif` of one pod there, which is the time to load it | {} |",
            whatif(&["--delete", &pod, "-n", "team-0"])
        );
        println!(
            "| `whatif` of losing one of its three zones | {} |",
            whatif(&["--lose", "topology.kubernetes.io/zone=eu-west-1a"])
        );
    }
}

/// The median time of some runs that must find nothing, and their peak memory.
fn measure(arguments: &[&str]) -> String {
    let run = || {
        let (started, mut peak) = (Instant::now(), 0);
        let mut child =
            foregate_command().args(arguments).args(["--fail-on", "warning"]).stdout(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            peak = peak_mib(child.id()).unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(
            child.wait().unwrap().success(),
            "{}",
            support::foregate(arguments, "").stdout.lines().take(30).collect::<Vec<_>>().join("\n")
        );
        (started.elapsed(), peak)
    };
    let mut runs: Vec<(Duration, u64)> = (0..ROUNDS).map(|_| run()).collect();
    runs.sort();
    format!("{:.2} s, {} MiB", runs[ROUNDS / 2].0.as_secs_f64(), runs[ROUNDS / 2].1)
}
