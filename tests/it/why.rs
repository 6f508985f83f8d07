//! `why` on a real control plane, and from files.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::api_proxy::ApiProxy;
use crate::support::manifests::*;
use crate::support::process::Run;
use crate::support::{ControlPlane, assert_says, eventually, foregate};
use crate::traffic::{alb_class, alb_controller, alb_ingress, node_port};

/// The links that are broken, as `KIND NAME`.
pub fn broken_links(report: &Value) -> Vec<String> {
    let links = report["chain"].as_array().unwrap().iter().filter(|link| link["state"] == "broken");
    links.map(|link| ["kind", "name"].map(|key| link["object"][key].as_str().unwrap()).join(" ")).collect()
}

#[track_caller]
pub fn assert_cause(why: &Run, rule: &str, parts: &[&str]) {
    let report = why.json();
    assert_eq!((why.code, &report["cause"]["rule"]), (1, &json!(rule)), "{}{}", why.stdout, why.stderr);
    assert_says(&report["cause"].to_string(), parts);
}

/// A Deployment whose status says that its pod is ready.
pub fn ready(workload: Value) -> Value {
    with(workload, json!({"status": {"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}}))
}

fn on_file(objects: &[Value], arguments: &[&str]) -> Run {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&file, stream(objects)).unwrap();
    foregate(&[&["why", "--format=json", "--cluster", file.path().to_str().unwrap()], arguments].concat(), "")
}

#[test]
fn an_empty_target_group_ends_at_the_missing_claim() {
    let volumes = json!({"volumes": [{"name": "models", "persistentVolumeClaim": {"claimName": "efs-claim"}}]});
    let door = alb_ingress("door", "web", &[("target-type", "ip"), ("is-default-class", "true")]);
    let cluster = [
        node("a", json!({}), json!([])),
        alb_class(),
        ready(alb_controller()),
        door,
        node_port("web"),
        deployment("web", json!({}), volumes),
    ];
    for subject in
        [&["http://door.example.com/"][..], &["deploy/web"], &["svc", "web"], &["ingresses.networking.k8s.io/door"]]
    {
        let why = on_file(&cluster, subject);
        assert_cause(&why, "reference/claim", &["efs-claim does not exist"]);
        assert!(broken_links(&why.json()).contains(&"PersistentVolumeClaim efs-claim".to_owned()), "{}", why.stdout);
    }
    for (subject, hint) in
        [("deploy/wbe", "web"), ("https://dor.example.com", "door.example.com"), ("deplyment/web", "deployments")]
    {
        let why = on_file(&cluster, &[subject]);
        assert_eq!((why.code, why.stdout.as_str()), (2, ""));
        assert_says(&why.stderr, &[hint]);
    }
}

#[test]
fn a_workload_without_a_ready_node_ends_at_the_kubelets_version() {
    let plane = ControlPlane::api_only(&[]);
    let status =
        json!({"nodeInfo": {"kubeletVersion": "v1.99.0"}, "conditions": [{"type": "Ready", "status": "False"}]});
    let early = with(
        node("a", json!({}), json!([{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}])),
        json!({"status": status}),
    );
    plane.apply(&stream(&[early, deployment("web", json!({}), json!({}))])).ok();
    let why = foregate(&["why", "deploy/web", "--format=json", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "");
    assert_cause(&why, "node/version-skew", &["1.99"]);
}

/// The application `web` behind an Ingress, with the one pod in a crash loop, and a bystander in another namespace.
fn crashing() -> ControlPlane {
    let plane = ControlPlane::start();
    let other = with(deployment("other", json!({}), json!({})), json!({"metadata": {"namespace": "elsewhere"}}));
    let web = deployment("web", json!({}), json!({}));
    plane
        .apply(&stream(&[
            namespace("elsewhere"),
            node("a", json!({}), json!([])),
            ingress_class(),
            other,
            web,
            node_port("web"),
            ingress("door", "web", 80),
        ]))
        .ok();
    let pod =
        eventually("the pod is bound", || plane.pods_of("web").pop().filter(|pod| pod["spec"]["nodeName"] == "a"));
    let container = json!({
        "name": "main", "image": "example.com/app:1", "imageID": "", "ready": false, "restartCount": 4,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 3, "reason": "Error"}},
    });
    let path = format!("/api/v1/namespaces/default/pods/{}/status", pod["metadata"]["name"].as_str().unwrap());
    plane.call("PATCH", &path, &json!({"status": {"phase": "Running", "containerStatuses": [container]}})).ok();
    plane
}

#[test]
fn a_crash_is_found_with_few_reads_by_a_tenant_and_in_a_snapshot() {
    let plane = crashing();
    let why =
        |source: &[&str]| foregate(&[&["why", "http://door.example.com/cart", "--format=json"], source].concat(), "");
    let proxy = ApiProxy::start(&plane);
    let live = why(&["--kubeconfig", &proxy.kubeconfig]);
    assert_cause(&live, "status/crash-loop", &["exits with 3", "kubectl logs"]);

    let paths = proxy.take_paths();
    let lists: BTreeSet<&str> = paths.iter().filter_map(|path| path.split('?').next()).collect();
    assert!(
        lists.contains("/api/v1/namespaces/default/pods") && lists.contains("/api/v1/namespaces/default/events"),
        "{lists:#?}"
    );
    let is_needless = |path: &&&str| {
        path.contains("/elsewhere/")
            || ["pods", "events", "secrets", "configmaps"].iter().any(|kind| **path == format!("/api/v1/{kind}"))
    };
    assert_eq!(lists.iter().find(is_needless), None);

    let snapshot = foregate(&["snapshot", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "").ok();
    let stored = why(&["--cluster", &plane.file("snapshot.json", &snapshot.stdout)]).json();
    assert_eq!((&stored["chain"], &stored["cause"]), (&live.json()["chain"], &live.json()["cause"]));

    let tenant = plane.account("default", "tenant");
    plane
        .apply(
            &json!({
                "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"},
                "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}],
            })
            .to_string(),
        )
        .ok();
    plane.kubectl("create rolebinding reader --role=reader --serviceaccount=default:tenant").ok();
    let own = eventually("the role applies", || Some(why(&["--kubeconfig", &tenant])).filter(|run| run.code == 1));
    assert_cause(&own, "status/crash-loop", &["exits with 3"]);
    assert_says(&own.json()["notes"].to_string(), &["Out of sight: Nodes"]);
}

#[test]
fn a_released_snapshot_answers_and_says_that_it_holds_no_statuses() {
    let snapshot = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/v1/snapshot.json");
    let why = foregate(&["why", "deploy/api", "-n", "shop", "--cluster", snapshot], "");
    assert_says(&why.stdout, &["Deployment shop/api", "Out of sight"]);
}

#[test]
fn kubectl_finds_the_plugin() {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_kubectl-foregate")).parent().unwrap();
    let mut kubectl = std::process::Command::new(crate::support::process::tool("kubectl"));
    kubectl.env("PATH", folder).env("KUBECONFIG", "/nonexistent").args(["foregate", "explain", "status/crash-loop"]);
    assert_says(&crate::support::process::run(&mut kubectl, "").ok().stdout, &["CrashLoopBackOff"]);
}
