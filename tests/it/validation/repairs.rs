//! Refusals and dead keys in repositories, and what `fix` makes of them.

use foregate_testing::EditText;

use crate::gitops::repository::Repository;
use crate::support::assert_says;

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    version: '1.10'
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web:1
          imagePullPolicy: Always
          env:
            - {name: PIN, value: '0713'}
            - {name: DEBUG, value: 'yes'}
      nodeSelector: # the fast ones
        kubernetes.io/os: linux
";

fn slips() -> String {
    WEB.edit("'1.10'", "1.10")
        .edit("'0713'", "0713")
        .edit("'yes'", "yes")
        .edit("replicas: 2", "replicas: '2'")
        .edit("Always", "always")
}

#[test]
fn fix_makes_the_repairs_that_have_one_answer_and_keeps_each_spelling() {
    let misplaced = WEB.edit("      nodeSelector", "  nodeSelector").edit("        kubernetes.io", "    kubernetes.io");
    for broken in [slips(), WEB.edit("imagePullPolicy", "imagePullPolcy"), misplaced] {
        let repository = Repository::new(&[("web.yaml", &broken)]);
        assert_eq!(repository.run("check .").code, 1);
        let run = repository.run("fix .").ok();
        assert_eq!(repository.read("web.yaml").substitute("\"", "'"), WEB, "{}", run.stderr);
        assert!(!(run.stdout + &run.stderr).contains("713"), "a variable may be a secret");
    }
}

#[test]
fn fix_leaves_a_guess_unless_it_is_asked() {
    let guessed = WEB.edit("Always", "Allways");
    let repository = Repository::new(&[("web.yaml", &guessed)]);
    assert_eq!((repository.run("fix .").code, repository.read("web.yaml")), (1, guessed));
    assert_eq!((repository.run("fix . --unsafe").code, repository.read("web.yaml")), (0, WEB.to_owned()));
}

#[test]
fn an_object_that_cannot_be_decoded_is_a_finding_that_a_base_or_a_baseline_excuses() {
    let repository = Repository::new(&[("web.yaml", &slips())]);
    let report = repository.run("check . --format json");
    assert_eq!((report.code, report.json()["findings"].as_array().unwrap().len()), (1, 5));
    repository.commit().write(&[("../baseline.json", &report.stdout)]);
    repository.run("check . --base HEAD").ok();
    repository.run("check . --baseline ../baseline.json").ok();
}

#[test]
fn a_later_object_of_the_same_name_does_not_hide_a_refusal() {
    let repository = Repository::new(&[("web.yaml", &format!("{}---\n{WEB}", WEB.edit("Always", "Daily")))]);
    assert_eq!(repository.findings(&repository.check("")), ["default/web web.yaml: imagePullPolicy: Daily"]);
}

#[test]
fn a_patch_is_spared_but_not_what_is_rendered_from_it_alone() {
    let patch = WEB.edit("          image: example.com/web:1\n", "");
    let repository = Repository::new(&[("patches/web.yaml", &patch), ("web.yaml", &patch)]);
    assert_says(&repository.run("check patches/web.yaml").ok().stdout, &["taken to be a patch"]);
    assert_says(&repository.run("check web.yaml").stdout, &["image is required"]);
    repository.write(&[("patches/kustomization.yaml", "resources: [web.yaml]")]);
    assert_says(&repository.run("check patches").stdout, &["image is required"]);
}

#[test]
fn the_flag_chooses_the_version_for_the_rules_and_for_helm() {
    let template = WEB.edit("name: PIN", "name: '{{ if eq .Capabilities.KubeVersion.Minor \"30\" }}1{{ end }}PIN'");
    let repository = Repository::new(&[
        ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("templates/web.yaml", &template),
    ]);
    assert_says(&repository.run("check . --kubernetes-version 1.30").stdout, &["before Kubernetes 1.32"]);
    repository.run("check . --kubernetes-version v1.31.4").ok();
    repository.write(&[(
        "templates/web.yaml",
        &WEB.edit("Deployment", "StatefulSet").edit("replicas: 2", "serviceName: a.b"),
    )]);
    assert_says(
        &repository.run("check .").ok().stdout,
        &["1.33 and later refuse spec.serviceName", "--kubernetes-version"],
    );
    assert_says(&repository.run("check . --kubernetes-version 30").stderr, &["write it like 1.34"]);
}

#[test]
fn a_key_that_is_written_twice_is_found_in_values_and_kustomizations_without_its_value() {
    let repository = Repository::new(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("chart/templates/web.yaml", WEB),
        ("chart/values.yaml", "password: hunter2\npassword: hunter3\n"),
        ("base/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: a-\nnamePrefix: b-\n"),
        ("base/web.yaml", WEB),
    ]);
    let report = repository.run("check . --format json").ok().json();
    let expected = [
        "/base/kustomization.yaml base/kustomization.yaml: namePrefix: b-",
        "/chart/values.yaml chart/values.yaml: password: hunter3",
    ];
    assert_eq!(repository.findings(&report), expected);
    assert_eq!(report["checked"]["objects"], 2);
    for format in ["text", "sarif", "markdown"] {
        assert!(!repository.run(&format!("check . --format {format}")).stdout.contains("hunter"), "{format}");
    }
    repository.commit().run("check . --base HEAD --fail-on warning").ok();
}
