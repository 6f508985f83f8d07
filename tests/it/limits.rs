//! What happens past each limit, with the program's memory capped.

use foregate_testing::EditText;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use crate::support::manifests::*;
use crate::support::process::{Run, run};
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, assert_says, foregate};

/// 512 MiB of data, which leaves out the program's own code.
const MEMORY_CAP: &str = "--data=536870912";

fn capped_server() -> Webhook {
    Webhook::limited(MEMORY_CAP, &["--cluster", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/cluster.yaml")]).ready()
}

#[track_caller]
fn assert_still_judges(webhook: &Webhook) {
    assert_eq!(webhook.review("/validate", &deployment("huge", cpu("150"), json!({})))["allowed"], false);
}

#[test]
fn oversized_reviews_are_answered_with_the_limit() {
    let webhook = capped_server();
    let too_long = webhook.post("/validate", &" ".repeat((7 << 20) + 1));
    assert_eq!((too_long.status, too_long.body.as_str()), (413, "the body is over the limit of 7 MiB\n"));

    let with_spec = |spec: &str| {
        review(&pod("p", json!({}), json!({"nodeName": "HERE"}))).to_string().edit("\"nodeName\":\"HERE\"", spec)
    };
    let swarm = with_spec(&format!("\"initContainers\":[{}{{}}]", "{},".repeat(2_000_000)));
    let deep =
        with_spec(&format!("\"priority\":null,\"hostPID\":null,\"x\":{}{}", "[".repeat(100_000), "]".repeat(100_000)));
    for (body, limit) in [(&swarm, "limit of 50000 maps"), (&deep, "recursion limit")] {
        let answer = webhook.post("/validate", body).ok().json();
        assert_eq!(answer["response"]["allowed"], true);
        assert_says(&answer["response"]["warnings"].to_string(), &[limit]);
    }

    // Together these are over the cap, and each may be refused, but the server stays.
    let large = review(&with(
        pod("p", json!({}), json!({})),
        json!({"metadata": {"annotations": {"large": "x".repeat(6 << 20)}}}),
    ))
    .to_string();
    std::thread::scope(|scope| (0..100).for_each(|_| drop(scope.spawn(|| webhook.try_post("/validate", &large)))));
    assert_still_judges(&webhook);
}

#[test]
fn slow_clients_are_limited_in_number_and_cut_off() {
    let webhook = capped_server();
    let connect = |url: &str| TcpStream::connect(url.split_once("//").unwrap().1).unwrap();
    let mut in_handshake = connect(&webhook.url);
    let mut in_headers: Vec<TcpStream> = (0..500).map(|_| connect(&webhook.admin_url)).collect();
    in_headers[0].write_all(b"GET /healthz HTTP/1.1\r\n").unwrap();

    let mut refusal = String::new();
    let mut one_too_many = connect(&webhook.admin_url);
    one_too_many.write_all(b"GET /healthz HTTP/1.1\r\nhost: foregate\r\n\r\n").unwrap();
    one_too_many.read_to_string(&mut refusal).unwrap();
    assert_says(&refusal, &["503", "over the limit of 500 connections"]);
    assert_still_judges(&webhook);

    // A read ends when the server hangs up. The timeout only ends a test that has gone wrong.
    for slow in in_headers.iter_mut().chain([&mut in_handshake]) {
        slow.set_read_timeout(Some(std::time::Duration::from_secs(100))).unwrap();
        assert_eq!(slow.read(&mut [0]).unwrap(), 0);
    }
    assert_eq!(webhook.admin("/healthz").status, 200);
}

#[test]
fn hostile_files_are_refused_with_the_limit() {
    let mut aliases = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    (1..20).for_each(|n| aliases += &format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", ")));
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(3 << 30).unwrap();
    for (path, input, limit) in [
        ("-", aliases, "limit of 64 MiB"),
        ("-", "- ".repeat(100_000), "limit of 100 deep"),
        (sparse.path().to_str().unwrap(), String::new(), "limit of 2 GiB"),
    ] {
        let refused =
            run(Command::new("prlimit").args([MEMORY_CAP, env!("CARGO_BIN_EXE_foregate"), "check", path]), &input);
        assert_eq!(refused.code, 2, "{refused:?}");
        assert_says(&refused.stderr, &[limit]);
    }
}

/// Checks a directory with a file for each document.
fn check_capped(documents: impl Iterator<Item = String>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    documents.enumerate().for_each(|(n, text)| std::fs::write(folder.path().join(format!("{n}.yaml")), text).unwrap());
    run(Command::new("prlimit").args([MEMORY_CAP, env!("CARGO_BIN_EXE_foregate"), "check"]).arg(folder.path()), "")
}

#[test]
fn aliases_are_limited_across_documents_and_files() {
    let pod = |n: usize, anchor: &str, container: &str, uses: usize| {
        let containers = vec![container; uses].join(", ");
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: p{n}}}\nx: &a {anchor}\nspec: {{containers: [{containers}]}}\n"
        )
    };
    let (items, text) = (format!("[{}]", ["A"; 1000].join(", ")), "x".repeat(50_000));
    for (anchor, container) in [(&items, "{securityContext: {capabilities: {add: *a}}}"), (&text, "{image: *a}")] {
        let refused = check_capped((0..120).map(|n| pod(n, anchor, container, 900)));
        assert_eq!(refused.code, 2, "{refused:?}");
        assert_says(&refused.stderr, &["the aliases of all documents together"]);
    }
}

#[test]
fn a_large_repository_may_use_anchors_throughout() {
    let file = |n: usize| {
        let spec = &deployment("job", cpu("1"), json!({}))["spec"];
        let item = |m, spec: &str| {
            format!("- {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: d{n}-{m}}}, spec: {spec}}}\n")
        };
        let items: String = (1..20).map(|m| item(m, "*spec")).collect();
        format!("apiVersion: v1\nkind: List\nitems:\n{}{items}", item(0, &format!("&spec {spec}")))
    };
    assert_says(&check_capped((0..500).map(file)).ok().stdout, &["in 10000 objects"]);
}

#[test]
fn heavy_reviews_leave_the_server_to_the_others() {
    let plane = ControlPlane::api_only(&[]);
    let key = |n: usize| format!("{}-{n:05}", "a-long-name-of-a-setting".repeat(8));
    let data: serde_json::Map<_, _> = (0..3000).map(|n| (key(n), json!(""))).collect();
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "default"}, "data": data});
    plane.apply(&two_pools()).ok();
    plane.create(&settings).ok();
    let arguments = ["--kubeconfig", plane.kubeconfig.to_str().unwrap()];
    let webhook = Webhook::limited("--data=unlimited", &arguments).ready().register(&plane);
    let variable = |n| json!({"name": format!("V{n}"), "valueFrom": {"configMapKeyRef": {"name": "settings", "key": key(n) + "x"}}});
    let heavy = deployment("heavy", json!({"env": (0..3000).map(variable).collect::<Vec<_>>()}), json!({}));

    // There is one for each of the server's two I/O threads. The API server refuses what the webhook does not answer.
    std::thread::scope(|scope| {
        let apply = || plane.call("POST", "/apis/apps/v1/namespaces/default/deployments?dryRun=All", &heavy).ok();
        let applies = [(); 2].map(|()| scope.spawn(apply));
        while !applies.iter().all(|each| each.is_finished()) {
            assert_eq!(webhook.admin("/healthz").status, 200);
            assert_still_judges(&webhook);
        }
        applies.into_iter().for_each(|each| assert_says(&each.join().unwrap().warnings.concat(), &["foregate"]));
    });
}

#[test]
fn check_names_the_limit_of_an_object_that_is_too_much_work() {
    let spread = |n| json!({"maxSkew": 1, "topologyKey": format!("key-{n}"), "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}});
    let spread =
        pod("spread", json!({}), json!({"topologySpreadConstraints": (0..2501).map(spread).collect::<Vec<_>>()}));
    let checked = foregate(&["check", "-", "--cluster", "examples/cluster.yaml"], &spread.to_string());
    assert_says(&(checked.stdout + &checked.stderr), &["Pod default/spread", "over the limit of 2500"]);

    let ports = (1..=2490).map(|n| json!({"name": format!("p{n}"), "port": n, "targetPort": format!("name-{n}")}));
    let files = stream(&[deployment("api", json!({}), json!({})), service("api", ports.collect())]);
    let report = foregate(&["check", "-", "--format", "json"], &files).json();
    assert!((1..=100).contains(&report["findings"].as_array().unwrap().len()), "{report}");
}
