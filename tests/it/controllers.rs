//! The rules for budgets and autoscalers, against the real controller manager and the eviction API.

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::process::{foregate_command, run};
use crate::support::*;

/// Makes a Deployment, and does for its pods what a kubelet would.
fn run_pods(plane: &ControlPlane, deployment: Value, replicas: usize) -> Vec<String> {
    let app = deployment["metadata"]["name"].as_str().unwrap().to_owned();
    plane.create(&with(deployment, json!({"spec": {"replicas": replicas}}))).ok();
    let pods = eventually("the pods are made", || Some(plane.pods_of(&app)).filter(|pods| pods.len() == replicas));
    let long_ago = "2020-01-01T00:00:00Z";
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": long_ago});
    let status = json!({"status": {"phase": "Running", "startTime": long_ago, "conditions": [ready]}});
    let names: Vec<String> = pods.iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect();
    for name in &names {
        plane.call("PATCH", &format!("/api/v1/namespaces/default/pods/{name}/status"), &status).ok();
    }
    names
}

/// The rules that an audit has for each object's name.
fn audit(plane: &ControlPlane) -> impl Fn(&str, &str) -> Vec<String> {
    let report =
        run(foregate_command().args(["audit", "--format=json", "--kubeconfig"]).arg(&plane.kubeconfig), "").json();
    move |family, name| {
        let about = report["findings"].as_array().unwrap().iter().filter(|each| each["object"]["name"] == name);
        about.map(|each| each["rule"].as_str().unwrap().to_owned()).filter(|rule| rule.starts_with(family)).collect()
    }
}

fn budget(name: &str, app: &str, spec: Value) -> Value {
    let spec = with(spec, json!({"selector": {"matchLabels": {"app": app}}}));
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

#[test]
fn a_budget_is_reported_when_the_eviction_api_refuses() {
    let plane = ControlPlane::api_only(&[]).with_controllers();
    let amounts = [json!(0), json!(1), json!(3), json!("0%"), json!("1%"), json!("66%"), json!("67%"), json!("100%")];
    // A budget over one pod is reported only where something replaces nodes.
    let autoscaler = json!({"name": "cluster-autoscaler-status", "namespace": "kube-system"});
    plane.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": autoscaler, "data": {"status": "autoscalerStatus: Running"}})).ok();
    let mut cases = Vec::new();
    for replicas in [1, 3] {
        for spec in
            amounts.iter().flat_map(|amount| [json!({"minAvailable": amount}), json!({"maxUnavailable": amount})])
        {
            let name = format!("case-{}", cases.len());
            let pods = run_pods(&plane, deployment(&name, json!({}), json!({})), replicas);
            plane.create(&budget(&name, &name, spec.clone())).ok();
            cases.push((name, pods, spec));
        }
    }
    let shared = run_pods(&plane, deployment("shared", json!({}), json!({})), 3);
    for name in ["shared", "second"] {
        plane.create(&budget(name, "shared", json!({"maxUnavailable": 1}))).ok();
    }
    cases.push(("shared".to_owned(), shared, json!("two budgets")));

    for (name, pods, _) in &cases {
        let path = format!("/apis/policy/v1/namespaces/default/poddisruptionbudgets/{name}");
        eventually("the budget counts its pods", || {
            (plane.get(&path)["status"]["currentHealthy"] == pods.len()).then_some(())
        });
    }
    let rules = audit(&plane);
    let mut refused = 0;
    for (name, pods, spec) in &cases {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pods[0]}});
        let answer =
            plane.call("POST", &format!("/api/v1/namespaces/default/pods/{}/eviction?dryRun=All", pods[0]), &eviction);
        let is_refused = answer.json()["status"] == "Failure";
        let found =
            [rules("disruption/", name), if name == "shared" { rules("disruption/", "second") } else { vec![] }]
                .concat();
        assert_eq!(!found.is_empty(), is_refused, "{spec} over {} pods: {found:?}, {}", pods.len(), answer.json());
        refused += usize::from(is_refused);
    }
    assert!((10..cases.len() - 10).contains(&refused), "{refused}");
}

/// A custom resource stands in for the metrics server. The API server lists it under the kind that the controller expects.
fn serve_metrics(plane: &ControlPlane) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    plane
        .create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "pods.metrics.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {
                "group": "metrics.k8s.io", "scope": "Namespaced", "names": {"plural": "pods", "kind": "PodMetrics"},
                "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
            },
        }))
        .ok();
    plane.kubectl("wait --for=condition=Established crd/pods.metrics.k8s.io").ok();
}

fn autoscaler(name: &str, target: Value, metric: &Value) -> Value {
    let target = with(json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name}), target);
    let spec = json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 2, "metrics": [metric]});
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

/// Why the controller cannot scale, or nothing if it can.
fn obstacle(plane: &ControlPlane, name: &str) -> Option<String> {
    let path = format!("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/{name}");
    let conditions =
        eventually("the autoscaler has been tried", || plane.get(&path)["status"]["conditions"].as_array().cloned());
    let failed = conditions.iter().find(|each| each["status"] == "False" && each["type"] != "ScalingLimited");
    failed.map(|each| each["message"].to_string())
}

#[test]
fn an_autoscaler_is_reported_when_the_controller_cannot_scale() {
    let plane = ControlPlane::api_only(&[]).with_controllers();
    let share = json!({"type": "Utilization", "averageUtilization": 80});
    let of_pod = |name: &str, target: &Value| json!({"type": "Resource", "resource": {"name": name, "target": target}});
    let of_container = |name: &str| json!({"type": "ContainerResource", "containerResource": {"name": "cpu", "container": name, "target": share}});
    let utilization = of_pod("cpu", &share);

    run_pods(&plane, deployment("early", cpu("100m"), json!({})), 1);
    plane.create(&autoscaler("early", json!({}), &utilization)).ok();
    assert_says(&obstacle(&plane, "early").unwrap(), &["pods.metrics.k8s.io"]);
    assert_eq!(audit(&plane)("scaling/", "early"), ["scaling/metrics-api"]);
    serve_metrics(&plane);

    let app = json!({"name": "app", "image": "app"});
    let requesting = with(app.clone(), cpu("100m"));
    let helper = json!({"name": "helper", "image": "helper"});
    let limited = with(app.clone(), json!({"resources": {"limits": {"cpu": "1"}}}));
    let sidecar = with(helper.clone(), json!({"restartPolicy": "Always"}));
    let cases = [
        ("healthy", json!({"containers": [requesting]}), json!({}), utilization.clone()),
        ("no-request", json!({"containers": [app]}), json!({}), utilization.clone()),
        ("only-a-limit", json!({"containers": [limited]}), json!({}), utilization.clone()),
        ("bare-helper", json!({"containers": [requesting, helper]}), json!({}), utilization.clone()),
        ("bare-init", json!({"containers": [requesting], "initContainers": [helper]}), json!({}), utilization.clone()),
        (
            "bare-sidecar",
            json!({"containers": [requesting], "initContainers": [sidecar]}),
            json!({}),
            utilization.clone(),
        ),
        ("memory", json!({"containers": [requesting]}), json!({}), of_pod("memory", &share)),
        (
            "value",
            json!({"containers": [app]}),
            json!({}),
            of_pod("cpu", &json!({"type": "AverageValue", "averageValue": "1"})),
        ),
        ("one-container", json!({"containers": [requesting, helper]}), json!({}), of_container("app")),
        ("bare-container", json!({"containers": [requesting, helper]}), json!({}), of_container("helper")),
        ("no-container", json!({"containers": [requesting]}), json!({}), of_container("other")),
        ("misnamed", json!({"containers": [requesting]}), json!({"name": "misnamde"}), utilization.clone()),
        ("lower-case", json!({"containers": [requesting]}), json!({"kind": "deployment"}), utilization.clone()),
        ("plural", json!({"containers": [requesting]}), json!({"kind": "Deployments"}), utilization.clone()),
        (
            "old-version",
            json!({"containers": [requesting]}),
            json!({"apiVersion": "apps/v1beta1"}),
            utilization.clone(),
        ),
        ("other-kind", json!({"containers": [requesting]}), json!({"kind": "StatefulSet"}), utilization.clone()),
        (
            "other-group",
            json!({"containers": [requesting]}),
            json!({"apiVersion": "extensions/v1beta1"}),
            utilization.clone(),
        ),
    ];
    for (name, pod, target, metric) in &cases {
        let pods = run_pods(&plane, deployment(name, json!({}), pod.clone()), 1);
        let used = |container: &Value| json!({"name": container["name"], "usage": {"cpu": "10m", "memory": "1Mi"}});
        let metrics = json!({
            "apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", "metadata": {"name": pods[0], "labels": {"app": name}},
            "timestamp": "2020-01-02T00:00:00Z", "window": "30s",
            "containers": pod["containers"].as_array().unwrap().iter().map(used).collect::<Vec<_>>(),
        });
        plane.call("POST", "/apis/metrics.k8s.io/v1beta1/namespaces/default/pods", &metrics).ok();
        plane.create(&autoscaler(name, target.clone(), metric)).ok();
    }
    let obstacles = cases.each_ref().map(|(name, ..)| (*name, obstacle(&plane, name)));
    let rules = audit(&plane);
    for (name, obstacle) in &obstacles {
        assert_eq!(!rules("scaling/", name).is_empty(), obstacle.is_some(), "{name}: {obstacle:?}");
    }
    assert_eq!(obstacles.iter().filter(|(_, obstacle)| obstacle.is_none()).count(), 7);
}
