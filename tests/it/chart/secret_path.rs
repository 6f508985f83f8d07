//! With the default chart, only the API server can ask for a review.

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually, foregate};

const KINDS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

fn huge() -> Value {
    deployment("huge", cpu("150"), json!({}))
}

fn replica(plane: &ControlPlane) -> Webhook {
    Webhook::in_pod(&plane.account("foregate", "foregate"), &["--tls-host=foregate.foregate.svc"]).ready()
}

fn hooks(plane: &ControlPlane, kind: &str) -> Vec<Value> {
    plane.get(&format!("/apis/admissionregistration.k8s.io/v1/{kind}/foregate"))["webhooks"].as_array().unwrap().clone()
}

/// Those of the mutating, the validating and the impact webhook. An absent one is empty.
fn paths(plane: &ControlPlane) -> Vec<String> {
    let all = KINDS.iter().flat_map(|kind| hooks(plane, kind));
    all.map(|hook| hook["clientConfig"]["service"]["path"].as_str().unwrap_or_default().to_owned()).collect()
}

fn await_secret_paths(plane: &ControlPlane) -> Vec<String> {
    eventually("the paths hold the secret", || {
        let secret = chart::stored(plane, "path-secret")?;
        let found = paths(plane);
        let owners = plane.kubectl(&format!("get {} -o json --show-managed-fields", KINDS.join(","))).ok().stdout;
        (found.iter().all(|path| path.ends_with(&secret)) && !owners.contains("foregate-path")).then_some(found)
    })
}

fn assert_plain_paths(plane: &ControlPlane) {
    assert!(paths(plane).iter().all(|path| path == "/mutate" || path == "/validate"), "{:?}", paths(plane));
}

/// The status that a pod gets which calls the server itself.
fn status(plane: &ControlPlane, server: &Webhook, path: &str) -> u16 {
    chart::call(plane, server, path, &review(&huge())).status
}

fn await_status(plane: &ControlPlane, server: &Webhook, path: &str, expected: u16) {
    eventually(&format!("{path} answers {expected}"), || (status(plane, server, path) == expected).then_some(()));
}

/// A pod behind the chart's Service, named after its ReplicaSet.
fn add_pod(plane: &ControlPlane, hash: &str) {
    let mut labels = plane.get("/api/v1/namespaces/foregate/services/foregate")["spec"]["selector"].take();
    labels["pod-template-hash"] = json!(hash);
    let spec = plane.get("/apis/apps/v1/namespaces/foregate/deployments/foregate")["spec"]["template"]["spec"].take();
    let metadata = json!({"name": hash, "namespace": "foregate", "labels": labels});
    plane.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).ok();
}

#[test]
fn the_api_server_gets_a_review_and_a_pod_does_not() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    chart::apply(&plane, &[]);
    let server = replica(&plane);
    let first = await_secret_paths(&plane);

    // The Service now leads to the server on loopback.
    let mut service = plane.get("/api/v1/namespaces/foregate/services/foregate");
    service["spec"] = json!({"type": "ExternalName", "externalName": "localhost"});
    plane.call("PUT", "/api/v1/namespaces/foregate/services/foregate", &service).ok();
    let port: u16 = server.url.rsplit(':').next().unwrap().parse().unwrap();
    for kind in KINDS {
        let moved = |hook: &Value| json!({"name": hook["name"], "clientConfig": {"service": {"port": port}}});
        let patch = json!({"webhooks": Vec::from_iter(hooks(&plane, kind).iter().map(moved))});
        plane.kubectl(&format!("patch {kind} foregate -p {patch}")).ok();
    }
    let await_denial = || {
        let create = || plane.call("POST", "/apis/apps/v1/namespaces/default/deployments?dryRun=All", &huge());
        eventually("the API server is told to deny", || create().body.contains("schedule/too-large").then_some(()));
    };
    await_denial();
    for path in ["/validate", "/mutate", "/validate/0123", &first[1][..first[1].len() - 1]] {
        assert_eq!(status(&plane, &server, path), 403, "{path}");
    }
    let secret = chart::stored(&plane, "path-secret").unwrap();
    let snapshot = foregate(&["snapshot", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "").ok().stdout;
    assert_says(&snapshot, &["validate.foregate.dev"]);
    assert!(![snapshot, server.daemon.log(), server.admin("/metrics").body].concat().contains(&secret));

    // After a leak, deleting the Secret ends the old path.
    plane.kubectl("delete -n foregate secret foregate-tls").ok();
    eventually("the paths are new", || (await_secret_paths(&plane) != first).then_some(()));
    eventually("the new CA is served", || chart::try_call(&plane, &server, "/validate", &Value::Null));
    await_denial();
    assert_eq!([status(&plane, &server, &first[1]), status(&plane, &server, "/validate")], [403, 403]);
}

#[test]
fn an_upgrade_keeps_the_plain_paths_while_an_old_replica_runs_and_a_rollback_brings_them_back() {
    let additions = chart::RELEASED.edit("/v1/", "/v1-additions/");
    // Helm 3 applies on the client's side, and Helm 4 goes on doing so for a release that it takes over.
    for (released, is_server_side) in [(chart::RELEASED, false), (&additions, true)] {
        let plane = chart::plane();
        chart::upgrade(&plane, released, &format!("--server-side={is_server_side}")).ok();
        let under_released_chart = replica(&plane);
        assert_eq!(status(&plane, &under_released_chart, "/validate"), 200);
        assert_plain_paths(&plane);
        drop(under_released_chart);

        add_pod(&plane, "old");
        chart::upgrade(&plane, chart::PATH, "--reuse-values").ok();
        add_pod(&plane, "new");
        let server = replica(&plane);
        assert_plain_paths(&plane);
        assert_eq!(status(&plane, &server, "/validate"), 200);

        plane.kubectl("delete -n foregate pod old").ok();
        let secret_paths = await_secret_paths(&plane);
        await_status(&plane, &server, "/validate", 403);
        assert_eq!(status(&plane, &server, &secret_paths[1]), 200);
        chart::upgrade(&plane, chart::PATH, "--reuse-values").ok();
        assert_eq!(await_secret_paths(&plane), secret_paths);
        assert!(!plane.run("helm", "get manifest foregate -n foregate", "").ok().stdout.contains(&secret_paths[1]));

        add_pod(&plane, "old");
        plane.run("helm", "rollback foregate 1 -n foregate", "").ok();
        await_status(&plane, &server, "/validate", 200);
        assert_plain_paths(&plane);
    }
}

#[test]
fn applied_manifests_get_the_plain_paths_until_the_rollout_ends() {
    let plane = chart::plane();
    chart::apply(&plane, &["--set", "tls.secretPath=false"]);
    assert_plain_paths(&plane);
    add_pod(&plane, "old");
    add_pod(&plane, "new");
    chart::apply(&plane, &[]);
    let server = replica(&plane);
    assert_plain_paths(&plane);
    assert_eq!(status(&plane, &server, "/validate"), 200);
    plane.kubectl("delete -n foregate pod old").ok();
    let secret_paths = await_secret_paths(&plane);

    // A later rollout opens nothing, and neither does the emergency switch.
    add_pod(&plane, "newer");
    chart::apply(&plane, &[]);
    assert_eq!(status(&plane, &replica(&plane), "/validate"), 403);
    assert_eq!(paths(&plane), secret_paths);
    plane.kubectl(&format!("delete {} foregate", KINDS.join(","))).ok();
    assert_eq!(status(&plane, &replica(&plane), "/validate"), 403);
}
