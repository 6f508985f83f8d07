//! What users stored with a released version still works. The files are in `tests/released`.

use serde_json::{Value, json};

use crate::support::chart::{self, SECRET};
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};

fn v1(file: &str) -> String {
    format!("{}/tests/released/v1/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn stored(file: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(v1(file)).unwrap()).unwrap()
}

fn on_the_snapshot(arguments: &[&str]) -> crate::support::process::Run {
    foregate(&[arguments, &["--cluster", &v1("snapshot.json"), "--format", "json"]].concat(), "")
}

#[test]
fn the_snapshot_and_the_configuration_give_the_findings_that_the_baseline_knows() {
    let audit =
        on_the_snapshot(&["audit", "--config", &v1("config.yaml"), "--baseline", &v1("baseline.json")]).ok().json();
    let known = |report: &Value| -> Vec<Value> {
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|each| json!([each["rule"], each["action"], each["object"], each["fingerprint"]])).collect()
    };
    assert_eq!(known(&audit), known(&stored("baseline.json")));
    assert!(audit["findings"].as_array().unwrap().iter().all(|each| each["baseline"] == true), "{audit}");
}

#[test]
fn what_the_snapshot_left_out_is_unknown_and_not_absent() {
    let report = on_the_snapshot(&["check", &v1("manifests.yaml")]).json();
    assert!(matches!(&report["findings"].as_array().unwrap()[..], [only] if only["rule"] == "reference/config-map"));
    assert_says(&report["skipped"].to_string(), &["reference/secret", "Secrets could not be read"]);
    assert_says(&on_the_snapshot(&["audit"]).json()["skipped"].to_string(), &["aws/subnets"]);

    // A kind that its header does not name is one that its Foregate did not know.
    let older = std::fs::read_to_string(v1("snapshot.json")).unwrap().replacen("\"configmaps\",", "", 1);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, older).unwrap();
    let checked = foregate(&["check", &v1("manifests.yaml"), "--cluster", file.path().to_str().unwrap()], "").ok();
    assert_says(&checked.stdout, &["Skipped reference/config-map"]);
}

#[test]
fn the_chart_values_and_the_certificate_secret_are_taken_over() {
    let plane = ControlPlane::api_only(&[]);
    let kubeconfig = chart::apply(&plane, &["--values", &v1("values.yaml")]);
    let deployment = plane.get("/apis/apps/v1/namespaces/foregate/deployments/foregate");
    assert_eq!(deployment["spec"]["replicas"], 3);
    assert_says(
        &deployment.to_string(),
        &["registry.example.com/foregate:0.1.0", "9443", "prod", "HTTPS_PROXY", "warn"],
    );

    let secret = stored("certificate-secret.json");
    plane.call("PATCH", SECRET, &json!({"data": secret["data"]})).ok();
    let webhook = Webhook::in_pod(&kubeconfig, &[]).ready();
    eventually("the bundle is injected", || webhook.daemon.log().contains("injected the CA bundle").then_some(()));
    // The certificate expires, and is then replaced. A test in `rotation.rs` opens it on the day that it was made.
    assert!(!webhook.daemon.log().contains("cannot maintain"), "{}", webhook.daemon.log());
}
