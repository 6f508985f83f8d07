//! `audit` and `snapshot` on a real control plane.

mod messages;

use foregate_testing::EditText;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};

fn plain(name: &str) -> Value {
    deployment(name, cpu("10m"), json!({}))
}

fn front(name: &str, target: Value) -> Value {
    service(name, json!([{"name": "web", "port": 80, "targetPort": target}]))
}

/// The same pods under another kind.
fn as_kind(kind: &str, workload: Value) -> Value {
    let template = with(workload["spec"]["template"].clone(), json!({"spec": {"restartPolicy": "Never"}}));
    let batch = |spec| json!({"apiVersion": "batch/v1", "kind": kind, "metadata": workload["metadata"], "spec": spec});
    match kind {
        "Job" => batch(json!({"template": template})),
        "CronJob" => batch(json!({"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": template}}})),
        _ => with(workload, json!({"kind": kind})),
    }
}

fn scaled(workload: Value, replicas: u32) -> Value {
    with(workload, json!({"spec": {"replicas": replicas}}))
}

/// Twenty applications that make 28 pods.
fn healthy() -> Vec<Value> {
    let tolerant =
        json!({"nodeSelector": {"pool": "batch"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}]});
    let mut objects = Vec::new();
    for round in 0..4 {
        let [web, db, agent, worker, task] =
            ["web", "db", "agent", "worker", "task"].map(|app| format!("{app}{round}"));
        objects.extend([scaled(plain(&web), 3), front(&web, json!("http")), ingress(&web, &web, 80)]);
        objects.extend([as_kind("StatefulSet", plain(&db)), front(&db, json!(8080))]);
        objects.push(as_kind("DaemonSet", plain(&agent)));
        // These fill their node, so that no further pod of theirs would fit.
        objects.push(deployment(&worker, cpu("950m"), tolerant.clone()));
        objects.push(as_kind("Job", plain(&task)));
    }
    objects
}

/// Ten faults, whose workloads make two pods that can run.
fn faulty() -> (Vec<Value>, BTreeSet<String>) {
    let pinned = |name| deployment(name, json!({}), json!({"nodeSelector": {"pool": "batch"}}));
    let asks =
        |name, resource: &str| deployment(name, json!({"resources": {"requests": {resource: "900Gi"}}}), json!({}));
    let faults = [
        ("schedule/too-large", scaled(deployment("big", cpu("150"), json!({})), 3)),
        ("schedule/too-large", pod("bare", cpu("150"), json!({}))),
        ("schedule/too-large", as_kind("StatefulSet", asks("cache", "memory"))),
        ("schedule/too-large", as_kind("Job", asks("scratch", "ephemeral-storage"))),
        ("schedule/taint", scaled(pinned("pinned"), 2)),
        ("schedule/taint", as_kind("CronJob", pinned("nightly"))),
        ("service/target-port", front("numbered", json!(3000))),
        ("service/named-port", front("named", json!("htp"))),
        ("ingress/backend-port", ingress("door", "web0", 81)),
        ("ingress/backend-port", ingress("gate", "db0", 443)),
    ];
    let expected =
        faults.iter().map(|(rule, object)| format!("{rule} {}", object["metadata"]["name"].as_str().unwrap()));
    let expected = expected.collect();
    (faults.into_iter().map(|(_, object)| object).chain([plain("numbered"), plain("named")]).collect(), expected)
}

/// Does the kubelet's part for the pods that get a node, and waits for the controllers to notice.
fn run_pods(plane: &ControlPlane, expected: usize) {
    let items = |path| plane.get(path)["items"].as_array().unwrap().clone();
    let bound = eventually("the pods are bound", || {
        let pods = items("/api/v1/pods?fieldSelector=spec.nodeName!%3D");
        (pods.len() == expected).then_some(pods)
    });
    let running = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    for name in bound.iter().map(|pod| pod["metadata"]["name"].as_str().unwrap()) {
        plane.call("PATCH", &format!("/api/v1/namespaces/default/pods/{name}/status"), &running).ok();
    }
    eventually("the Deployments count their pods", || {
        let counts = |each: &Value| {
            let pods = plane.pods_of(each["metadata"]["name"].as_str().unwrap());
            let ready = pods.iter().filter(|pod| pod["status"]["phase"] == "Running").count();
            each["status"]["updatedReplicas"] == pods.len()
                && each["status"]["readyReplicas"].as_u64().unwrap_or(0) == ready as u64
        };
        items("/apis/apps/v1/deployments").iter().all(counts).then_some(())
    });
}

fn findings(report: &Value) -> Vec<String> {
    let name =
        |each: &Value| format!("{} {}", each["rule"].as_str().unwrap(), each["object"]["name"].as_str().unwrap());
    report["findings"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn ten_faults_among_twenty_healthy_applications_are_found_live_and_in_a_snapshot() {
    let plane = ControlPlane::start();
    let (faults, expected) = faulty();
    plane.apply(&(two_pools() + &stream([&ingress_class()]))).ok();
    plane.apply(&stream(healthy().iter().chain(&faults))).ok();
    run_pods(&plane, 30);
    let (kubeconfig, snapshot) = (plane.kubeconfig.to_str().unwrap(), plane.file("snapshot.json", ""));

    let live = foregate(&["audit", "--kubeconfig", kubeconfig, "--format", "json"], "");
    assert_eq!((live.code, live.stderr.as_str()), (1, ""));
    let found = findings(&live.json());
    assert_eq!((found.len(), found.into_iter().collect()), (10, expected), "{}", live.stdout);
    let saved = foregate(&["snapshot", "--kubeconfig", kubeconfig, "-o", &snapshot], "").ok().stderr;
    // Two lines open the list, and one closes it.
    let objects = std::fs::read_to_string(&snapshot).unwrap().lines().count() - 3;
    assert_says(&saved, &[&format!("Saved {objects} objects of cluster test to {snapshot}"), "Deployment ("]);
    assert_eq!(foregate(&["audit", "--cluster", &snapshot, "--format", "json"], "").json(), live.json());

    let text = foregate(&["audit", "--cluster", &snapshot, "-n", "default"], "").stdout;
    assert_says(
        &text,
        &["the same cause: Pod default/bare", "Enforcement would deny 10 objects", "10 errors and 0 warnings"],
    );

    let change = stream(&[deployment("web0", json!({"ports": [{"containerPort": 1}]}), json!({})), faults[0].clone()]);
    let check = |source: &[&str]| foregate(&[&["check", "-", "--format", "json"], source].concat(), &change).json();
    let checked = check(&["--live", "--kubeconfig", kubeconfig]);
    assert_eq!(findings(&checked), ["service/named-port web0", "schedule/too-large big", "traffic/outage web0"]);
    assert_eq!(with(check(&["--cluster", &snapshot]), json!({"snapshots": null})), checked);

    // A taint that comes later evicts nothing, so what runs there still works.
    plane.kubectl("taint node batch later=yes:NoSchedule").ok();
    let report = foregate(&["audit", "--kubeconfig", kubeconfig, "--format", "json"], "").json();
    let worker =
        report["findings"].as_array().unwrap().iter().find(|each| each["object"]["name"] == "worker0").unwrap();
    assert_eq!((&worker["rule"], &worker["severity"]), (&json!("schedule/taint"), &json!("warning")));
}

#[test]
fn planted_secrets_reach_no_snapshot_report_or_log() {
    // The second is the first in base64, which is how a Secret holds it.
    const PLANTED: [&str; 2] = ["s3cr3t-planted", "czNjcjN0LXBsYW50ZWQ"];
    let secret = PLANTED[0];
    let probe = json!({"httpGet": {"port": "http", "path": format!("/{secret}/health?token={secret}")}});
    let container = json!({"env": [{"name": "TOKEN", "value": secret}], "args": [format!("--password={secret}")], "livenessProbe": probe});
    let header =
        json!([{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "X-Origin", "values": [secret]}}]);
    let annotations = json!({
        "example.com/token": secret,
        "example.com/ingress-token": secret,
        "foregate.dev/token": secret,
        "vault.hashicorp.com/agent-inject-token": secret,
        "nginx.ingress.kubernetes.io/auth-url": format!("https://user:{secret}@auth"),
        "nginx.ingress.kubernetes.io/canary-by-header-value": secret,
        "nginx.ingress.kubernetes.io/rewrite-target": format!("/$1?key={secret}"),
        "alb.ingress.kubernetes.io/token": secret,
        "alb.ingress.kubernetes.io/conditions.api": header.to_string(),
        "alb.ingress.kubernetes.io/actions.up": json!({"fixedResponseConfig": {"messageBody": secret}}).to_string(),
        "alb.ingress.kubernetes.io/auth-idp-oidc": json!({"clientSecret": secret}).to_string(),
        "alb.ingress.kubernetes.io/healthcheck-path": format!("/health?token={secret}"),
        "service.beta.kubernetes.io/azure-token": secret,
    });
    let leaky = |name| {
        let workload = deployment(name, with(cpu("150"), container.clone()), json!({}));
        with(workload, json!({"metadata": {"annotations": annotations}}))
    };
    let holder = |kind, field: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "keys"}, field: {"key": secret}});
    let manifests = stream(&[
        leaky("api"),
        with(ingress("door", "api", 80), json!({"metadata": {"annotations": annotations}})),
        holder("Secret", "stringData"),
        holder("ConfigMap", "data"),
    ]);
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&(two_pools() + &manifests)).ok();
    let kubeconfig = plane.kubeconfig.to_str().unwrap();
    let webhook = Webhook::install(&plane, "", &["--log-level", "debug"]);

    let denial = plane.apply(&leaky("other").to_string());
    let snapshot = foregate(&["snapshot", "--kubeconfig", kubeconfig], "").ok().stdout;
    assert_says(&snapshot, &["\"TOKEN\"", "\"keys\""]);
    let mut outputs = vec![snapshot, denial.stderr, webhook.daemon.log(), webhook.admin("/metrics").body];
    let broken = manifests + &stream([&with(holder("ConfigMap", "data"), json!({"data": secret}))]);
    for format in ["text", "json", "sarif", "junit", "github", "markdown", "gitlab", "html"] {
        for command in [&["audit"][..], &["check", "-", "--live"]] {
            let run = foregate(&[command, &["--kubeconfig", kubeconfig, "--format", format]].concat(), &broken);
            assert_says(&run.stdout, &["schedule/too-large"]);
            outputs.extend([run.stdout, run.stderr]);
        }
    }
    for output in outputs {
        assert!(
            !PLANTED.iter().chain(&["last-applied-configuration"]).any(|planted| output.contains(planted)),
            "{output}"
        );
    }
}

#[test]
fn a_snapshot_is_stable_and_keeps_what_came_from_outside() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&stream(&healthy())).ok();
    let profile = json!({"name": "apps", "selectors": [{"namespace": "default", "labels": {"compute": "fargate"}}]});
    let eksctl = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "demo"}, "fargateProfiles": [profile]});
    let eksctl = plane.file("eksctl.json", &eksctl.to_string());
    let take = || {
        foregate(&["snapshot", "--kubeconfig", plane.kubeconfig.to_str().unwrap(), "--eksctl", &eksctl], "").ok().stdout
    };
    // A new API server is still making its own objects.
    let snapshot = eventually("two snapshots are the same bytes", || Some(take()).filter(|first| *first == take()));

    let check = |snapshot: &str| {
        foregate(&["check", "-", "--cluster", &plane.file("s.json", snapshot)], &plain("new").to_string())
    };
    assert_says(&check(&snapshot).stdout, &["[fargate/"]);
    let from_the_future = check(&snapshot.edit_first("\"version\":1", "\"version\":2"));
    assert_eq!(from_the_future.code, 2);
    assert_says(&from_the_future.stderr, &["format version 2", "reads version 1"]);
}

#[test]
fn what_may_not_be_read_is_named_and_not_taken_for_absent() {
    let plane = ControlPlane::api_only(&[]);
    plane
        .apply(
            &(two_pools()
                + &stream(&[plain("api"), front("api", json!("grpc")), deployment("big", cpu("150"), json!({}))])),
        )
        .ok();
    let kubeconfig = plane.account("default", "tenant");
    let audit = |more: &[&str]| foregate(&[&["audit", "--kubeconfig", &kubeconfig], more].concat(), "");
    assert_says(&audit(&[]).stderr, &["nothing can be audited", "forbidden"]);
    assert_eq!(foregate(&["snapshot", "--kubeconfig", &kubeconfig], "").code, 2);

    let resources = "--verb=list --resource=services,deployments,statefulsets,daemonsets,replicasets";
    plane.kubectl(&format!("create clusterrole reader {resources}")).ok();
    plane.kubectl("create rolebinding reader --clusterrole=reader --serviceaccount=default:tenant").ok();
    let own = eventually("the role applies", || Some(audit(&["-n", "default"])).filter(|run| run.code == 1));
    assert_says(&own.stdout, &["[service/named-port]", "read only in default", "Nodes could not be read", "1 error"]);

    plane.kubectl("create clusterrolebinding reader --clusterrole=reader --serviceaccount=default:tenant").ok();
    let live = eventually("the role applies everywhere", || Some(audit(&[])).filter(|run| run.code == 1));
    let snapshot = foregate(&["snapshot", "--kubeconfig", &kubeconfig], "").ok();
    assert_says(&snapshot.stderr, &["warning: Nodes could not be read"]);
    assert_eq!(foregate(&["audit", "--cluster", &plane.file("s.json", &snapshot.stdout)], "").stdout, live.stdout);

    let misspelt = foregate(&["audit", "--kubeconfig", plane.kubeconfig.to_str().unwrap(), "-n", "defualt"], "");
    assert_says(&misspelt.stderr, &["namespace defualt does not exist"]);
}
