//! What users stored with a released version still works. The files are in `tests/released`.

use foregate_testing::EditText;
use serde_json::{Value, json};

use crate::support::chart::{self, SECRET};
use crate::support::{ControlPlane, Webhook, assert_says, eventually, foregate};

fn v1(file: &str) -> String {
    format!("{}/tests/released/v1/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn additions(file: &str) -> String {
    format!("{}/tests/released/v1-additions/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn stored(path: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn on_the_snapshot(arguments: &[&str]) -> crate::support::process::Run {
    foregate(&[arguments, &["--cluster", &v1("snapshot.json"), "--format", "json"]].concat(), "")
}

#[test]
fn the_snapshot_and_the_configuration_give_the_findings_that_the_baseline_knows() {
    let known = |report: &Value| -> Vec<Value> {
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|each| json!([each["rule"], each["action"], each["object"], each["fingerprint"]])).collect()
    };
    for release in [v1, additions] {
        let [snapshot, config, baseline] = ["snapshot.json", "config.yaml", "baseline.json"].map(release);
        let arguments =
            ["audit", "--cluster", &snapshot, "--config", &config, "--baseline", &baseline, "--format=json"];
        let audit = foregate(&arguments, "").ok().json();
        assert_eq!(known(&audit), known(&stored(&baseline)));
        assert!(audit["findings"].as_array().unwrap().iter().all(|each| each["baseline"] == true), "{audit}");
    }
}

#[test]
fn what_the_snapshot_left_out_is_unknown_and_not_absent() {
    let report = on_the_snapshot(&["check", &v1("manifests.yaml")]).json();
    assert!(matches!(&report["findings"].as_array().unwrap()[..], [only] if only["rule"] == "reference/config-map"));
    assert_says(&report["skipped"].to_string(), &["reference/secret", "Secrets could not be read"]);
    assert_says(&on_the_snapshot(&["audit"]).json()["skipped"].to_string(), &["aws/subnets"]);

    // A kind that its header does not name is one that its Foregate did not know.
    let older = std::fs::read_to_string(v1("snapshot.json")).unwrap().edit_first("\"configmaps\",", "");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, older).unwrap();
    let checked = foregate(&["check", &v1("manifests.yaml"), "--cluster", file.path().to_str().unwrap()], "").ok();
    assert_says(&checked.stdout, &["checks of references", ": ConfigMaps could not be read"]);
}

#[test]
fn a_route_whose_redirect_was_not_kept_still_opens_and_is_no_loop() {
    const API: &str = "gateway.networking.k8s.io/v1";
    let findings_at = |revision: u32| {
        let mut snapshot = stored(&additions("snapshot.json"));
        snapshot["items"][0]["revisions"]["httproutes.gateway.networking.k8s.io"] = revision.into();
        let rules = json!([{"filters": [{"type": "RequestRedirect", "requestRedirect": {}}]}]);
        let route = json!({"parentRefs": [{"name": "edge"}, {"name": "gone"}], "rules": rules});
        let gateway = json!({"listeners": [{"name": "http", "protocol": "HTTP", "port": 80}]});
        for (kind, spec) in [("HTTPRoute", route), ("Gateway", gateway)] {
            let object = json!({"apiVersion": API, "kind": kind, "metadata": {"name": "edge"}, "spec": spec});
            snapshot["items"].as_array_mut().unwrap().push(object);
        }
        foregate(&["audit", "--cluster", "-", "--format", "json"], &snapshot.to_string()).json()["findings"].to_string()
    };
    let old = findings_at(1);
    assert!(old.contains("no Gateway gone") && !old.contains("gateway/redirect-loop"), "{old}");
    assert_says(&findings_at(2), &["gateway/redirect-loop"]);
}

#[test]
fn the_chart_values_and_the_certificate_secret_are_taken_over() {
    let plane = ControlPlane::api_only(&[]);
    let kubeconfig = chart::apply(&plane, &["--values", &v1("values.yaml")]);
    let deployment = plane.get("/apis/apps/v1/namespaces/foregate/deployments/foregate");
    assert_eq!(deployment["spec"]["replicas"], 3);
    assert_says(&deployment.to_string(), &["registry.example.com/foregate:0.1.0", "9443", "prod", "HTTPS_PROXY"]);
    assert_says(&plane.get("/api/v1/namespaces/foregate/configmaps/foregate").to_string(), &["mode: warn"]);

    let secret = stored(&v1("certificate-secret.json"));
    plane.call("PATCH", SECRET, &json!({"data": secret["data"]})).ok();
    let webhook = Webhook::in_pod(&kubeconfig, &[]).ready();
    eventually("the bundle is injected", || webhook.daemon.log().contains("injected the CA bundle").then_some(()));
    // The certificate expires, and is then replaced. A test in `rotation.rs` opens it on the day that it was made.
    assert!(!webhook.daemon.log().contains("cannot maintain"), "{}", webhook.daemon.log());
}

#[test]
fn an_upgrade_that_reuses_the_released_values_changes_only_the_user_the_allocator_and_the_place_of_the_mode() {
    let plane = chart::plane();
    let specs = || {
        let kinds =
            "deployment,service,poddisruptionbudget,rolebinding,clusterrolebinding,validatingwebhookconfiguration";
        let all = plane.kubectl(&format!("get {kinds} foregate -n foregate -o json")).ok().json();
        let of = |each: &Value| {
            // The webhook is sent more kinds than it was, and fewer pods.
            let sent = json!({"rules": null, "matchConditions": null});
            let webhook = crate::support::manifests::with(each["webhooks"][0].clone(), sent);
            json!([each["metadata"]["labels"], each["spec"], each["subjects"], webhook])
        };
        Value::from_iter(all["items"].as_array().unwrap().iter().map(of)).to_string()
    };
    chart::upgrade(&plane, chart::RELEASED, &format!("--values {}", v1("values.yaml"))).ok();
    let before = specs();
    chart::upgrade(&plane, chart::PATH, "--reuse-values").ok();
    let fixed_user = r#""runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532"#;
    let expected = before.edit("\"--mode=warn\",", "").edit(fixed_user, r#""runAsNonRoot":true"#);
    assert_eq!(specs().edit(r#"{"name":"MIMALLOC_PURGE_DELAY","value":"0"},"#, ""), expected);
    let config = plane.get("/api/v1/namespaces/foregate/configmaps/foregate")["data"]["config.yaml"].take();
    assert_eq!(config, "mode: warn\ntolerableTaints:\n- dedicated\nversion: 1\n");
    plane.kubectl("get serviceaccount foregate -n foregate").ok();
    assert_says(&plane.kubectl("get validatingwebhookconfiguration foregate -o yaml").stdout, &["impact.foregate.dev"]);

    // Each new option must also work without its siblings' defaults.
    chart::define(&plane, "monitoring.coreos.com/v1", ["ServiceMonitor", "PrometheusRule"]);
    let options = "networkPolicy.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true";
    chart::upgrade(&plane, chart::PATH, &format!("--reuse-values --set {options}")).ok();
    plane.kubectl("get -n foregate networkpolicy/foregate prometheusrule/foregate configmap/foregate-dashboard").ok();
}

#[test]
fn an_upgrade_keeps_the_added_values_and_gives_no_right_to_create_pods() {
    let plane = chart::plane();
    let config = || plane.get("/api/v1/namespaces/foregate/configmaps/foregate")["data"].take();
    chart::upgrade(&plane, &additions("chart"), &format!("--values {}", additions("values.yaml"))).ok();
    let before = config();
    chart::upgrade(&plane, chart::PATH, "--reuse-values").ok();
    assert_eq!(config(), before);
    let may = |what: &str| {
        plane.kubectl(&format!("auth can-i {what} --as system:serviceaccount:foregate:foregate")).code == 0
    };
    assert!(may("list pods") && !may("create pods"));
}
