//! What stops a release halfway, held to the real API server.

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::{ControlPlane, assert_says, foregate};

const STORED: &str = "
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, immutable: true, stringData: {password: old-hunter2}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: readers}, roleRef: {kind: ClusterRole, name: view}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: db, selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a, readinessProbe: {tcpSocket: {port: 1}}}]}}}}
";

fn check(plane: &ControlPlane, manifests: &str, flags: &[&str]) -> Value {
    let arguments = ["check", "-", "--kubeconfig", plane.kubeconfig.to_str().unwrap(), "--format", "json"];
    foregate(&[&arguments, flags].concat(), manifests).json()
}

/// The findings of the `api` family, each as its rule, its object's name and its line.
fn refusals(report: &Value) -> Vec<String> {
    let all =
        report["findings"].as_array().unwrap().iter().filter(|each| each["rule"].as_str().unwrap().starts_with("api/"));
    all.map(|each| format!("{} {} {}", each["rule"], each["object"]["name"], each["line"]).substitute("\"", ""))
        .collect()
}

#[test]
fn the_rules_for_files_agree_with_the_api_server() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(STORED).ok();
    assert_eq!(refusals(&check(&plane, STORED, &["--dry-run"])), [""; 0]);

    for (from, to, rule) in [
        ("app: db", "app: pg", Some("api/immutable")),
        ("serviceName: db", "serviceName: pg", Some("api/immutable")),
        ("storage: 1Gi", "storage: 2Gi", Some("api/immutable")),
        ("storage: 1Gi", "storage: 1024Mi", None),
        ("storage: 5Gi", "storage: 4Gi", Some("api/immutable")),
        ("spec: {ports", "spec: {clusterIP: None, ports", Some("api/immutable")),
        ("spec: {ports", "spec: {type: NodePort, ports", None),
        ("{password:", "{passphrase:", Some("api/immutable")),
        ("value: 100", "value: 200", Some("api/immutable")),
        ("name: view", "name: edit", Some("api/immutable")),
        ("Never, containers: [{name: a, image: a", "Never, containers: [{name: a, image: b", Some("api/immutable")),
        ("image: a, readiness", "image: b, readiness", None),
        ("tcpSocket: {port: 1}", "httpGet: {port: 1}", None),
        ("readinessProbe", "readynessProbe", Some("api/field")),
        ("batch/v1", "batch/v1beta1", Some("api/version")),
        ("{name: web}", "{name: web, namespace: defualt}", Some("api/namespace")),
    ] {
        let changed = STORED.edit(from, to);
        let answer = plane.run("kubectl", "apply --dry-run=server -f -", &changed);
        assert_eq!(answer.code != 0, rule.is_some(), "{to}: {}", answer.stderr);
        let found = refusals(&check(&plane, &changed, &[]));
        assert_eq!(found.first().and_then(|each| each.split(' ').next()), rule, "{to}");
        assert_eq!(refusals(&check(&plane, &changed, &["--dry-run"])).is_empty(), rule.is_none(), "{to}");
    }
}

#[test]
fn a_dry_run_reports_refusals_at_their_lines_and_stores_nothing() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(STORED).ok();
    let manifests = "\
apiVersion: v1
kind: Service
metadata: {name: wide}
spec:
  ports:
    - port: 70000
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaler}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  maxReplicas: 0
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: unserved}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, immutable: true, stringData: {password: new-hunter2}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: a, image: a, env: [{name: TOKEN, value: job-hunter2}]}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: fine}, data: {a: b}}
";
    let report = check(&plane, manifests, &["--dry-run"]);
    let mut found = refusals(&report);
    found.sort();
    found.dedup();
    // What `check` finds by itself is told once. The server also refuses the `targetPort` that it copied from `port`.
    let refused = ["login 19", "migrate 21", "unserved 15", "wide 6"].map(|each| format!("api/refused {each}"));
    let offline = ["api/value scaler 13", "api/value wide 6"].map(str::to_owned);
    let expected = [&refused[..], &offline].concat();
    assert_eq!(found, expected, "{report:#}");
    assert_says(&report.to_string(), &["between 1 and 65535", "serves no Widget in example.com/v1"]);
    assert!(!report.to_string().contains("hunter2"), "{report:#}");
    assert_eq!(plane.call("GET", "/api/v1/namespaces/default/configmaps/fine", &Value::Null).status, 404);
    assert_eq!(refusals(&check(&plane, manifests, &[])).len(), offline.len());
}

#[test]
fn what_a_sibling_would_cure_is_no_refusal() {
    let plane = ControlPlane::api_only(&[]);
    let release = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
---
{apiVersion: v1, kind: Pod, metadata: {name: test}, spec: {serviceAccountName: runner, priorityClassName: high, containers: [{name: a, image: a}]}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
---
{apiVersion: v1, kind: Service, metadata: {name: later}, spec: {ports: [{port: '${PORT}'}]}}
";
    assert_eq!(refusals(&check(&plane, release, &["--dry-run"])), [""; 0]);
    let invalid = release.edit("port: 80", "port: 70000");
    assert_eq!(refusals(&check(&plane, &invalid, &["--dry-run"])), ["api/value web 4", "api/refused web 4"]);
}

#[test]
fn a_user_who_may_only_read_is_told_that_nothing_was_tried() {
    let plane = ControlPlane::api_only(&[]);
    let kubeconfig = plane.account("default", "reader");
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": rules});
    plane.apply(&role.to_string()).ok();
    plane.kubectl("create clusterrolebinding reader --clusterrole reader --serviceaccount default:reader").ok();
    let manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}}";
    let report =
        foregate(&["check", "-", "--kubeconfig", &kubeconfig, "--dry-run", "--format", "json"], manifest).json();
    assert_eq!(refusals(&report), [""; 0]);
    assert_says(&report["notes"].to_string(), &["ConfigMap site had no dry run: the user may not write it"]);
}

#[test]
fn a_dry_run_needs_a_live_cluster() {
    let run = foregate(&["check", "-", "--dry-run"], STORED);
    assert_eq!(run.code, 2);
    assert_says(&run.stderr, &["--dry-run needs --live"]);
}

#[test]
fn a_misspelt_field_is_renamed_and_its_value_is_never_shown() {
    let folder = tempfile::tempdir().unwrap();
    let (file, written) = (
        folder.path().join("a.yaml"),
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringdata: {a: b}  # kept\npassword: hunter2\n",
    );
    std::fs::write(&file, written).unwrap();
    let path = file.to_str().unwrap();
    for arguments in [&["check", path][..], &["check", path, "--format", "sarif"], &["fix", path, "--unsafe", "--diff"]]
    {
        let run = foregate(arguments, "");
        assert_says(&run.stdout, &[if arguments[0] == "fix" { "may hold secrets" } else { "stringData" }]);
        assert!(!run.stdout.contains("hunter2"), "{}", run.stdout);
    }
    foregate(&["fix", path, "--unsafe"], "");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), written.edit("stringdata", "stringData"));
}

#[test]
fn a_removed_version_is_one_finding_and_hides_no_pods() {
    let manifests = "{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: web}}\n---\n\
        {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}";
    let folder = tempfile::tempdir().unwrap();
    let cluster = folder.path().join("cluster.yaml");
    std::fs::write(&cluster, "{apiVersion: v1, kind: Node, metadata: {name: a}}").unwrap();
    let run = foregate(&["check", "-", "--cluster", cluster.to_str().unwrap(), "--format", "json"], manifests);
    assert_eq!((run.code, run.json()["findings"].as_array().unwrap().len()), (1, 1), "{}", run.stdout);
    assert_says(&run.stdout, &["removed in Kubernetes 1.16", "use apps/v1"]);
}
