//! What cannot be read is unknown, and an odd object spoils nothing but itself.

use serde_json::{Value, json};

use crate::support::api_proxy::{ApiProxy, Fate};
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};

#[test]
fn a_kind_that_was_never_readable_is_not_taken_for_empty() {
    let plane = ControlPlane::api_only(&[]);
    let meshed = with(namespace("meshed"), json!({"metadata": {"labels": {"istio-injection": "enabled"}}}));
    let inside = |object: Value| with(object, json!({"metadata": {"namespace": "meshed"}}));
    let serving = |kind: &str, app: &str, port: &str| {
        let ports = json!({"ports": [{"name": port, "containerPort": 8080}]});
        with(deployment(app, ports, json!({})), json!({"kind": kind, "metadata": {"name": format!("{app}-{port}")}}))
    };
    let to_web = |app| service(app, json!([{"port": 80, "targetPort": "web"}]));
    let stored = [
        meshed,
        inside(serving("Deployment", "api", "http")),
        serving("StatefulSet", "one", "http"),
        serving("DaemonSet", "one", "web"),
        serving("StatefulSet", "two", "http"),
        serving("Deployment", "two", "web"),
    ];
    plane.apply(&(two_pools() + &stream(&stored))).ok();
    for (path, kind, object) in [
        ("/api/v1/namespaces?", "Namespaces", inside(to_web("api"))),
        ("/apis/apps/v1/daemonsets?", "DaemonSets", to_web("one")),
        ("/apis/apps/v1/deployments?", "Deployments", to_web("two")),
    ] {
        let proxy = ApiProxy::start(&plane);
        proxy.treat(Fate::Answered(403), move |asked| asked.starts_with(path));
        let answer = Webhook::spawn("", &["--kubeconfig", &proxy.kubeconfig]).ready().review("/validate", &object);
        assert_eq!(answer["allowed"], true, "{answer}");
        assert_says(&answer["warnings"].to_string(), &[kind, "forbidden"]);
    }
}

#[test]
fn without_nodes_a_workload_is_admitted_with_a_warning_and_counted() {
    let plane = ControlPlane::api_only(&[]);
    let kubeconfig = crate::support::chart::apply(&plane, &["--set", "webhook.enabled=false"]);
    let mut role = plane.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/foregate");
    for rule in role["rules"].as_array_mut().unwrap() {
        rule["resources"].as_array_mut().unwrap().retain(|resource| resource != "nodes");
    }
    plane.call("PUT", "/apis/rbac.authorization.k8s.io/v1/clusterroles/foregate", &role).ok();
    plane.apply(&two_pools()).ok();
    let webhook = Webhook::spawn("", &["--kubeconfig", &kubeconfig]).ready().register(&plane);
    plane.apply(&deployment("huge", cpu("999"), json!({})).to_string()).warned(&[
        "not fully checked",
        "Nodes",
        "forbidden",
    ]);
    webhook.await_metric("foregate_trouble_total{reason=\"unknown\"} 1");
    webhook.await_metric("foregate_kind_known{group=\"\",kind=\"Node\"} 0");
}

#[test]
fn an_odd_object_is_set_aside_by_itself() {
    let plane = ControlPlane::api_only(&[]);
    plane
        .apply(
            &(two_pools()
                + &stream(&[namespace("other"), definition("argoproj.io/v1alpha1", "Rollout", "Namespaced")])),
        )
        .ok();
    let odd = |changes| {
        with(with(deployment("odd", json!({}), json!({})), json!({"metadata": {"namespace": "other"}})), changes)
    };
    let numeric = json!({"template": {"metadata": {"labels": {"version": 1}}}});
    let rollout = odd(json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "spec": numeric}));
    eventually("Rollouts are served", || (plane.create(&rollout).status == 201).then_some(()));
    plane.create(&odd(json!({"spec": {"template": {"metadata": {"creationTimestamp": "9999-12-31T23:59:59Z"}}}}))).ok();
    let data = json!({"spec": {"template": "a string"}});
    plane.create(&odd(json!({"kind": "ControllerRevision", "spec": null, "revision": 1, "data": data}))).ok();

    let set = |amount| with(deployment("db", cpu(amount), json!({})), json!({"kind": "StatefulSet"}));
    let old = plane.create(&set("150")).ok().json();
    let owners = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": old["metadata"]["uid"], "controller": true}]);
    let revision = json!({
        "apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": {"name": "db-1", "namespace": "default", "ownerReferences": owners},
        "revision": 1, "data": {"spec": {"template": old["spec"]["template"]}},
    });
    plane.create(&revision).ok();
    let update = |amount| plane.run("kubectl", "replace -f -", &set(amount).to_string());
    update("1").ok();

    let webhook = Webhook::install(&plane, "", &[]);
    for (group, kind) in [("argoproj.io", "Rollout"), ("apps", "Deployment"), ("apps", "ControllerRevision")] {
        webhook.await_metric(&format!("foregate_kind_known{{group=\"{group}\",kind=\"{kind}\"}} 1"));
        webhook.await_metric(&format!("foregate_objects_set_aside{{group=\"{group}\",kind=\"{kind}\"}} 1"));
        assert_says(&webhook.daemon.log(), &["set aside an object", &format!("{kind} other/odd")]);
    }
    update("160").rejected(&["schedule/too-large"]);
    update("150").warned(&["schedule/too-large"]);
    let audit = foregate(&["audit", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], "");
    assert_says(&(audit.stdout + &audit.stderr), &["Rollout other/odd", "StatefulSet default/db will stay Pending"]);

    plane.call("DELETE", "/apis/apps/v1/namespaces/other/deployments/odd", &Value::Null).ok();
    eventually("it is forgotten", || {
        (!webhook.admin("/metrics").body.contains("aside{group=\"apps\",kind=\"Deployment\"} 1")).then_some(())
    });
}

#[test]
fn an_optional_kind_whose_conversion_webhook_is_down_does_not_hold_up_the_start() {
    let plane = ControlPlane::api_only(&[]);
    let mut rollouts = definition("argoproj.io/v1alpha0", "Rollout", "Namespaced");
    plane.apply(&(two_pools() + &stream([&rollouts]))).ok();
    let stored =
        with(deployment("api", json!({}), json!({})), json!({"apiVersion": "argoproj.io/v1alpha0", "kind": "Rollout"}));
    eventually("Rollouts are served", || (plane.create(&stored).status == 201).then_some(()));
    let old = rollouts["spec"]["versions"][0].take();
    let hook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}});
    let versions = [with(old.clone(), json!({"name": "v1alpha1"})), with(old, json!({"storage": false}))];
    let spec = json!({"spec": {"versions": versions, "conversion": {"strategy": "Webhook", "webhook": hook}}});
    plane.call("PATCH", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/rollouts.argoproj.io", &spec).ok();
    eventually("Rollouts cannot be listed", || {
        let status = plane.call("GET", "/apis/argoproj.io/v1alpha1/rollouts", &Value::Null).status;
        (status == 429 || status >= 500).then_some(())
    });

    let webhook = Webhook::install(&plane, "", &[]);
    webhook.await_metric("foregate_kind_known{group=\"argoproj.io\",kind=\"Rollout\"} 0");
    plane.apply(&deployment("huge", cpu("150"), json!({})).to_string()).rejected(&["schedule/too-large"]);
}
