//! `check`, `rules` and `explain`.

use serde_json::json;

use crate::support::manifests::*;
use crate::support::process::{foregate_command, run};
use crate::support::{ControlPlane, assert_says, foregate};

const SHOP: [&str; 4] = ["check", "examples/shop", "--cluster", "examples/cluster.yaml"];

#[test]
fn the_broken_shop_is_explained() {
    let run = foregate(&SHOP, "");
    assert_eq!(run.code, 1);
    insta::assert_snapshot!(run.stdout);
    assert_eq!(foregate(&[&SHOP[..], &["--fail-on", "never"]].concat(), "").code, 0);
}

#[test]
fn json_has_the_documented_shape() {
    let report = foregate(&[&SHOP[..], &["--format", "json"]].concat(), "").json();
    assert_eq!(report["version"], 1);
    let finding =
        report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == "schedule/too-large").unwrap();
    let expected = json!({
        "verdict": "fails", "action": "deny", "file": "examples/shop/api.yaml", "line": 24,
        "object": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "shop", "name": "api"},
        "field": "spec.template.spec.containers[0].resources.requests.cpu",
    });
    assert_eq!(&with(finding.clone(), expected), finding);
}

#[test]
fn without_a_cluster_only_the_files_are_known() {
    let input =
        stream(&[deployment("api", cpu("64"), json!({})), service("api", json!([{"port": 80, "targetPort": "web"}]))]);
    let report = foregate(&["check", "-", "--format", "json"], &input).json();
    assert_eq!(
        report["findings"].as_array().unwrap().iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(),
        ["service/named-port"]
    );
    assert!(
        report["skipped"]
            .as_array()
            .unwrap()
            .contains(&json!({"rule": "schedule/too-large", "why": "no cluster was given"}))
    );
}

#[test]
fn live_checks_see_the_cluster_and_what_the_files_break_in_it() {
    let plane = ControlPlane::api_only(&[]);
    plane
        .apply(
            &(two_pools()
                + &stream(&[
                    deployment("api", json!({}), json!({})),
                    service("api", json!([{"port": 80, "targetPort": "http"}])),
                ])),
        )
        .ok();
    let changed =
        deployment("api", with(cpu("64"), json!({"ports": [{"name": "web", "containerPort": 8080}]})), json!({}));
    let run =
        foregate(&["check", "-", "--live", "--kubeconfig", plane.kubeconfig.to_str().unwrap()], &changed.to_string());
    assert_says(&run.stdout, &["error[schedule/too-large]", "error[service/named-port]", "2 errors"]);
}

#[test]
fn what_cannot_be_done_is_status_2_with_the_cause() {
    for (arguments, input, cause) in [
        (&["check", "absent.yaml"][..], "", "absent.yaml: No such file"),
        (&["check", "-"], "# nothing\n", "no Kubernetes object"),
        (&["check", "-"], "apiVersion: v1\nkind: Pod\nspec: [\n", "<stdin>:"),
        (&["check", "examples/shop", "--config", "-"], "rule: {}", "did you mean `rules`?"),
        (&["audit", "--cluster", "-"], "# nothing\n", "no workload, Service, Ingress or Node"),
        (&["explain", "schedule/tant"], "", "did you mean `schedule/taint`?"),
        (&["explain", "target-prot"], "", "did you mean `target-port`?"),
        (&["rules", "--family", "shedule"], "", "unknown family `shedule`; did you mean `schedule`?"),
    ] {
        let run = foregate(arguments, input);
        assert_eq!(run.code, 2, "{run:?}");
        assert_says(&run.stderr, &[cause]);
    }
}

#[test]
fn rules_are_listed_and_explained() {
    assert_says(&foregate(&["rules"], "").ok().stdout, &["schedule/taint ", "fargate/no-profile "]);
    assert_says(&foregate(&["explain", "schedule/taint"], "").ok().stdout, &["tolerableTaints"]);
}

#[test]
fn rules_say_what_they_can_do_and_are_filtered() {
    let rows = |flags: &[&str]| -> Vec<String> {
        let table = foregate(&[&["rules"], flags].concat(), "").ok().stdout;
        table.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
    };
    assert_says(
        &rows(&[]).join("\n"),
        &[
            "schedule/taint deny, patch ",
            "reference/secret warn ",
            "traffic/outage warn ",
            "api/field reports only ",
            "status/crash-loop reports only ",
            "reference/monitor reports only ",
        ],
    );
    let patching = rows(&["--family", "schedule", "--action", "patch"]);
    assert!(patching.len() == 1 && patching[0].starts_with("schedule/taint "), "{patching:?}");
    assert_eq!(rows(&["--action=deny", "--action=warn", "--action=report"]), rows(&[]));
}

#[test]
fn a_name_without_its_family_explains_every_rule_of_that_name() {
    let pages = foregate(&["explain", "too-large"], "").ok().stdout;
    assert_says(&pages, &["2 rules match too-large", "schedule/too-large: A pod", "fargate/too-large: "]);
}

#[test]
fn details_come_with_verbose_and_are_always_in_json() {
    let output = |flags: &[&str]| foregate(&[&SHOP[..], flags].concat(), "").stdout;
    let detail = "node batch-a (c5.large): taint dedicated=batch:NoSchedule; 1930m cpu allocatable";
    for format in ["--format=text", "--format=markdown", "--format=github"] {
        assert!(!output(&[format]).contains(detail), "{format}");
        assert_says(&output(&[format, "--verbose"]), &[detail]);
    }
    assert_says(&output(&["--format=json"]), &[detail]);
    assert!(!output(&["--verbose"]).contains("--verbose shows"));
}

#[test]
fn text_fits_the_terminal_and_loses_no_word() {
    let audit = ["audit", "--cluster", "examples/cluster.yaml", "--cluster", "examples/shop"];
    for arguments in [&SHOP[..], &audit, &["rules"], &["explain", "schedule"]] {
        let narrow = run(foregate_command().args(arguments).env("COLUMNS", "80"), "").stdout;
        assert_eq!(narrow.lines().find(|line| line.chars().count() > 80), None);
        let whole = foregate(arguments, "").stdout;
        assert!(whole.split_whitespace().eq(narrow.split_whitespace()), "{narrow}");
    }
}

#[test]
fn the_audits_table_counts_findings_beside_the_state() {
    let settings = json!({"envFrom": [{"configMapRef": {"name": "absent"}}]});
    let cluster = two_pools() + &stream(&[deployment("api", settings, json!({}))]);
    let audit = |format: &str| foregate(&["audit", "--cluster", "-", "--format", format], &cluster);
    let words = Vec::from_iter(audit("text").stdout.split_whitespace()).join(" ");
    assert_says(&words, &["NAMESPACE STATE ERRORS WARNINGS WOULD DENY default ready to enforce 1 0 0"]);
    assert_eq!(audit("json").json()["namespaces"][0]["state"], "ready");
}
