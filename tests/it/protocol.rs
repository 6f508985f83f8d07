//! The server on its own: HTTP, modes and shutdown.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::{free_port, run};
use crate::support::webhook::review;
use crate::support::{Webhook, assert_says};

fn serve(config: &str, arguments: &[&str]) -> Webhook {
    let cluster = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cluster, two_pools()).unwrap();
    Webhook::spawn(config, &[&["--cluster", cluster.path().to_str().unwrap()], arguments].concat()).ready()
}

fn huge() -> Value {
    deployment("huge", cpu("150"), json!({}))
}

#[test]
fn a_body_that_is_no_review_gets_a_400_and_the_server_goes_on() {
    let webhook = serve("", &[]);
    let old_version = with(review(&huge()), json!({"apiVersion": "admission.k8s.io/v1beta1"})).to_string();
    let no_request = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}).to_string();
    for (body, why) in [
        ("", "not JSON"),
        ("{\"apiVersion\"", "not JSON"),
        ("7", "found a number"),
        (&no_request, "missing field `request`"),
        (&old_version, "apiVersion must be"),
    ] {
        for path in ["/validate", "/mutate"] {
            let answer = webhook.post(path, body);
            assert_eq!(answer.status, 400);
            assert_says(&answer.body, &["not an AdmissionReview", why]);
        }
    }
    let answer = webhook.review("/validate", &huge());
    assert_eq!((&answer["uid"], &answer["allowed"]), (&json!("uid-1"), &json!(false)));
}

#[test]
fn what_is_not_ours_to_judge_passes_in_silence() {
    let webhook = serve("", &[]);
    let silent = json!({"uid": "uid-1", "allowed": true});
    for change in
        [json!({"operation": "DELETE"}), json!({"subResource": "status"}), json!({"kind": {"group": "example.com"}})]
    {
        assert_eq!(
            webhook.post("/validate", &with(review(&huge()), json!({"request": change})).to_string()).json()["response"],
            silent
        );
    }
    let novel = with(
        deployment("new", json!({"fromTheFuture": [1]}), json!({"tolerations": null})),
        json!({"metadata": {"annotations": {"big": "x".repeat(3 << 20)}}}),
    );
    assert_eq!(webhook.review("/validate", &novel), silent);
}

#[test]
fn warn_mode_neither_denies_nor_patches() {
    let webhook = serve("tolerableTaints: [dedicated]", &["--mode", "warn"]);
    let answer = webhook.review("/validate", &huge());
    assert_eq!(answer["allowed"], true);
    assert_says(answer["warnings"][0].as_str().unwrap(), &["[schedule/too-large]"]);
    assert_eq!(
        webhook.review("/mutate", &pod("job", json!({}), json!({"nodeSelector": {"pool": "batch"}})))["patch"],
        Value::Null
    );
}

#[test]
fn an_unsynced_server_is_unready_and_allows_with_a_warning() {
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let cluster = json!({"name": "c", "cluster": {"server": format!("http://127.0.0.1:{}", free_port())}});
    std::fs::write(&kubeconfig, json!({"current-context": "c", "clusters": [cluster], "contexts": [{"name": "c", "context": {"cluster": "c"}}]}).to_string()).unwrap();
    let webhook = Webhook::spawn("", &["--kubeconfig", kubeconfig.path().to_str().unwrap()]);
    assert_eq!((webhook.admin("/healthz").status, webhook.admin("/readyz").status), (200, 503));
    let answer = webhook.review("/validate", &huge());
    assert_eq!(answer["allowed"], true);
    assert_says(&answer["warnings"].to_string(), &["still reading the cluster"]);
    assert_says(&webhook.admin("/metrics").body, &["foregate_trouble_total{reason=\"unsynced\"} 1"]);
}

#[test]
fn sigterm_ends_it_cleanly_and_every_log_line_is_json() {
    let mut webhook = serve("", &[]);
    webhook.review("/validate", &huge());
    run(std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", webhook.daemon.child.id())]), "").ok();
    assert!(webhook.daemon.child.wait().unwrap().success());
    let lines: Vec<Value> = webhook.daemon.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["rule"] == "schedule/too-large" && line["action"] == "deny"), "{lines:?}");
}
