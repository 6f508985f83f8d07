//! `wait` on a real control plane. The tests play the kubelet; `kubelet/wait.rs` has a real one.

use std::collections::BTreeSet;

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::api_proxy::{ApiProxy, Fate, is_watch};
use crate::support::manifests::*;
use crate::support::process::{Daemon, foregate_command};
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually, foregate};
use crate::why::assert_cause;

fn with_node() -> ControlPlane {
    let plane = ControlPlane::start();
    plane.apply(&stream(&[node("a", json!({}), json!([]))])).ok();
    plane
}

fn web() -> Value {
    deployment("web", json!({"readinessProbe": {"tcpSocket": {"port": 8080}}}), json!({}))
}

fn set_status(app: &str, status: &Value, plane: &ControlPlane) {
    let pod = eventually("the pod is bound", || plane.pods_of(app).pop().filter(|pod| pod["spec"]["nodeName"] == "a"));
    let path = format!("/api/v1/namespaces/default/pods/{}/status", pod["metadata"]["name"].as_str().unwrap());
    plane.call("PATCH", &path, &json!({"status": status})).ok();
}

fn ready() -> Value {
    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
}

fn without_image() -> Value {
    let waiting = json!({"reason": "ErrImagePull", "message": "example.com/app:1: not found"});
    let container = json!({"name": "main", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": waiting}});
    json!({"phase": "Pending", "containerStatuses": [container]})
}

/// A `wait` that runs beside the test, and has begun to wait.
fn start(arguments: &[&str], kubeconfig: &str, plane: &ControlPlane) -> Daemon {
    let mut command = foregate_command();
    command.args(["wait", "--kubeconfig", kubeconfig]).args(arguments);
    let running = Daemon::start(&mut command, &plane.folder().join(format!("wait-{}.log", fastrand::u32(..))));
    hear("waiting", &running);
    running
}

#[track_caller]
fn hear(words: &str, running: &Daemon) {
    eventually(words, || running.log().contains(words).then_some(()));
}

fn status_of(running: &mut Daemon) -> i32 {
    eventually("it ends", || running.child.try_wait().unwrap()).code().unwrap()
}

/// With the rights of Kubernetes' own role `view` and those to the periodic audit's reports, in one namespace.
fn tenant(plane: &ControlPlane) -> String {
    let kubeconfig = plane.account("default", "tenant");
    let resources = [
        "pods",
        "events",
        "services",
        "configmaps",
        "deployments",
        "replicasets",
        "statefulsets",
        "daemonsets",
        "jobs",
        "reports",
    ];
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"},
        "rules": [{"apiGroups": ["*"], "resources": resources, "verbs": ["list", "watch"]}],
    });
    plane.apply(&role.to_string()).ok();
    plane.kubectl("create rolebinding reader --role=reader --serviceaccount=default:tenant").ok();
    let may_list = || plane.kubectl("auth can-i list pods --as=system:serviceaccount:default:tenant").code == 0;
    eventually("the role applies", || may_list().then_some(()));
    kubeconfig
}

#[test]
fn it_outlives_a_restart_of_the_api_server() {
    let plane = with_node();
    plane.apply(&web().to_string()).ok();
    let mut running = start(&["deploy/web"], plane.kubeconfig.to_str().unwrap(), &plane);
    plane.restart_api_server();
    set_status("web", &ready(), &plane);
    assert_eq!(status_of(&mut running), 0, "{}", running.log());
    assert_says(
        &running.log(),
        &["trying again", "done    Deployment default/web has 1 of 1 pods available", "Done: 1 object"],
    );
}

#[test]
fn it_watches_one_namespace_and_lists_again_when_a_watch_has_expired() {
    let plane = with_node();
    plane.apply(&web().to_string()).ok();
    let proxy = ApiProxy::start(&plane);
    let mut running = start(&["deployment", "web"], &proxy.kubeconfig, &plane);
    let paths = proxy.take_paths();
    assert!(
        paths.iter().any(|path| is_watch(path) && path.starts_with("/api/v1/namespaces/default/pods")),
        "{paths:#?}"
    );

    proxy.treat(Fate::Expired, is_watch);
    proxy.cut_open_connections();
    eventually("a watch is refused", || proxy.take_paths().iter().any(|path| is_watch(path)).then_some(()));
    set_status("web", &ready(), &plane);
    proxy.heal();
    assert_eq!(status_of(&mut running), 0, "{}", running.log());
    let asked: BTreeSet<String> = [paths, proxy.take_paths()]
        .concat()
        .iter()
        .filter_map(|path| Some(path.split('?').next()?.to_owned()))
        .collect();
    let is_of_all = |path: &&String| {
        ["pods", "events", "secrets", "replicasets"].iter().any(|kind| path.ends_with(&format!("/v1/{kind}")))
    };
    assert_eq!(asked.iter().find(is_of_all), None);
}

#[test]
fn a_tenant_gets_the_cause_in_every_format() {
    let plane = with_node();
    let kubeconfig = tenant(&plane);
    let file = plane.file("app.yaml", &stream(&[web(), service("web", json!([{"port": 80, "targetPort": "http"}]))]));
    plane.kubectl(&format!("apply -f {file}")).ok();
    set_status("web", &without_image(), &plane);
    let formats = [
        ("text", "Root cause:\nerror[status/image-pull]"),
        ("json", r#""rule": "status/image-pull""#),
        ("github", "::error title=Foregate status/image-pull"),
        ("junit", "<failure"),
        ("markdown", "**Fails.**"),
        ("sarif", r#""ruleId": "status/image-pull""#),
        ("gitlab", r#""check_name": "status/image-pull""#),
    ];
    let all = formats.map(|(format, words)| (start(&["-f", &file, "--format", format], &kubeconfig, &plane), words));
    for (mut running, words) in all {
        assert_eq!(status_of(&mut running), 1, "{}", running.log());
        assert_says(&running.log(), &[words]);
    }
}

#[test]
fn a_helm_release_is_waited_for_and_the_timeout_says_what_is_left() {
    let plane = with_node();
    let admin = plane.kubeconfig.to_str().unwrap();
    std::fs::create_dir_all(plane.folder().join("shop/templates")).unwrap();
    plane.file("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let login =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"pin": "hunter2"}});
    plane.file(
        "shop/templates/all.yaml",
        &stream(&[with(web(), json!({"metadata": {"namespace": null}})), login]).substitute("}}", "} }"),
    );
    plane.run("helm", "install shop ./shop", "").ok();
    let wait = |release: &str, timeout: &str| {
        foregate(&["wait", "--release", release, "--timeout", timeout, "--format=json", "--kubeconfig", admin], "")
    };
    let late = wait("shop", "1s");
    assert_cause(&late, "status/unfinished", &["Deployment default/web is not done after", "--timeout"]);
    assert!(!late.stdout.contains("hunter2"));
    set_status("web", &ready(), &plane);
    wait("shop", "3m").ok();
    assert_says(&wait("shpo", "1s").stderr, &["no Helm release shpo"]);
}

#[test]
fn what_cannot_be_waited_for_is_an_error_with_its_cause() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&web().to_string()).ok();
    let admin = plane.kubeconfig.to_str().unwrap();
    let nobody = plane.account("default", "nobody");
    let broken = plane.file("broken.yaml", "kind: [");
    for (arguments, kubeconfig, words) in [
        (&["deploy/wbe"][..], admin, "the nearest names are web"),
        (&["web"], admin, "write it like deploy/api"),
        (&["deploy/web", "--timeout=soon"], admin, "write it like 90s"),
        (&["deploy/web", "--release=shop"], admin, "cannot be used with"),
        (&["-f", &broken], admin, "broken.yaml"),
        (&["deploy/web"], &nobody, "forbidden"),
    ] {
        let run = foregate(&[&["wait", "--kubeconfig", kubeconfig], arguments].concat(), "");
        assert_eq!(run.code, 2, "{arguments:?}");
        assert_says(&run.stderr, &[words]);
    }
}

#[test]
fn a_tenant_learns_why_a_pod_is_pending_from_the_scheduler_and_then_from_the_periodic_audit() {
    let plane = with_node();
    let kubeconfig = tenant(&plane);
    plane.apply(&deployment("web", cpu("150"), json!({})).to_string()).ok();
    let why = || foregate(&["why", "deploy/web", "--format=json", "--kubeconfig", &kubeconfig], "");
    let alone = eventually("the scheduler has refused the pod", || Some(why()).filter(|run| run.code == 1));
    assert_says(&alone.json()["cause"].to_string(), &["1 Insufficient cpu", "request less"]);

    plane.apply(&definition("openreports.io/v1alpha1", "Report", "Namespaced").to_string()).ok();
    let of_server = chart::apply(&plane, &["--set", "audit.interval=1s,webhook.enabled=false"]);
    let _server = Webhook::in_pod(&of_server, &["--audit-interval=1s"]).ready();
    let told = eventually("the audit is published", || Some(why()).filter(|run| run.stdout.contains("periodic audit")));
    assert_cause(&told, "schedule/too-large", &["150"]);
}
