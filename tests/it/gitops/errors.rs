//! What a repository cannot render is named without its passwords and values.

use super::repository::Repository;
use super::samples::{application, write_chart};
use crate::support::assert_says;

#[test]
fn no_part_of_a_urls_password_is_printed() {
    for password in ["s3c/r3t", "12/s3cr3t", "s3c?r3t", "s3c#r3t", "s3c@/r3t"] {
        let url = format!("https://me:{password}@127.0.0.1:1/shop");
        let applications = application("git", &format!("repoURL: '{url}'\n    path: app"))
            + &application("chart", &format!("repoURL: '{url}'\n    chart: api\n    targetRevision: 1.0.0"));
        let repository = Repository::new(&[("apps.yaml", &applications)]);
        let online = repository.run("check .");
        repository.write(&[("overlay/kustomization.yaml", &format!("resources: ['{url}']"))]);
        for run in [online, repository.run("check . --offline")] {
            let said = run.stdout + &run.stderr;
            assert_says(&said, &["none of this checkout's git remotes", "the chart https://"]);
            assert!(!said.contains("s3c") && !said.contains("r3t"), "{said}");
        }
    }
}

#[test]
fn a_value_that_yaml_takes_for_an_alias_is_not_printed() {
    let repository = Repository::new(&[]);
    write_chart(&repository, "chart");
    let template =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: {{ .Values.password }}\n";
    let values = repository.read("chart/values.yaml") + "password: '*s3cr3t'\n";
    repository.write(&[("chart/templates/login.yaml", template), ("chart/values.yaml", &values)]);
    let run = repository.run("check .");
    let said = run.stdout + &run.stderr;
    assert_says(&said, &["login.yaml", "a value that begins with * needs quotes"]);
    assert!(!said.contains("s3cr3t"), "{said}");
}
