//! What CI writes into the workspace stays out of a pull request's reach, and work that is not yet added is checked.

use super::{CHART, MARKER, TEMPLATE, assert_no_marker, log_renderers};
use crate::gitops::repository::{Repository, URL};
use crate::gitops::samples::{api, application, configured, values, write_chart};
use crate::support::assert_says;
use foregate_testing::EditText;

/// Commits the files, and then writes credentials as login steps do.
fn workspace(files: &[(&str, &str)]) -> Repository {
    let repository = Repository::new(files);
    repository.commit().write(&[
        ("creds.json", &format!("{{\"token\": \"{MARKER}\"}}")),
        (".kube/config", &format!("{{apiVersion: v1, kind: Config, users: [{{user: {{token: {MARKER}}}}}]}}")),
        ("charts/app/login.env", &format!("TOKEN={MARKER}\nplanted-marker==\n")),
        (
            "login.yaml",
            &format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{a: {MARKER}}}}}"),
        ),
    ]);
    log_renderers(&repository);
    repository
}

#[test]
fn a_chart_sees_only_the_tracked_files() {
    let template = TEMPLATE.edit("toJson .Values", "toJson (.Files.Glob \"**\").AsConfig");
    let repository = Repository::new(&[("Chart.yaml", CHART), ("templates/own.yaml", &template), ("note", "own-word")]);
    std::os::unix::fs::symlink("creds.json", repository.path("link")).unwrap();
    repository.commit().write(&[("creds.json", MARKER), (".aws/credentials", MARKER)]);
    log_renderers(&repository);
    assert_no_marker(&repository, "check .");
    assert_says(&repository.read("../log"), &["own-word"]);
}

#[test]
fn a_root_that_names_an_untracked_file_is_unchecked() {
    let set = format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {{name: a}}, spec: {{generators: \
         [{{git: {{repoURL: '{URL}', files: [{{path: '*.json'}}]}}}}], template: {{metadata: {{name: '{{{{token}}}}'}}}}}}}}"
    );
    let cases = [
        ("kustomization.yaml", "resources: [login.yaml]".to_owned()),
        ("kustomization.yaml", "resources: [.kube/config]".to_owned()),
        ("kustomization.yaml", "helmCharts: [{name: chart, valuesFile: creds.json}]".to_owned()),
        ("app.yaml", application("a", "path: charts/chart\n    helm: {valueFiles: [/creds.json]}")),
        (
            "app.yaml",
            application("a", "path: charts/chart\n    helm: {fileParameters: [{name: a, path: /creds.json}]}"),
        ),
        ("app.yaml", set),
    ];
    for (name, text) in cases {
        let chart = [("charts/chart/Chart.yaml", CHART), ("charts/chart/templates/own.yaml", TEMPLATE)];
        let repository = workspace(&[(name, &text), chart[0], chart[1]]);
        assert_says(&assert_no_marker(&repository, "check . --format json"), &["git does not track", "git add"]);
    }
}

#[test]
fn a_generator_gets_the_keys_of_untracked_files_without_their_values() {
    let kustomization = "resources: [api.yaml]\n\
                         configMapGenerator: [{name: settings, envs: [charts/app/login.env], files: [creds.json]}]";
    let repository = workspace(&[("kustomization.yaml", kustomization), ("api.yaml", &configured())]);
    assert_no_marker(&repository, "check .");
    assert_says(&repository.read("../log"), &["TOKEN:", "creds.json:"]);
}

#[test]
fn work_that_is_not_yet_added_is_checked() {
    let repository = Repository::new(&[("old/kustomization.yaml", "resources: []")]);
    write_chart(&repository, "chart");
    repository.commit().write(&[
        ("old/kustomization.yaml", "{namespace: old, resources: [api.yaml]}"),
        ("old/api.yaml", &api("400")),
        ("chart/templates/more.yaml", &api("400")),
    ]);
    write_chart(&repository, "new");
    repository.write(&[("new/values.yaml", &values(400, 0))]);
    let report = repository.check("");
    assert_eq!(report["findings"].as_array().unwrap().len(), 3, "{report}");
}
