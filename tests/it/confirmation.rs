//! A cache that lags never denies, and reading again is cheap.

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::api_proxy::{ApiProxy, Fate, is_watch};
use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, eventually};

fn install_behind_proxy(plane: &ControlPlane) -> (ApiProxy, Webhook) {
    let proxy = ApiProxy::start(plane);
    let webhook = Webhook::spawn("", &["--kubeconfig", &proxy.kubeconfig]).ready().register(plane);
    (proxy, webhook)
}

fn dry_run(plane: &ControlPlane, object: &Value) -> crate::support::process::Run {
    plane.run("kubectl", "create --validate=false --dry-run=server -f -", &object.to_string())
}

#[test]
fn without_the_api_server_what_the_cache_holds_against_an_object_only_warns() {
    let plane = ControlPlane::api_only(&[]);
    let quota = json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small", "namespace": "default"},
        "spec": {"hard": {"requests.cpu": "1"}},
    });
    let web = with(service("web", json!([{"name": "http", "port": 80}])), json!({"spec": {"selector": null}}));
    plane.apply(&(two_pools() + &stream([&quota, &web, &ingress_class()]))).ok();
    let (proxy, _webhook) = install_behind_proxy(&plane);
    let cases = [(deployment("api", cpu("2"), json!({})), "quota/exceeded"), (ingress("door", "web", 81), "ingress/")];
    cases.iter().for_each(|(object, rule)| dry_run(&plane, object).rejected(&[rule]));

    // First the watches seem well and only the second reads fail; then all is seen to be broken.
    proxy.treat(Fate::Stalled, |_| true);
    plane.kubectl("delete quota small").ok();
    let ports = json!({"spec": {"ports": [{"name": "http", "port": 80}, {"name": "other", "port": 81}]}});
    plane.call("PATCH", "/api/v1/namespaces/default/services/web", &ports).ok();
    cases.iter().for_each(|(object, rule)| dry_run(&plane, object).warned(&[rule, "could not be confirmed"]));
    proxy.treat(Fate::Cut, |_| true);
    proxy.cut_open_connections();
    cases.iter().for_each(|(object, rule)| dry_run(&plane, object).warned(&[rule, "could not be confirmed"]));
}

/// A mutating webhook that Foregate does not know, and that sees the pods of some namespaces.
fn resizer(namespaces: Value) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {"name": "resizer"},
        "webhooks": [{
            "name": "resizer.example.com", "clientConfig": {"url": "https://127.0.0.1:1/"}, "failurePolicy": "Ignore",
            "admissionReviewVersions": ["v1"], "sideEffects": "None", "namespaceSelector": namespaces,
            "rules": [{"operations": ["CREATE"], "apiVersions": ["v1"], "apiGroups": [""], "resources": ["pods"]}],
        }],
    })
}

#[test]
fn a_mutating_webhook_that_was_added_a_moment_ago_counts() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let _webhook = Webhook::install(&plane, "", &[]);
    let huge = deployment("huge", cpu("150"), json!({}));
    let apply = || plane.call("POST", "/apis/apps/v1/namespaces/default/deployments?dryRun=All", &huge);
    for _ in 0..100 {
        eventually("it is denied without the webhook", || (apply().status != 201).then_some(()));
        plane.create(&resizer(json!({}))).ok();
        apply().ok();
        plane
            .call("DELETE", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/resizer", &Value::Null)
            .ok();
    }
}

#[test]
fn a_kind_that_the_api_server_has_switched_off_is_not_asked_for_in_each_review() {
    const REVIEWS: usize = 100;
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&two_pools()).ok();
    let (proxy, webhook) = install_behind_proxy(&plane);
    let huge = with(deployment("huge", cpu("150"), json!({})), json!({"metadata": {"namespace": "default"}}));
    proxy.take_paths();
    (0..REVIEWS).for_each(|_| assert_eq!(webhook.review("/validate", &huge)["allowed"], false));
    let paths = proxy.take_paths();
    let asked = |part: &str| paths.iter().filter(|path| path.split('?').next().unwrap().ends_with(part)).count();
    // A CRD may come with any apply. The watches look for both now and then.
    assert!(asked("/apis/karpenter.sh") >= REVIEWS, "{paths:#?}");
    assert!(asked("/apis/admissionregistration.k8s.io") < REVIEWS, "{paths:#?}");
}

#[test]
fn a_namespace_that_was_labelled_a_moment_ago_counts() {
    let plane = ControlPlane::api_only(&[]);
    let resizer = resizer(json!({"matchLabels": {"resize": "on"}}));
    let inside = |name: &str, object: Value| with(object, json!({"metadata": {"namespace": name}}));
    let names: Vec<String> = (0..8).map(|n| format!("team-{n}")).collect();
    plane.apply(&(two_pools() + &stream([&resizer]))).ok();
    for name in &names {
        plane.create(&namespace(name)).ok();
        plane.create(&inside(name, deployment("api", json!({}), json!({})))).ok();
    }
    let (proxy, _webhook) = install_behind_proxy(&plane);
    let cases = [
        (
            json!({"istio-injection": "enabled"}),
            "/api/v1/namespaces/NAME/services",
            service("api", json!([{"port": 80, "targetPort": 15020}])),
        ),
        (
            json!({"resize": "on"}),
            "/apis/apps/v1/namespaces/NAME/deployments",
            deployment("huge", cpu("150"), json!({})),
        ),
    ];
    let client = |name: &str, rounds: usize| {
        for (labels, path, object) in cases.iter().cycle().take(2 * rounds) {
            let status = |labels: &Value| {
                plane
                    .call("PATCH", &format!("/api/v1/namespaces/{name}"), &json!({"metadata": {"labels": labels}}))
                    .ok();
                let path = format!("{}?dryRun=All", path.substitute("NAME", name));
                plane.call("POST", &path, &inside(name, object.clone()))
            };
            // On a busy machine a second read may be too slow, and then even this is admitted.
            let unlabelled = json!({"istio-injection": null, "resize": null});
            eventually("it is denied without the label", || (status(&unlabelled).status != 201).then_some(()));
            status(labels).ok();
        }
    };
    let race = |rounds| {
        std::thread::scope(|scope| names.iter().for_each(|name| drop(scope.spawn(move || client(name, rounds)))));
    };
    race(12);
    // Now the watch loses every race.
    proxy.treat(Fate::Stalled, |path| is_watch(path) && path.starts_with("/api/v1/namespaces?"));
    race(1);
}

#[test]
fn a_review_in_a_crowded_namespace_reads_little() {
    let plane = ControlPlane::api_only(&[]);
    let variables: Vec<Value> =
        (0..20).map(|n| json!({"name": format!("SETTING_{n}"), "value": "x".repeat(40)})).collect();
    let fill = |n: usize| {
        let owner = deployment(&format!("app-{n}"), json!({"env": variables}), json!({}));
        // kubectl keeps a copy of all that it applies in an annotation, which is part of the metadata.
        let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": owner.to_string()});
        let stored = plane.create(&with(owner.clone(), json!({"metadata": {"annotations": applied}}))).ok().json();
        let owners = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "controller": true, "name": stored["metadata"]["name"], "uid": stored["metadata"]["uid"]}]);
        for revision in 0..10 {
            let labels = json!({"pod-template-hash": format!("h{revision}")});
            let metadata = json!({"name": format!("app-{n}-h{revision}"), "labels": labels, "ownerReferences": owners});
            let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
            plane.create(&with(owner.clone(), json!({"kind": "ReplicaSet", "metadata": metadata, "spec": spec}))).ok();
        }
    };
    (0..150).for_each(fill);
    let (proxy, _webhook) = install_behind_proxy(&plane);
    proxy.take_listed_bytes();
    dry_run(&plane, &service("app-7", json!([{"port": 80, "targetPort": "web"}]))).rejected(&["service/"]);
    let read = proxy.take_listed_bytes();
    assert!((10_000..1_000_000).contains(&read), "{read} bytes for {:#?}", proxy.take_paths());

    // Past the stated size a set counts as unconfirmed, so nothing that rests on it is denied.
    (150..501).for_each(|n| drop(plane.create(&deployment(&format!("app-{n}"), json!({}), json!({}))).ok()));
    let answer = plane.create(&service("app-7", json!([{"port": 80, "targetPort": "web"}]))).ok();
    assert_says(&answer.warnings.concat(), &["could not be confirmed", "over 500"]);
}

#[test]
fn a_warning_reads_only_the_kinds_that_are_in_use() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &stream([&deployment("other", json!({}), json!({}))]))).ok();
    let (proxy, webhook) = install_behind_proxy(&plane);
    // The watches look for absent CRDs now and then, so this gives what every one of some reviews asks for.
    let requests = |object: &Value, rule: &str| {
        let rounds = (0..5).map(|_| {
            proxy.take_paths();
            assert_says(&webhook.review("/validate", object)["warnings"].to_string(), &[rule]);
            let paths = proxy.take_paths().into_iter().filter(|path| !is_watch(path));
            Vec::from_iter(paths.map(|path| path.split('?').next().unwrap().rsplit('/').next().unwrap().to_owned()))
        });
        let mut fewest = rounds.min_by_key(Vec::len).unwrap();
        fewest.sort();
        fewest.join(" ")
    };
    let early = service("api", json!([{"port": 80, "targetPort": "http"}]));
    let needy = deployment("api", json!({"envFrom": [{"secretRef": {"name": "login"}}]}), json!({}));
    let asked = [requests(&early, "service/selector"), requests(&needy, "reference/secret")];
    assert_eq!(asked, ["daemonsets deployments statefulsets", "ingresses secrets"]);

    let by_hand = |name| with(deployment(name, json!({}), json!({})), json!({"kind": "ReplicaSet"}));
    plane.create(&by_hand("first")).ok();
    eventually("ReplicaSets are read too", || {
        requests(&early, "service/selector").contains("replicasets").then_some(())
    });

    // No watch tells of what is applied from now on.
    proxy.treat(Fate::Stalled, is_watch);
    for kind in ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"] {
        let name = kind.to_lowercase();
        plane.create(&with(deployment(&name, json!({}), json!({})), json!({"kind": kind}))).ok();
        let answer = webhook.review("/validate", &service(&name, json!([{"port": 80, "targetPort": "http"}])));
        assert_eq!(answer["warnings"], Value::Null, "{kind}");
    }
}
