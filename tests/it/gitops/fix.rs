//! `fix` writes only the edits that it has proved by rendering.

use super::repository::{Repository, URL};
use super::samples::*;
use crate::support::assert_says;
use foregate_testing::EditText;

const PORT_80: &str = "patches:\n- target: {kind: Deployment}\n  \
    patch: '- {op: replace, path: /spec/template/spec/containers/0/ports/0/containerPort, value: 80}'";

/// A base whose Service needs a `targetPort`. Dev takes it as it is, and in prod the pods listen on the Service's port.
fn shared_base() -> Repository {
    Repository::new(&[
        ("base/kustomization.yaml", "resources: [api.yaml, front.yaml]"),
        ("base/api.yaml", &api("1")),
        ("base/front.yaml", &front("port: 80")),
        ("dev/kustomization.yaml", "namespace: dev\nresources: [../base]"),
        ("prod/kustomization.yaml", &format!("namespace: prod\nresources: [../base]\n{PORT_80}")),
    ])
}

#[track_caller]
fn assert_left(repository: &Repository, arguments: &str, why: &str) {
    repository.git("add --all");
    let run = repository.run(&format!("fix {arguments}"));
    assert_says(&run.stderr, &[why, "0 repairs made"]);
    assert_ne!(run.code, 0, "{}", run.stderr);
    assert_eq!(repository.git("diff"), "");
}

#[test]
fn a_prefix_does_not_make_it_edit_another_object() {
    let healthy = (api("1") + "---\n" + &front("port: 80")).edit(": api", ": shop").edit("8080", "80");
    let repository = Repository::new(&[
        ("kustomization.yaml", "namePrefix: shop-\nresources: [api.yaml, front.yaml, shop.yaml]"),
        ("api.yaml", &api("1")),
        ("front.yaml", &front("port: 80")),
        ("shop.yaml", &healthy),
    ]);
    assert_says(&repository.findings(&repository.check("")).concat(), &["default/shop-api front.yaml"]);
    assert_says(&repository.run("fix .").ok().stderr, &["1 repair made; 0 errors left"]);
    assert_eq!(repository.read("front.yaml"), front("port: 80\n      targetPort: 8080"));
    assert_eq!(repository.read("shop.yaml"), healthy);
    repository.run("check .").ok();
}

#[test]
fn a_base_is_left_if_another_of_its_users_does_not_need_the_edit() {
    let repository = shared_base();
    assert_left(&repository, ".", "would also change Service api in prod");
    assert_left(&repository, ". --exclude prod", "prod uses the same file, and is excluded");
    for paths in ["dev base", "base", "base/front.yaml base/api.yaml"] {
        assert_left(&repository, paths, "uses the same file, and is excluded or outside the given paths");
    }
    std::fs::rename(repository.path("prod"), repository.path(".prod")).unwrap();
    assert_left(&repository, ".", ".prod uses the same file");
    repository.write(&[("kustomization.yaml", "resources: [dev, .prod]")]);
    assert_left(&repository, ".", "would also change Service api in .");
}

#[test]
fn a_base_is_left_if_one_of_its_users_cannot_be_rendered() {
    let set = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  generators: [{{clusters: {{}}}}]\n  \
         template: {{spec: {{source: {{repoURL: '{URL}', path: 'envs/{{{{name}}}}'}}}}}}\n"
    );
    let plugin = application("prod", "path: envs/prod\n    plugin: {name: x}");
    let fork = application("prod", "path: envs/prod\n    repoURL: https://git.example.com/upstream/shop");
    let overlay = "resources: [../../base]";
    for (declaration, fields, flags) in [
        ("", "resources: [../../base, 'https://git.example.com/a/b//c']", "--offline"),
        ("", "resources: [../../base]\ntransformers: ['{apiVersion: example.com/v1, kind: Run}']", ""),
        ("", "resources: [../../base]\n{{ broken", "--exclude envs"),
        (&set, overlay, ""),
        (&plugin, overlay, ""),
        (&fork, overlay, ""),
    ] {
        let repository = shared_base();
        std::fs::remove_dir_all(repository.path("prod")).unwrap();
        repository.write(&[("app.yaml", declaration), ("envs/prod/kustomization.yaml", fields)]);
        assert_left(&repository, &format!(". {flags}"), "may use the same file");
    }
}

#[test]
fn a_base_is_edited_once_if_all_of_its_users_need_that() {
    let repository = shared_base();
    repository.write(&[
        ("prod/kustomization.yaml", "namespace: prod\nresources: [../base]"),
        ("other/kustomization.yaml", "resources: ['https://git.example.com/a/b//c']"),
    ]);
    let run = repository.run("fix base dev prod").ok();
    assert_says(&run.stderr, &["Service dev/api, Service prod/api", "1 repair made; 0 errors left"]);
    assert_eq!(repository.read("base/front.yaml"), front("port: 80\n      targetPort: 8080"));
}

#[test]
fn an_edit_that_a_patch_overwrites_is_not_made_and_spoils_no_other() {
    let repository = shared_base();
    std::fs::remove_dir_all(repository.path("prod")).unwrap();
    let patch =
        "patches: [{target: {kind: Service}, patch: '- {op: replace, path: /spec/ports, value: [{port: 80}]}'}]";
    repository.write(&[("dev/kustomization.yaml", &format!("resources: [../base]\n{patch}"))]);
    assert_left(&repository, ".", "dev would not render Service default/api as the repair means it");

    let with_memory = |amount: &str| api(&format!("1\n              memory: {amount}"));
    repository.write(&[("base/api.yaml", &with_memory("512m"))]);
    let run = repository.run("fix . --unsafe");
    assert_says(&run.stderr, &["1 repair made; 1 error left"]);
    assert_eq!((run.code, repository.run("check .").code), (1, 1));
    assert_eq!(
        [repository.read("base/api.yaml"), repository.read("base/front.yaml")],
        [with_memory("512Mi"), front("port: 80")]
    );
}

#[test]
fn a_file_that_sops_has_signed_is_left() {
    let signature = "sops:\n  mac: ENC[AES256_GCM,data:AAAA,iv:AA==,tag:AA==,type:str]\n  encrypted_regex: ^data$\n";
    for text in [front("port: 80") + signature, format!("{}---\n{SETTINGS}{signature}", front("port: 80"))] {
        let repository = Repository::new(&[("api.yaml", &api("1")), ("front.yaml", &text)]);
        assert_left(&repository, ".", "SOPS has signed its file");
        repository.write(&[("kustomization.yaml", "resources: [api.yaml, front.yaml]")]);
        assert_left(&repository, ".", "SOPS has signed its file");
    }
}

#[test]
fn a_suggested_name_is_written_without_what_kustomize_adds() {
    let repository = Repository::new(&[
        ("base/kustomization.yaml", "resources: [api.yaml, settings.yaml]"),
        ("base/api.yaml", &configured().edit("name: settings", "name: settings-of-the-shop")),
        ("base/settings.yaml", &SETTINGS.edit("settings", "settings-of-the-shops")),
        ("a/kustomization.yaml", "namePrefix: a\nresources: [../base]"),
        ("b/kustomization.yaml", "namePrefix: b\nresources: [../base]"),
    ]);
    let run = repository.run("fix . --unsafe --cluster ../nodes").ok();
    assert_says(&run.stderr, &["to \"settings-of-the-shops\"", "1 repair made"]);
    assert_eq!(repository.read("base/api.yaml"), configured().edit("name: settings", "name: settings-of-the-shops"));
}

#[test]
fn a_file_that_a_chart_or_a_generator_also_reads_is_left() {
    let repository = Repository::new(&[
        ("shop/api.yaml", &api("1")),
        ("shop/front.yaml", &front("port: 80")),
        (
            "shop/kustomization.yaml",
            "resources: [api.yaml, front.yaml]\nconfigMapGenerator: [{name: a, files: [front.yaml]}]",
        ),
    ]);
    assert_left(&repository, ".", "would also change ConfigMap a-");
    repository.write(&[
        ("shop/kustomization.yaml", "resources: [api.yaml, front.yaml]"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: api, version: 1.0.0}"),
        ("chart/templates/api.yaml", &api("1").edit("8080", "80")),
    ]);
    std::os::unix::fs::symlink("../../shop/front.yaml", repository.path("chart/templates/front.yaml")).unwrap();
    assert_left(&repository, ".", "would also change Service api in chart");
}

#[test]
fn among_many_repairs_only_those_that_fail_are_left() {
    let pod = |number: usize, memory: &str| {
        api(&format!("1m\n              memory: {memory}")).edit(": api", &format!(": api{number}")) + "---\n"
    };
    // In the right unit, every third is more than any node has.
    let all = |usual: &str| (0..60).map(|n| pod(n, if n % 3 == 0 { "51200m" } else { usual })).collect::<String>();
    let repository = Repository::new(&[("all.yaml", &all("5m"))]);
    assert_says(&repository.run("fix . --cluster ../nodes").stderr, &["--unsafe would apply 40 suggestions"]);
    assert_says(&repository.run("fix . --unsafe --cluster ../nodes").stderr, &["40 repairs made"]);
    assert_eq!(repository.read("all.yaml"), all("5Mi"));
}
