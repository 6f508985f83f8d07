//! Each alert under `promtool test rules`, with samples that fire it and the nearest that do not.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use super::ALERTS;
use crate::support::chart;
use crate::support::process::run;

struct Case {
    alert: &'static str,
    at: &'static str,
    /// A series, its samples where the alert fires, and those where it does not. There is one a minute.
    series: &'static [[&'static str; 3]],
}

const CASES: &[Case] = &[
    Case { alert: "ForegateDown", at: "20m", series: &[["foregate_cache_age_seconds", "0x5 stale", "0x20"]] },
    Case {
        alert: "ForegateUnreachable",
        at: "20m",
        series: &[
            [r#"apiserver_admission_webhook_fail_open_count{name="validate.foregate.dev"}"#, "0+1x20", "3x20"],
            [r#"apiserver_admission_webhook_fail_open_count{name="other.example.com"}"#, "0x20", "0+1x20"],
        ],
    },
    Case {
        alert: "ForegateInTrouble",
        at: "20m",
        series: &[[r#"foregate_trouble_total{reason="unknown"}"#, "0+1x20", "0x16 1x3"]],
    },
    Case {
        alert: "ForegateEnforcementWeakened",
        at: "20m",
        series: &[[r#"foregate_unknown_mutator{mutator="sizer"}"#, "1x20", "1x10 stale"]],
    },
    // With dry runs no mutator is listed, but one still holds a finding back when its dry run fails.
    Case {
        alert: "ForegateEnforcementWeakened",
        at: "20m",
        series: &[[r#"foregate_weakened_total{mutator="sizer"}"#, "0+1x20", "3x20"]],
    },
    Case {
        alert: "ForegateSlow",
        at: "20m",
        series: &[
            [r#"foregate_validate_duration_seconds_bucket{le="1"}"#, "0+900x20", "0+995x20"],
            [r#"foregate_validate_duration_seconds_bucket{le="2"}"#, "0+1000x20", "0+1000x20"],
            [r#"foregate_validate_duration_seconds_bucket{le="+Inf"}"#, "0+1000x20", "0+1000x20"],
        ],
    },
    Case { alert: "ForegateCacheStale", at: "6m", series: &[["foregate_cache_age_seconds", "0+60x6", "0 0 0+60x4"]] },
    Case {
        alert: "ForegateKindUnknown",
        at: "10m",
        series: &[
            [r#"foregate_kind_known{kind="Node"}"#, "0x10", "1x10"],
            [r#"foregate_kind_known{kind="Secret"}"#, "0x10", "0x10"],
        ],
    },
    Case {
        alert: "ForegateObjectsSetAside",
        at: "70m",
        series: &[[r#"foregate_objects_set_aside{kind="Pod"}"#, "1x70", "0x40 1x30"]],
    },
    Case {
        alert: "ForegateCertificateExpiring",
        at: "70m",
        series: &[["foregate_certificate_expiry_timestamp_seconds", "1200000x70", "1300000x70"]],
    },
    Case {
        alert: "ForegateAwsFactsStale",
        at: "15m",
        series: &[["foregate_aws_refresh_timestamp_seconds", "0x15", "0+60x15"]],
    },
    Case {
        alert: "ForegateReloadRefused",
        at: "10m",
        series: &[[r#"foregate_reload_successful{file="config"}"#, "0x10", "0x7 1x2"]],
    },
    Case {
        alert: "ForegateSwitchedOff",
        at: "40m",
        series: &[
            [r#"foregate_webhook_registered{webhook="validate",instance="a"}"#, "0x40", "1x20 0x20"],
            [r#"foregate_webhook_registered{webhook="validate",instance="b"}"#, "0x40", "1x20 0x20"],
        ],
    },
    Case {
        alert: "ForegateCertificateUntrusted",
        at: "15m",
        series: &[
            [r#"foregate_webhook_trusted{webhook="validate"}"#, "0x15", "1x15"],
            [r#"foregate_webhook_registered{webhook="validate"}"#, "1x15", "1x15"],
            [r#"foregate_webhook_trusted{webhook="mutate"}"#, "0x15", "0x15"],
            [r#"foregate_webhook_registered{webhook="mutate"}"#, "0x15", "0x15"],
        ],
    },
    // Where it is quiet, both replicas were called until they restarted two hours ago.
    Case {
        alert: "ForegateNotCalled",
        at: "97h",
        series: &[
            [
                r#"foregate_webhook_last_call_timestamp_seconds{webhook="validate",instance="a"}"#,
                "60x5820",
                "0+60x5700 0x120",
            ],
            [
                r#"foregate_webhook_last_call_timestamp_seconds{webhook="validate",instance="b"}"#,
                "0x5820",
                "0+60x5700 0x120",
            ],
            [r#"foregate_webhook_registered{webhook="validate",instance="a"}"#, "1x5820", "1x5820"],
        ],
    },
    Case {
        alert: "ForegateAuditStopped",
        at: "3h",
        series: &[
            [r#"foregate_audit_timestamp_seconds{instance="a"}"#, "0x180", "0x180"],
            [r#"foregate_audit_timestamp_seconds{instance="b"}"#, "60x180", "0+60x180"],
        ],
    },
    // Where it is quiet, the newer audit of replica b has seen the cure.
    Case {
        alert: "ForegateNamespaceHasErrors",
        at: "40m",
        series: &[
            [r#"foregate_audit_timestamp_seconds{instance="a"}"#, "0+120x40", "0x40"],
            [r#"foregate_audit_timestamp_seconds{instance="b"}"#, "2400x40", "2400x40"],
            [
                r#"foregate_audit_namespace_findings{instance="a",object_namespace="shop",severity="error"}"#,
                "2x40",
                "2x40",
            ],
            [
                r#"foregate_audit_namespace_findings{instance="b",object_namespace="shop",severity="error"}"#,
                "1x40",
                "0x40",
            ],
            [
                r#"foregate_audit_namespace_findings{instance="b",object_namespace="shop",severity="warning"}"#,
                "1x40",
                "1x40",
            ],
        ],
    },
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    ALERTS.lines().filter_map(|line| line.trim().strip_prefix("- alert: "))
}

fn assert_cases(rules: &str, cases: &[Case]) {
    let test = |case: &Case, fires: bool| {
        let input = |[series, firing, quiet]: &[&str; 3]| json!({"series": series, "values": if fires { firing } else { quiet }});
        let count = format!(r#"count(ALERTS{{alertname="{}",alertstate="firing"}}) or vector(0)"#, case.alert);
        json!({
            "interval": "1m", "input_series": Value::from_iter(case.series.iter().map(input)),
            "promql_expr_test": [{"expr": count, "eval_time": case.at, "exp_samples": [{"labels": "{}", "value": u8::from(fires)}]}],
        })
    };
    let tests = Value::from_iter(cases.iter().flat_map(|case| [test(case, true), test(case, false)]));
    run_promtool(rules, &tests);
}

fn run_promtool(rules: &str, tests: &Value) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rules.yaml"), rules).unwrap();
    std::fs::write(folder.path().join("tests.yaml"), json!({"rule_files": ["rules.yaml"], "tests": tests}).to_string())
        .unwrap();
    // Newer releases of Debian give it a package of its own.
    let promtool = crate::support::process::unpacked(&["promtool", "prometheus"]);
    run(Command::new(promtool).current_dir(&folder).args(["test", "rules", "tests.yaml"]), "").ok();
}

#[test]
fn every_alert_fires_when_it_should_and_not_otherwise() {
    assert_eq!(CASES.iter().map(|case| case.alert).collect::<BTreeSet<_>>(), names().collect());
    assert_cases(ALERTS, CASES);
}

#[test]
fn a_teams_alert_has_the_teams_namespace_and_not_foregates() {
    let target = r#"namespace="foregate",instance="a""#;
    let input = [
        format!("foregate_audit_timestamp_seconds{{{target}}}"),
        format!(r#"foregate_audit_namespace_findings{{{target},object_namespace="shop",severity="error"}}"#),
    ];
    let query = r#"count by (namespace) (ALERTS{alertname="ForegateNamespaceHasErrors",alertstate="firing"})"#;
    let test = json!({
        "interval": "1m", "input_series": input.map(|series| json!({"series": series, "values": "1x40"})),
        "promql_expr_test": [{"expr": query, "eval_time": "40m", "exp_samples": [{"labels": r#"{namespace="shop"}"#, "value": 1}]}],
    });
    run_promtool(ALERTS, &json!([test]));
}

#[test]
fn the_charts_audit_alert_follows_the_interval() {
    let values = "{prometheusRule: {enabled: true}, audit: {interval: 1h30m}}";
    let rendered = chart::render_with(values, &["--show-only", "templates/prometheus-rule.yaml"]).ok().stdout;
    let case = |series| Case { alert: "ForegateAuditStopped", at: "4h", series };
    let late = case(&[["foregate_audit_timestamp_seconds", "0x240", "3600x240"]]);
    let never_since_a_restart = case(&[["foregate_audit_timestamp_seconds", "0x10 stale", "0+60x150 stale"]]);
    assert_cases(&chart::block_under(&rendered, "spec:", "  "), &[late, never_since_a_restart]);
}
