//! The periodic audit deletes what it has published only when the fault is cured.

use serde_json::{Value, json};

use super::huge;
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, chart, eventually};

fn events_in(plane: &ControlPlane, namespace: &str) -> Vec<Value> {
    let path = format!("/api/v1/namespaces/{namespace}/events?fieldSelector=reason%3DForegate");
    plane.get(&path)["items"].as_array().unwrap().clone()
}

/// Waits for an audit that began after now.
fn await_audit(server: &Webhook) {
    for _ in 0..2 {
        let audits = || server.daemon.log().matches("audited the cluster").count();
        let before = audits();
        eventually("an audit ends", || (audits() > before).then_some(()));
    }
}

#[test]
fn a_namespace_with_very_many_findings_leaves_room_for_the_others() {
    let plane = ControlPlane::api_only(&[]);
    let placed = |object, namespace: &str| with(object, json!({"metadata": {"namespace": namespace}}));
    // A warning, which every error of the other namespace comes before.
    let orphan = placed(service("orphan", json!([{"port": 80}])), "quiet");
    plane.apply(&(two_pools() + &stream(&[namespace("foregate"), namespace("quiet"), orphan]))).ok();
    for at in 0..505 {
        plane.create(&deployment(&format!("huge-{at}"), cpu("150"), json!({}))).ok();
    }
    let server = Webhook::in_pod(plane.kubeconfig.to_str().unwrap(), &["--audit-interval=1h"]).ready();
    eventually("an audit ends", || server.daemon.log().contains("audited the cluster").then_some(()));
    assert_eq!([events_in(&plane, "quiet").len(), events_in(&plane, "default").len()], [1, 499]);
}

#[test]
fn a_list_that_fails_cures_nothing_and_holds_up_no_other_cure() {
    let plane = ControlPlane::api_only(&[]);
    let definitions = [
        definition("openreports.io/v1alpha1", "Report", "Namespaced"),
        definition("monitoring.coreos.com/v1", "ServiceMonitor", "Namespaced"),
    ];
    let outside = json!({"spec": {"type": "ExternalName", "externalName": "example.com", "selector": null}});
    let namesake = with(service("lost", json!([{"port": 80}])), outside);
    plane.apply(&(two_pools() + &stream(definitions.iter().chain([&huge(), &namesake])))).ok();
    let monitor = json!({
        "apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "lost", "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": "nothing"}}},
    });
    eventually("monitors are served", || (plane.create(&monitor).status == 201).then_some(()));
    let kubeconfig = chart::apply(&plane, &["--set", "audit.interval=1s,webhook.enabled=false"]);
    let server = Webhook::in_pod(&kubeconfig, &["--audit-interval=1s"]).ready();
    let published = || {
        let report =
            plane.call("GET", "/apis/openreports.io/v1alpha1/namespaces/default/reports/foregate", &Value::Null);
        [events_in(&plane, "default").len(), report.json()["results"].as_array().map_or(0, Vec::len)]
    };
    eventually("both faults are published", || (published() == [2, 2]).then_some(()));

    // The stored monitor must now be converted, by a webhook that is not there. Its list gets a 500.
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/servicemonitors.monitoring.coreos.com";
    let served = plane.get(path)["spec"]["versions"][0].take();
    let versions =
        [with(served.clone(), json!({"storage": false})), with(served, json!({"name": "v2", "storage": true}))];
    plane.call("PATCH", path, &json!({"spec": {"versions": versions}})).ok();
    let list = || plane.call("GET", "/apis/monitoring.coreos.com/v1/servicemonitors", &Value::Null).status;
    eventually("the monitor is stored as v2", || {
        let touch = json!({"metadata": {"annotations": {"touched": jiff::Timestamp::now().to_string()}}});
        let answer =
            plane.call("PATCH", "/apis/monitoring.coreos.com/v2/namespaces/default/servicemonitors/lost", &touch);
        (answer.status == 200).then_some(())
    });
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}});
    plane.call("PATCH", path, &json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}})).ok();
    eventually("the list fails", || (list() >= 429).then_some(()));
    plane.kubectl("delete deployment huge").ok();
    await_audit(&server);
    assert_eq!(published(), [1, 1]);
    assert_eq!(events_in(&plane, "default")[0]["involvedObject"]["name"], "lost");

    plane.call("PATCH", path, &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}})).ok();
    let stored = "/apis/monitoring.coreos.com/v1/namespaces/default/servicemonitors/lost";
    eventually("the monitor is deleted", || (plane.call("DELETE", stored, &Value::Null).status == 200).then_some(()));
    eventually("it is cleared", || (published() == [0, 0]).then_some(()));
}
