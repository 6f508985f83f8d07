//! Warnings on deletions and on writes that strand what runs, through the chart's own webhook rules.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, chart, eventually};

fn holder(kind: &str, name: &str, keys: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": keys})
}

fn reading(name: &str, map: &str) -> Value {
    deployment(
        name,
        json!({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": map, "key": "a"}}}]}),
        json!({}),
    )
}

/// The chart, with the server on loopback in place of its pods.
fn install(values: &str) -> (ControlPlane, Webhook) {
    let plane = ControlPlane::start();
    plane.apply(&stream(&[node("a", json!({}), json!([])), ingress_class()])).ok();
    let server = Webhook::in_pod(&chart::apply(&plane, &["--set", "webhook.enabled=false"]), &[]).ready();
    plane.apply(&chart::on_loopback(values, &server)).ok();
    plane.apply(&stream(&[holder("ConfigMap", "sentinel", json!({"a": "1"})), reading("sentinel", "sentinel")])).ok();
    await_warning(&plane, "delete configmap sentinel", "foregate");
    (plane, server)
}

/// A victim that is only moments old may not be in the cache yet.
#[track_caller]
fn await_warning(plane: &ControlPlane, command: &str, words: &str) -> String {
    eventually(&format!("`{command}` warns of {words}"), || {
        Some(plane.kubectl(&format!("{command} --dry-run=server")).ok().stderr).filter(|text| text.contains(words))
    })
}

#[test]
fn deletions_and_writes_name_their_victims() {
    let (plane, server) = install("webhook: {impact: {secrets: true}}");
    let maps = ["settings", "unused"].map(|name| holder("ConfigMap", name, json!({"a": "1", "b": "2"})));
    let readers = ["api", "cart", "pay", "web"].map(|name| reading(name, "settings"));
    let login = deployment(
        "login",
        json!({"envFrom": [{"secretRef": {"name": "keys"}}]}),
        json!({"serviceAccountName": "login"}),
    );
    let others =
        [holder("Secret", "keys", json!({"a": "aHVudGVyMg=="})), holder("ServiceAccount", "login", Value::Null), login];
    let front = [service("web", json!([{"port": 80, "targetPort": 8080}])), ingress("door", "web", 80)];
    plane.apply(&stream(maps.iter().chain(&readers).chain(&others).chain(&front))).ok();

    let warning = await_warning(&plane, "delete configmap settings", "keeps running");
    let victims = "deleting ConfigMap default/settings breaks 4 objects: Deployment default/api, Deployment default/cart, Deployment default/pay and 1 more";
    assert_says(&warning, &[victims, "at its next restart", "ConfigMap settings does not exist"]);
    assert_eq!(plane.kubectl("delete configmap unused").ok().stderr, "");
    await_warning(&plane, "delete service web", "Ingress default/door");
    await_warning(&plane, "delete ingressclass nginx", "Ingress default/door");
    await_warning(&plane, "delete serviceaccount login", "replacements of its pods will be refused");
    await_warning(&plane, "delete secret keys", "Deployment default/login");
    await_warning(
        &plane,
        "create quota team --hard=limits.memory=8Gi",
        "Deployment default/api keeps running, but replacements",
    );
    assert_eq!(plane.kubectl("create quota team --hard=pods=100").ok().stderr, "");
    await_warning(
        &plane,
        "label namespace default pod-security.kubernetes.io/enforce=restricted",
        "foregate [rollout/pod-security]",
    );
    await_warning(&plane, r#"patch configmap settings --type=merge -p {"data":{"a":null}}"#, "has no key a");
    assert_eq!(plane.kubectl(r#"patch configmap settings --type=merge -p {"data":{"b":null}}"#).ok().stderr, "");
    let shut = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "shut"}, "spec": {"podSelector": {}}});
    plane
        .apply(&shut.to_string())
        .warned(&["applying NetworkPolicy default/shut breaks 1 object: Service default/web"]);

    // The deletion goes through, and what was broken already is not told of again.
    plane.kubectl("delete configmap settings").warned(&["4 objects"]);
    assert_eq!(plane.kubectl("create quota other --hard=pods=200").ok().stderr, "");
    assert!(!["hunter2", "aHVudGVyMg"].iter().any(|value| server.daemon.log().contains(value)));

    // Busy objects are not sent at all.
    let calls = || {
        let metrics = plane.call("GET", "/metrics", &Value::Null).body;
        let is_count = |line: &&str| {
            line.starts_with("apiserver_admission_webhook_request_total") && line.contains("impact.foregate.dev")
        };
        Vec::from_iter(metrics.lines().filter(is_count).map(str::to_owned))
    };
    let so_far = calls();
    let record = with(
        holder("Secret", "sh.helm.release.v1.shop.v1", json!({"a": ""})),
        json!({"metadata": {"labels": {"owner": "helm"}}}),
    );
    plane.apply(&stream(&[record, holder("ConfigMap", "sentinel", json!({"a": "2"}))])).ok();
    plane.kubectl("delete secret sh.helm.release.v1.shop.v1").ok();
    assert_eq!((calls(), so_far.is_empty()), (so_far, false));
}

#[test]
fn a_release_is_upgraded_and_uninstalled_in_silence() {
    let (plane, _server) = install("");
    std::fs::create_dir_all(plane.folder().join("shop/templates")).unwrap();
    plane.file("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let release = |map: &str, key: &str| {
        let variables = json!([
            {"name": "A", "valueFrom": {"configMapKeyRef": {"name": map, "key": "a"}}},
            {"name": "B", "valueFrom": {"configMapKeyRef": {"name": "fixed", "key": key}}},
            {"name": "WEB", "value": "http://web.default.svc"},
        ]);
        let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        let web =
            deployment("web", json!({"env": variables}), json!({"serviceAccountName": "web", "volumes": volumes}));
        let template = with(
            web["spec"]["template"].clone(),
            json!({"metadata": {"labels": {"app": "nightly"}}, "spec": {"restartPolicy": "Never"}}),
        );
        let claim = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
        let objects = [
            holder("ConfigMap", map, json!({"a": "1"})),
            holder("ConfigMap", "fixed", json!({key: "1"})),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}),
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim}),
            json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": template}}}}),
            web,
            service("web", json!([{"port": 80, "targetPort": 8080}])),
            ingress("door", "web", 80),
        ];
        plane.file("shop/templates/all.yaml", &stream(&objects));
        plane.run("helm", "upgrade --install shop ./shop", "").ok().stderr
    };
    release("site-7d9c5b4f8k", "old");
    // One object of it, deleted by hand, is still missed.
    await_warning(&plane, "delete configmap fixed", "breaks 2 objects");
    await_warning(&plane, "delete service web", "Ingress default/door");
    let upgrade = release("site-m2h6t9bb5c", "new");
    assert!(!upgrade.contains("[impact]"), "{upgrade}");
    assert_eq!(plane.run("helm", "uninstall shop", "").ok().stderr, "");
}
