//! The kubelet and the runtime quote commands, paths and values. None may reach a snapshot or a report.

use serde_json::{Value, json};

use crate::support::manifests::{pod, with};
use crate::support::{ControlPlane, assert_says, foregate};

const SECRET: &str = "s3cr3t";
const RUNC: &str = "failed to create containerd task: OCI runtime create failed: unable to start container process";

/// A pod whose container has a status, and a Warning Event about it.
fn break_pod(plane: &ControlPlane, name: &str, status: Value, reason: &str, message: &str) {
    let spec = json!({"nodeName": "a", "containers": [{"name": "main", "image": "registry.example.com/web:1"}]});
    plane.create(&with(pod(name, json!({}), json!({})), json!({"spec": spec}))).ok();
    let container = json!({"name": "main", "image": "web", "imageID": "", "ready": false, "restartCount": 3});
    let condition = json!({"type": "example.com/gate", "status": "False", "message": message});
    let status = json!({"phase": "Running", "containerStatuses": [with(container, status)], "conditions": [condition]});
    plane.call("PATCH", &format!("/api/v1/namespaces/default/pods/{name}/status"), &json!({"status": status})).ok();
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": "default"},
        "involvedObject": {"kind": "Pod", "name": name, "namespace": "default"},
        "type": "Warning", "reason": reason, "message": message, "count": 20,
    });
    plane.create(&event).ok();
}

#[test]
fn a_fault_is_explained_without_what_its_message_quotes() {
    let plane = ControlPlane::api_only(&[]);
    let starts = [
        ("flag", format!(r#"exec: "--password={SECRET}": executable file not found in $PATH"#), "not found in $PATH"),
        ("joined", format!(r#"exec: "PGPASSWORD={SECRET} psql": permission denied"#), "permission denied"),
        ("binary", format!(r#"invalid environment variable "KEY={SECRET}\x00{SECRET}""#), "binary value as a file"),
        ("unheard-of", format!("the moon is {SECRET}"), "`kubectl describe` shows the rest"),
    ];
    let mut expected = Vec::new();
    for (name, cause, told) in starts {
        let message = format!("{RUNC}: {cause}: unknown");
        let state = json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": message}});
        break_pod(&plane, name, json!({"state": state}), "Failed", &message);
        expected.push((name, told));
    }
    let probe = format!(
        r#"Readiness probe failed: Get "http://10.0.0.1:81/{SECRET}/up": dial tcp 10.0.0.1:81: connect: connection refused"#
    );
    break_pod(&plane, "probed", json!({"started": true, "state": {"running": {}}}), "Unhealthy", &probe);
    expected.push(("probed", "10.0.0.1:81: connect: connection refused"));

    let live = ["--kubeconfig", plane.kubeconfig.to_str().unwrap()];
    let snapshot = foregate(&[&["snapshot"], &live[..]].concat(), "").ok().stdout;
    assert!(!snapshot.contains(SECRET), "{snapshot}");
    let file = plane.file("snapshot.json", &snapshot);
    for source in [live, ["--cluster", &file]] {
        let audit = foregate(&[&["audit", "--format=json"], &source[..]].concat(), "").stdout;
        assert!(!audit.contains(SECRET), "{audit}");
        for (name, told) in &expected {
            let why = foregate(&[&["why", "pod", name], &source[..]].concat(), "").stdout;
            assert_says(&audit, &[told]);
            assert_says(&why, &[told]);
            assert!(!why.contains(SECRET), "{why}");
        }
    }
}

#[test]
fn why_quotes_no_password_of_the_url_that_it_is_given() {
    for login in [format!("me:12/{SECRET}"), format!("me:{SECRET}/1"), format!("me:/{SECRET}"), format!("me:{SECRET}")]
    {
        let run = foregate(&["why", &format!("https://{login}@nowhere.test/"), "--cluster=examples/cluster.yaml"], "");
        assert_eq!(run.code, 2);
        assert!(!run.stderr.contains(SECRET), "{}", run.stderr);
    }
}
