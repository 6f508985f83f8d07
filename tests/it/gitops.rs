//! Whole repositories, with the real git, kustomize and helm.

mod argo;
mod branches;
mod branches_of_flux;
mod confinement;
mod dormant;
mod environments;
mod errors;
mod faults;
mod fix;
mod fix_property;
mod flux;
mod helmfile;
mod limits;
mod rendering;
pub mod repository;
mod samples;
mod shown;
mod values;

use foregate_testing::EditText;
use serde_json::json;

use self::repository::Repository;
use self::samples::*;
use crate::support::manifests::{namespace, node, stream, two_pools};
use crate::support::{ControlPlane, assert_says, eventually};

/// A base with a wrong port, under two overlays of which one asks for too much.
fn overlays() -> Repository {
    let sized = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: api\nspec:\n  template:\n    spec:\n      containers:\n        \
                 - {name: aside, image: example.com/aside:1}\n        - name: main\n          resources:\n            requests:\n              cpu: 101\n";
    Repository::new(&[
        ("apps/shop/kustomization.yaml", "resources: [api.yaml, front.yaml]"),
        ("apps/shop/api.yaml", &api("1")),
        ("apps/shop/front.yaml", &front("port: 80\n      targetPort: htp")),
        ("envs/prod/kustomization.yaml", "namespace: prod\nresources: [../../apps/shop]\npatches: [{path: size.yaml}]"),
        ("envs/prod/size.yaml", sized),
        ("envs/prod/eu/kustomization.yaml", "namePrefix: eu-\nnamespace: eu\nresources: [../../../apps/shop]"),
        ("envs/test/kustomization.yaml", "namespace: prod\nresources: [../../apps/shop]"),
    ])
}

#[test]
fn each_overlay_is_a_root_and_a_finding_is_told_once_at_the_line_that_a_person_wrote() {
    let repository = overlays();
    let report = repository.check("");
    assert_eq!(
        repository.findings(&report),
        [
            "eu/eu-api apps/shop/front.yaml: targetPort: htp",
            "prod/api apps/shop/front.yaml: targetPort: htp",
            "prod/api envs/prod/size.yaml: cpu: 101"
        ]
    );
    assert_eq!(report["checked"], json!({"objects": 6, "roots": 3}));
    let text = repository.run("check . --cluster ../nodes").stdout;
    assert_eq!(text.matches("[service/named-port]").count(), 1, "{text}");
    assert_says(
        &text,
        &[
            "in envs/prod, envs/test and envs/prod/eu",
            "the same cause: Service eu/eu-api",
            "in 6 objects from 3 roots.",
        ],
    );

    for (format, place) in [
        ("github", "file=envs/prod/size.yaml,line=13"),
        ("gitlab", "\"envs/prod/size.yaml\""),
        ("sarif", "\"uri\": \"apps/shop/front.yaml\""),
    ] {
        assert_says(
            &repository.run_in("envs/prod", &format!("check . --cluster ../../../nodes --format {format}")).stdout,
            &[place],
        );
    }
    let sarif = repository.run("check . --format sarif").json();
    let rules = sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.iter().all(|rule| (1..=1024).contains(&rule["fullDescription"]["text"].as_str().unwrap().len())));
}

#[test]
fn a_chart_alone_is_rendered_with_its_defaults_and_a_literal_is_found_in_its_template() {
    let repository = Repository::new(&[("chart/templates/front.yaml", &front("port: 80\n      targetPort: grpc"))]);
    write_chart(&repository, "chart");
    repository.write(&[("chart/values.yaml", &values(101, 0))]);
    let expected =
        ["default/api chart/templates/front.yaml: targetPort: grpc", "default/api chart/values.yaml: cpu: 101"];
    assert_eq!(repository.findings(&repository.check("")), expected);

    repository.write(&[("chart/templates/needs.yaml", "{{ fail \"give a host\" }}")]);
    let run = repository.run("check chart");
    assert_eq!(run.code, 2);
    assert_says(&run.stderr, &["no object was checked", "give a host"]);
}

#[test]
fn plain_folders_are_one_set_unless_they_are_environments() {
    let repository = Repository::new(&[
        ("prod/pods/api.yaml", &configured()),
        ("prod/ports/front.yaml", &front("port: 80\n      targetPort: grpc")),
        ("test/settings.yaml", SETTINGS),
    ]);
    std::os::unix::fs::symlink("../prod/pods/api.yaml", repository.path("test/api.yaml")).unwrap();
    let report = repository.check("");
    assert_eq!(
        repository.findings(&report),
        [
            "default/api prod/pods/api.yaml: - configMapRef: {name: settings}",
            "default/api prod/ports/front.yaml: targetPort: grpc"
        ]
    );
    assert_eq!((&report["checked"]["roots"], &report["notes"]), (&json!(2), &json!([])));

    // A root with no object in common is no other environment, and may well supply it.
    repository
        .write(&[("common/kustomization.yaml", "resources: [settings.yaml]"), ("common/settings.yaml", SETTINGS)]);
    let report = repository.check("");
    assert_eq!(repository.findings(&report).len(), 1);
    assert_says(&report["skipped"].to_string(), &["ConfigMap default/settings comes from common"]);
}

#[test]
fn paths_are_judged_against_their_own_snapshots_and_an_old_one_is_warned_of() {
    let plane = ControlPlane::api_only(&[]);
    let huge = json!({"status": {"allocatable": {"cpu": "200"}, "capacity": {"cpu": "200"}}});
    plane
        .apply(&stream(&[namespace("prod"), crate::support::manifests::with(node("huge", json!({}), json!([])), huge)]))
        .ok();
    let repository = overlays();
    let live = format!("--kubeconfig {}", plane.kubeconfig.display());
    repository.run(&format!("snapshot {live} -o ../prod.json")).ok();
    let rules = |report: &serde_json::Value| report["findings"].to_string().matches("schedule/too-large").count();
    for (own, flags, too_large) in [
        ("paths: [envs/test], snapshot: prod.json", "", 1),
        ("paths: ['envs/p*'], snapshot: prod.json", "", 0),
        ("paths: [envs/prod], snapshot: nodes", &live, 1),
        ("paths: [envs/prod], snapshot: nodes, context: test", &live, 0),
    ] {
        repository.write(&[("../config.yaml", &format!("clusters: [{{{own}}}]"))]);
        assert_eq!(rules(&repository.check(&format!("--config ../config.yaml {flags}"))), too_large, "{own}");
    }

    let check = || repository.run("check envs/test --cluster ../prod.json");
    let (fresh, today) = (check(), jiff::Timestamp::now().strftime("%Y-").to_string());
    assert_says(&fresh.stdout, &[&format!("Checked against ../prod.json, a snapshot of test from {today}")]);
    assert_eq!(fresh.stderr, "");
    repository.write(&[(
        "../prod.json",
        &repository.read("../prod.json").edit_first(&format!("\"taken\":\"{today}"), "\"taken\":\"2000-"),
    )]);
    assert_says(&check().stderr, &["warning: the snapshot ../prod.json is", "days old"]);
}

#[test]
fn what_is_no_manifest_is_silent_and_what_is_not_judged_is_in_every_format() {
    let sealed = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ntype: ENC[AES256_GCM,data:AA,type:str]\ndata:\n  a: ENC[AES256_GCM,data:AA,type:str]\nsops: {}\n";
    let repository = Repository::new(&[
        ("api.yaml", &api("1")),
        ("secret.sops.yaml", sealed),
        ("values.yaml", "kind: Deployment\nextra:\n  - apiVersion: v1\n    kind: {{ .Values.kind }}: [\n"),
        ("terraform/values.yaml", "kind: x\n%{ if on }\nname: ${name}\n%{ endif }\n"),
        ("ci/pipeline.yml", "kind: pipeline\nsteps: [!reference [.a, b]]\n"),
        ("tsconfig.json", "{\n  // a kind of comment\n  \"a\": 1,\n}\n"),
        ("azure.json", "{\n  // a comment\n  \"resources\": [{\"apiVersion\": \"2023-01-01\", \"kind\": \"x\"}]\n}\n"),
        ("node_modules/x/api.yaml", &api("101")),
    ]);
    for (link, real) in [("dangling.yaml", "nowhere"), ("loop.yaml", "loop.yaml"), ("ci/up", "..")] {
        std::os::unix::fs::symlink(real, repository.path(link)).unwrap();
    }
    let quiet = repository.run("check . --cluster ../nodes --fail-on-unchecked").ok();
    assert_eq!(
        (quiet.stdout.as_str(), quiet.stderr.as_str()),
        ("0 errors and 0 warnings in 2 objects from 1 root.\n", "")
    );

    let foreign = "{apiVersion: projectcontour.io/v1, kind: HTTPProxy, metadata: {name: api}, spec: {}}";
    repository.write(&[
        ("more/proxy.yaml", foreign),
        ("more/template.yaml", &format!("%{{ if on }}\n{}%{{ endif }}\n", api("1"))),
        ("more/app.jsonnet", "{}"),
        ("more/built/kustomization.yaml", "resources: [settings.yaml]"),
        ("more/built/settings.yaml", SETTINGS),
        ("more/built/forgotten.yaml", &api("1")),
    ]);
    for format in ["text", "json", "sarif", "junit", "github", "markdown", "gitlab", "html"] {
        let check = |flag: &str| repository.run(&format!("check . --format {format} {flag}"));
        assert_says(
            &check("").ok().stdout,
            &["HTTPProxy default/api", "more/template.yaml", "more/app.jsonnet", "forgotten.yaml"],
        );
        assert_eq!(check("--fail-on-unchecked").code, 1);
    }
    repository.run("check . --fail-on-unchecked --exclude more/*.* --exclude forgotten.*").ok();
    repository.write(&[("broken.yaml", &api("[1"))]);
    assert_eq!(repository.run("check .").code, 1);
}

#[test]
fn a_missing_program_is_named_with_where_to_get_it() {
    for (program, arguments, link) in [
        ("kustomize", "envs", "kubectl.docs"),
        ("helm", "chart", "helm.sh/docs"),
        ("git", "envs --base HEAD", "git-scm.com"),
    ] {
        let repository = overlays();
        write_chart(&repository, "chart");
        std::fs::remove_file(repository.commit().path("../bin").join(program)).unwrap();
        let run = repository.run(&format!("check {arguments}"));
        assert_eq!(run.code, 2);
        assert_says(&run.stderr, &[program, "on the PATH", link]);
    }
}

#[test]
fn fix_edits_a_source_only_where_that_is_certain() {
    let repository = overlays();
    write_chart(&repository, "chart");
    repository.write(&[("chart/templates/front.yaml", &front("port: 80"))]).commit();
    let fix = |paths: &str| repository.run(&format!("fix {paths} --unsafe"));
    assert_says(&fix("envs/test").stderr, &["apps/shop/front.yaml:9", "outside the given paths"]);
    assert_says(&fix("chart").stderr, &["no one line is certain"]);

    let cure = "patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/template/spec/containers/0/ports/0/name, value: htp}'}]";
    repository.write(&[("envs/cured/kustomization.yaml", &format!("resources: [../../apps/shop]\n{cure}"))]);
    assert_says(&fix("apps envs").stderr, &["would also change Service api in envs/cured"]);
    std::fs::remove_dir_all(repository.path("envs/cured")).unwrap();
    assert_eq!(repository.git("status --porcelain"), "");

    assert_says(&fix("apps envs").ok().stderr, &["1 repair made; 0 errors left"]);
    assert_eq!(repository.read("apps/shop/front.yaml"), front("port: 80\n      targetPort: http"));
    assert_eq!(repository.git("status --porcelain"), " M apps/shop/front.yaml\n");
}

#[test]
fn a_base_revision_hides_old_findings_and_makes_removals_count() {
    let repository = overlays();
    repository.write(&[
        ("apps/shop/api.yaml", &configured()),
        ("apps/shop/settings.yaml", SETTINGS),
        ("apps/shop/kustomization.yaml", "resources: [api.yaml, front.yaml, settings.yaml]"),
        ("shared/settings.yaml", SETTINGS),
    ]);
    repository.commit().git("switch --create change");
    repository.edit("apps/shop/api.yaml", "api:1", "api:2");
    assert_says(
        &repository.run("check . --base main --cluster ../nodes").ok().stdout,
        &["besides 3 findings that the base has too"],
    );

    let deletion =
        "patches: [{patch: '{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}'}]";
    repository.write(&[(
        "envs/test/kustomization.yaml",
        &format!("{}\n{deletion}", repository.read("envs/test/kustomization.yaml")),
    )]);
    let alone = |base: &str| repository.findings(&repository.run(&format!("check . --format json {base}")).json());
    assert!(alone("").iter().all(|finding| !finding.contains("settings")));
    assert_eq!(alone("--base main"), [format!("prod/api envs/test/kustomization.yaml: {deletion}")]);
    repository.git("checkout -- envs");

    // What runs in the cluster loses it too, unless it has only moved.
    repository.write(&[("../nodes", &format!("{}---\n{}---\n{SETTINGS}", two_pools(), configured()))]);
    repository.git("mv shared moved");
    assert_eq!(repository.check("--base main")["findings"], json!([]));
    std::fs::remove_dir_all(repository.path("moved")).unwrap();
    let found = repository.check("--base main")["findings"].take();
    assert_eq!(
        json!([found[0]["rule"], found[0]["object"]["namespace"], found[1]]),
        json!(["reference/config-map", "default", null])
    );
    assert_says(&repository.run("check . --base mian").stderr, &["--base mian names no commit"]);
}

#[test]
fn a_tenant_checks_their_own_namespace_live_and_never_passes_blind() {
    let plane = ControlPlane::api_only(&[]);
    plane.apply(&stream(&[namespace("team")])).ok();
    plane.run("kubectl", "apply -n team -f -", &api("1")).ok();
    let kubeconfig = plane.account("team", "tenant");
    plane.kubectl(&format!("config set-context --current --namespace=team --kubeconfig={kubeconfig}")).ok();
    let elsewhere = configured().edit("name: api", "name: api\n  namespace: closed");
    let repository =
        Repository::new(&[("front.yaml", &front("port: 80\n      targetPort: grpc")), ("other.yaml", &elsewhere)]);
    let check = || repository.run(&format!("check . --live --kubeconfig {kubeconfig} --format json"));
    let blind = check();
    assert_eq!(blind.code, 2);
    assert_says(&blind.stderr, &["nothing could be read", "forbidden"]);

    plane
        .kubectl("create rolebinding view -n team --clusterrole=system:aggregate-to-view --serviceaccount=team:tenant")
        .ok();
    let report = eventually("the role applies", || Some(check()).filter(|run| run.code == 1)).json();
    assert_eq!(repository.findings(&report), ["team/api front.yaml: targetPort: grpc"]);
    assert_says(&report["notes"].to_string(), &["could be read only in team"]);
}
