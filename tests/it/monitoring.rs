//! The alerts and the dashboard, against a real Prometheus and running servers.

mod alerts;
mod prometheus;

use foregate_testing::EditText;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::prometheus::Prometheus;
use crate::support::account::{Account, pointed_at};
use crate::support::manifests::*;
use crate::support::process::{Daemon, foregate_command, free_port};
use crate::support::tls::Identity;
use crate::support::webhook::review;
use crate::support::{ControlPlane, Webhook, chart, eventually};

const ALERTS: &str = include_str!("../../deploy/alerts.yaml");
const DASHBOARD: &str = include_str!("../../deploy/chart/dashboard.json");

fn huge(name: &str) -> Value {
    deployment(name, cpu("150"), json!({}))
}

/// The dashboard's queries by the title of their panel, with the variables filled in.
fn queries() -> Vec<(String, String)> {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let mut all = Vec::new();
    for panel in dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row") {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap().substitute("$job", "foregate");
            let query = query.substitute("$__rate_interval", "5m").substitute("$__range", "1h");
            all.push((panel["title"].as_str().unwrap().to_owned(), query));
        }
    }
    all
}

/// A replica in warn mode that audits.
fn replica(plane: &ControlPlane) -> Webhook {
    let arguments = ["--mode=warn", "--audit-interval=1s", "--tls-host=foregate.foregate.svc"];
    Webhook::in_pod(&plane.account("foregate", "foregate"), &arguments).ready()
}

/// A server that reads a mock of AWS, and its admin address.
fn aws_reader(aws: &Account) -> (Daemon, String) {
    let (identity, admin) = (Identity::create(aws.folder.path()), format!("127.0.0.1:{}", free_port()));
    let mut command = foregate_command();
    pointed_at(&mut command, &aws.url)
        .args(["serve", "--eks-cluster=demo", "--cluster=examples/cluster.yaml", "--listen=127.0.0.1:0"])
        .args(["--admin-listen", &admin]);
    command.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file);
    (Daemon::start(&mut command, &aws.folder.path().join("foregate.log")), admin)
}

/// One real write, one dry run, and one object that cannot be read.
fn send_reviews(plane: &ControlPlane, server: &Webhook) {
    let post = |path: &str, body: Value| chart::post(plane, server, path, &body);
    post("/mutate", review(&deployment("small", cpu("10m"), json!({}))));
    post("/validate", review(&huge("new")));
    post("/validate", with(review(&huge("tried")), json!({"request": {"dryRun": true}})));
    post("/validate", review(&with(huge("odd"), json!({"spec": {"replicas": "many"}}))));
}

#[test]
fn every_metric_that_is_named_is_served_and_every_panel_has_data() {
    let (plane, aws) = (chart::plane(), Account::start());
    plane.apply(&(two_pools() + &stream([&huge("older")]))).ok();
    chart::apply(&plane, &["--set", "audit.interval=1s"]);
    let replicas = [replica(&plane), replica(&plane)];
    let (_reader, reader) = aws_reader(&aws);
    let [first, second] = replicas.each_ref().map(|each| each.admin_url.trim_start_matches("http://"));
    let prometheus = Prometheus::start(&plane, &[first, second, &reader]);
    send_reviews(&plane, &replicas[0]);
    // The chart's Service has no endpoints here, so the API server's own calls fail open.
    let outside = with(service("any", json!([{"port": 80}])), json!({"spec": {"selector": null}}));
    plane.call("POST", "/api/v1/namespaces/default/services?dryRun=All", &outside).ok();

    for (title, query) in queries() {
        eventually(&format!("`{title}` has data: {query}"), || prometheus.values(&query).pop());
    }

    // Both replicas come to report the same finding, and a counter's first event is no increase.
    eventually("both have audited", || (prometheus.values("foregate_audit_findings").len() == 2).then_some(()));
    let of_team = r#"foregate_audit_namespace_findings{object_namespace="default",severity="error"}"#;
    eventually("both count it for its namespace", || (prometheus.values(of_team) == ["1", "1"]).then_some(()));
    for wanted in ["Findings", "Would be denied or patched", "Decisions", "Decisions on dry runs"] {
        let (_, query) = queries().into_iter().find(|(title, _)| title == wanted).unwrap();
        assert_eq!(prometheus.values(&query), ["1"], "{wanted}");
    }

    plane.apply(&mutating_webhook("sizer", "sizer.example.com").to_string()).ok();
    eventually("a finding is held back", || {
        chart::post(&plane, &replicas[0], "/validate", &review(&huge("held")));
        prometheus.values("foregate_weakened_total").pop()
    });
    let words = [ALERTS, DASHBOARD].map(|text| text.split(|c: char| !c.is_ascii_lowercase() && c != '_'));
    let is_metric = |word: &&str| word.starts_with("foregate_") || word.starts_with("apiserver_");
    let named: BTreeSet<&str> = words.into_iter().flatten().filter(is_metric).collect();
    assert!(named.contains("foregate_build_info") && named.contains("apiserver_admission_webhook_fail_open_count"));
    for name in named {
        eventually(&format!("{name} is scraped"), || prometheus.values(name).pop());
    }
}

#[test]
fn the_manual_names_every_alert_and_every_metric() {
    let manual = include_str!("../../docs/monitoring.md");
    let served = Webhook::spawn("", &["--cluster", "examples/cluster.yaml"]).ready().admin("/metrics").body;
    let metrics = served.lines().filter_map(|line| line.strip_prefix("# TYPE foregate_")?.split(' ').next());
    for name in metrics.chain(alerts::names()) {
        assert!(manual.contains(&format!("`{name}")), "docs/monitoring.md lacks {name}");
    }
}
