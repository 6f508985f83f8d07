//! `check`, `rules` and `explain`.

use serde_json::json;

use crate::support::manifests::*;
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
