//! `audit` on several clusters.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::{Run, foregate_command, run};
use crate::support::{ControlPlane, assert_says, foregate};

fn huge(name: &str) -> Value {
    deployment(name, cpu("150"), json!({}))
}

/// `east.yaml` and `west.yaml` have the same broken Deployment, and `calm.yaml` has none.
fn snapshots() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let broken = two_pools() + &stream([&huge("api")]);
    for (name, text) in [("east.yaml", &broken), ("west.yaml", &broken), ("calm.yaml", &two_pools())] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn run_in(folder: &tempfile::TempDir, arguments: &str) -> Run {
    run(foregate_command().current_dir(folder).args(arguments.split(' ')), "")
}

#[test]
fn each_snapshot_is_a_cluster_with_the_report_that_it_has_alone() {
    let folder = snapshots();
    let fleet = run_in(&folder, "audit --snapshot east.yaml quiet=calm.yaml --format json");
    assert_eq!(fleet.code, 1);
    let alone = |file: &str| run_in(&folder, &format!("audit --cluster {file} --format json")).json();
    let clusters =
        json!([{"name": "east", "report": alone("east.yaml")}, {"name": "quiet", "report": alone("calm.yaml")}]);
    assert_eq!(fleet.json(), json!({"version": 1, "clusters": clusters}));
    run_in(&folder, "audit --snapshot calm.yaml").ok();
    run_in(&folder, "audit --snapshot east.yaml --snapshot west.yaml --fail-on never").ok();

    // Several --cluster files are still one cluster.
    let merged = run_in(&folder, "audit --cluster east.yaml --cluster west.yaml --format json").json();
    assert_eq!(merged["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_cluster_that_cannot_be_read_does_not_lose_the_others() {
    let folder = snapshots();
    let text = run_in(&folder, "audit --snapshot gone.yaml east.yaml --fail-on never");
    assert_eq!(text.code, 2);
    assert_says(&text.stderr, &["error: cluster gone: ", "No such file"]);
    let ending = "CLUSTER  ERRORS  WARNINGS\ngone     -       -\neast     1       0\n\n\
        1 error and 0 warnings in 1 cluster; 1 more cluster could not be read.\n";
    assert_says(&text.stdout, &["==> Cluster east", "Deployment default/api", ending]);

    let clusters = &run_in(&folder, "audit --snapshot gone.yaml east.yaml --format json").json()["clusters"];
    assert_says(clusters[0]["error"].as_str().unwrap(), &["gone.yaml"]);
    assert_eq!(clusters[1]["report"]["findings"][0]["rule"], "schedule/too-large");
}

#[test]
fn a_baseline_excuses_a_finding_only_in_the_cluster_that_had_it() {
    let folder = snapshots();
    let save =
        |name: &str, arguments: &str| std::fs::write(folder.path().join(name), run_in(&folder, arguments).stdout);
    save("fleet.json", "audit --snapshot east.yaml west=calm.yaml gone.yaml --format json").unwrap();
    run_in(&folder, "audit --snapshot east.yaml --baseline fleet.json").ok();
    let later = run_in(&folder, "audit --snapshot east.yaml west.yaml --baseline fleet.json");
    assert_eq!(later.code, 1);
    assert_says(&later.stdout, &["east     0       0\nwest     1       0"]);

    save("one.json", "audit --cluster east.yaml --format json").unwrap();
    assert_says(
        &run_in(&folder, "audit --snapshot east.yaml --baseline one.json").stderr,
        &["needs the report of a fleet"],
    );
    assert_says(
        &run_in(&folder, "audit --cluster east.yaml --baseline fleet.json").stderr,
        &["is the report of a fleet"],
    );
}

#[test]
fn options_that_do_not_suit_a_fleet_are_refused() {
    let folder = snapshots();
    for (arguments, reason) in [
        ("audit --snapshot east.yaml --format sarif", "use text, json or html"),
        ("audit --snapshot east.yaml --cluster west.yaml", "--cluster files describe one cluster"),
        ("audit --context a --context b --eksctl east.yaml", "--eksctl describe one cluster"),
        ("audit --snapshot east.yaml --kubeconfig config", "name its clusters with --context"),
        ("audit --snapshot east.yaml --context east", "two clusters are named east"),
        ("audit --snapshot =east.yaml", "write it like prod.json"),
        ("audit --snapshot east.yaml --config absent.yaml", "configuration absent.yaml"),
        ("check east.yaml --context a --context b", "only `audit` takes several"),
    ] {
        let refusal = run_in(&folder, arguments);
        assert_eq!((refusal.code, refusal.stdout.as_str()), (2, ""), "{arguments}");
        assert_says(&refusal.stderr, &[reason]);
    }
}

#[test]
fn each_context_is_a_cluster() {
    let planes = [ControlPlane::api_only(&[]), ControlPlane::api_only(&[])];
    let mut kubeconfig = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "contexts": []});
    for (plane, name) in planes.iter().zip(["east", "west"]) {
        plane.apply(&(two_pools() + &stream([&huge(name)]))).ok();
        let own: Value = serde_json::from_str(&std::fs::read_to_string(&plane.kubeconfig).unwrap()).unwrap();
        let context = json!({"name": name, "context": {"cluster": name, "user": own["users"][0]["name"]}});
        kubeconfig["clusters"].as_array_mut().unwrap().push(with(own["clusters"][0].clone(), json!({"name": name})));
        kubeconfig["contexts"].as_array_mut().unwrap().push(context);
        kubeconfig["users"] = own["users"].clone();
    }
    let file = planes[0].file("fleet.kubeconfig", &kubeconfig.to_string());
    let audit = |arguments: &[&str]| foregate(&[&["audit", "--kubeconfig", &file], arguments].concat(), "");

    let fleet = audit(&["--context=east", "--context=north", "--context=west", "--format=json"]);
    assert_eq!(fleet.code, 2);
    let clusters = &fleet.json()["clusters"];
    assert_eq!(clusters[0]["report"]["findings"][0]["object"]["name"], "east");
    assert_says(clusters[1]["error"].as_str().unwrap(), &["no context north"]);
    assert_eq!(clusters[2]["report"]["findings"][0]["object"]["name"], "west");

    // One context is no fleet, and its page names the cluster.
    assert_eq!(audit(&["--context=west", "--format=json"]).json(), clusters[2]["report"]);
    assert_says(
        &audit(&["--context=west", "--format=html"]).stdout,
        &["<title>Foregate: Audit · cluster west</title>"],
    );
}
