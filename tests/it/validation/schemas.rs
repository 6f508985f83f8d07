//! Where the schemas of custom resources come from.

use foregate_testing::EditText;
use serde_json::{Value, json};

use super::{CRD, with_crd};
use crate::gitops::repository::Repository;
use crate::support::{ControlPlane, assert_says, foregate};

const PIPELINE: &str = "\
apiVersion: example.com/v1
kind: Pipeline
metadata: {name: orders}
spec:
  mode: Stream
  minWorkers: 1
  source: {bucket: orders}
";

fn broken() -> String {
    PIPELINE.edit("minWorkers: 1", "minWorkers: -1")
}

/// Each as its rule and its line.
fn findings(report: &Value) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|each| format!("{} {}", each["rule"].as_str().unwrap(), each["line"])).collect()
}

fn checked(repository: &Repository, arguments: &str) -> Vec<String> {
    findings(&repository.run(&format!("check {arguments} --format json")).json())
}

#[test]
fn a_crd_is_found_beside_its_resource_in_a_chart_and_in_another_root() {
    let chart = "{apiVersion: v2, name: operator, version: 1.0.0}";
    for files in [
        &[("crd.yaml", CRD)][..],
        &[("operator/Chart.yaml", chart), ("operator/crds/crd.yaml", CRD)],
        &[("platform/kustomization.yaml", "resources: [crd.yaml]"), ("platform/crd.yaml", CRD)],
    ] {
        let repository = Repository::new(files);
        assert_eq!(checked(repository.write(&[("app.yaml", &broken())]), "."), ["api/schema 6"], "{}", files[0].0);
        assert_eq!(checked(repository.write(&[("app.yaml", PIPELINE)]), "."), [""; 0]);
    }
}

#[test]
fn a_roots_own_crd_decides_and_of_the_others_one_is_enough() {
    let lenient = CRD.edit("format: int32, minimum: 0", "format: int32");
    let repository = Repository::new(&[
        ("old/kustomization.yaml", "resources: [crd.yaml]"),
        ("old/crd.yaml", &lenient),
        ("new/kustomization.yaml", "resources: [crd.yaml]"),
        ("new/crd.yaml", CRD),
        ("app.yaml", &broken()),
    ]);
    assert_eq!(checked(&repository, "."), [""; 0]);
    repository.write(&[("new/kustomization.yaml", "resources: [crd.yaml, app.yaml]"), ("new/app.yaml", &broken())]);
    assert_eq!(checked(&repository, "."), ["api/schema 6"]);
}

#[test]
fn the_flag_takes_crds_and_json_schemas_and_the_report_names_the_kinds_without_one() {
    let spec = json!({"type": "object", "properties": {"minWorkers": {"type": ["integer", "null"], "minimum": 0}}});
    let schema = json!({"type": "object", "properties": {"spec": spec}}).to_string();
    let repository = Repository::new(&[
        ("app.yaml", &broken()),
        ("../crds/all.yaml", CRD),
        ("../catalogue/example.com/pipeline_v1.json", &schema),
        ("../catalogue/example.com/unneeded_v1.json", "not read"),
        ("../flat/pipeline-example-v1.json", &schema),
        ("../others/example.org/pipeline_v1.json", &schema),
        ("../damaged/pipeline_v1.json", "{"),
    ]);
    for path in ["crds", "crds/all.yaml", "catalogue", "flat"] {
        assert_eq!(checked(&repository, &format!(". --schemas ../{path}")), ["api/schema 6"], "{path}");
    }
    let without = repository.run("check . --schemas ../others").ok();
    assert_says(&without.stdout, &["No schema was found for Pipeline (example.com)", "--schemas"]);
    for (path, cause) in [("damaged", "pipeline_v1.json"), ("absent", "No such file")] {
        let run = repository.run(&format!("check . --schemas ../{path}"));
        assert_eq!(run.code, 2);
        assert_says(&run.stderr, &["--schemas", cause]);
    }
}

#[test]
fn a_branch_may_not_change_what_its_crd_holds_fixed() {
    let repository = Repository::new(&[("crd.yaml", CRD), ("app.yaml", PIPELINE)]);
    let batch = PIPELINE.edit("mode: Stream", "mode: Batch\n  notBefore: '2030-01-31T12:00:00Z'");
    repository.commit().write(&[("app.yaml", &batch)]);
    assert_eq!(checked(&repository, "."), [""; 0]);
    assert_eq!(checked(&repository, ". --base HEAD"), ["api/cel 5"]);
}

#[test]
fn a_cluster_and_its_snapshot_give_their_crds_and_agree_with_the_server() {
    let plane = with_crd(ControlPlane::api_only(&[]));
    plane.apply(PIPELINE).ok();
    let kubeconfig = plane.kubeconfig.to_str().unwrap();
    let text = foregate(&["snapshot", "--kubeconfig", kubeconfig], "").ok().stdout;
    assert!(!text.contains("What the pipeline does"), "descriptions are most of a CRD");
    let snapshot = plane.file("snapshot.json", &text);
    let check = |source: [&str; 2], text: &str| {
        findings(&foregate(&["check", "-", source[0], source[1], "--format", "json"], text).json())
    };

    let unserved = PIPELINE.edit("example.com/v1", "example.com/v1alpha1");
    let changed = PIPELINE.edit("mode: Stream", "mode: Batch\n  notBefore: '2030-01-31T12:00:00Z'");
    let grown = PIPELINE.edit("minWorkers: 1", "minWorkers: 2");
    for (text, live, offline) in [
        (&broken(), &["api/schema 6"][..], &["api/schema 6"][..]),
        (&unserved, &["api/version 1"], &["api/version 1"]),
        (&changed, &["api/cel 5"], &[]),
        (&grown, &[], &[]),
    ] {
        assert_eq!(check(["--kubeconfig", kubeconfig], text), live);
        assert_eq!(check(["--cluster", &snapshot], text), offline);
        assert_eq!(plane.run("kubectl", "apply --dry-run=server -f -", text).code == 0, live.is_empty(), "{text}");
    }

    // The stored value stays allowed when its CRD becomes stricter.
    plane.apply(&CRD.edit("format: int32, minimum: 0", "format: int32, minimum: 5")).ok();
    assert_eq!(check(["--kubeconfig", kubeconfig], PIPELINE), [""; 0]);
    assert_eq!(check(["--kubeconfig", kubeconfig], &grown), ["api/schema 6"]);
}

#[test]
fn the_operators_own_webhook_may_fill_in_a_required_field() {
    let severity = |group: &str, resource: &str| {
        let rule =
            json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
        let webhook = json!({
            "name": "defaults.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "rules": [rule],
            "clientConfig": {"url": "https://operator.example.com"},
        });
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "operator"}, "webhooks": [webhook],
        });
        let repository = Repository::new(&[
            ("operator/kustomization.yaml", "resources: [crd.yaml, webhook.yaml]"),
            ("operator/crd.yaml", CRD),
            ("operator/webhook.yaml", &configuration.to_string()),
            ("app.yaml", &PIPELINE.edit("  mode: Stream\n", "")),
        ]);
        repository.run("check . --format json").json()["findings"][0]["severity"].clone()
    };
    assert_eq!(severity("example.com", "pipelines"), "warning");
    assert_eq!(severity("example.com", "workers"), "error");
    assert_eq!(severity("*", "*"), "error");
}

#[test]
fn a_resource_is_validated_though_another_folder_has_one_of_its_name() {
    let repository = Repository::new(&[("crd.yaml", CRD), ("prod/app.yaml", &broken()), ("test/app.yaml", PIPELINE)]);
    assert_eq!(checked(&repository, "."), ["api/schema 6"]);
}
