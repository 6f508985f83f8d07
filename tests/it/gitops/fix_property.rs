//! `fix` on generated bases and overlays, held to what the real kustomize builds before and after.

use foregate_testing::EditText;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use fastrand::Rng;

use super::repository::Repository;
use super::samples::{api, front};
use crate::support::foregate;
use crate::support::process::{run, tool};

const CASES: u64 = 40;
/// With the prefixes, one name may contain or equal another.
const NAMES: [&str; 4] = ["api", "shop", "shop-api", "web"];
const PREFIXES: [&str; 5] = ["", "", "shop-", "api-", "web-shop-"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// A Deployment and its Service, each healthy or with a fault that has a repair.
fn application(random: &mut Rng, name: &str) -> String {
    let memory = pick(random, &["64Mi", "64Mi", "64m"]);
    let deployment = api(&format!("100m\n              memory: {memory}")).edit("8080", pick(random, &["80", "8080"]));
    let service =
        front(pick(random, &["port: 80", "port: 80", "{port: 80, targetPort: htp}", "{port: 80, targetPort: http}"]));
    format!("{deployment}---\n{service}").edit(": api", &format!(": {name}"))
}

/// An entry of `patches`, which may cure a fault, bring one, or overwrite the field of one.
fn patch(random: &mut Rng, repository: &Repository, folder: &str, name: &str) -> String {
    let operation = |kind: &str, path: &str, value: &str| {
        format!("{{target: {{kind: {kind}, name: {name}}}, patch: '- {{op: add, path: {path}, value: {value}}}'}}")
    };
    let container = "/spec/template/spec/containers/0";
    match random.u8(..5) {
        0 => operation("Deployment", &format!("{container}/ports/0/containerPort"), pick(random, &["80", "9090"])),
        1 => operation("Service", "/spec/ports", "[{port: 80}]"),
        2 => operation("Service", "/spec/ports/0/targetPort", pick(random, &["http", "htp"])),
        3 => operation("Deployment", &format!("{container}/resources/requests/memory"), pick(random, &["64m", "32Mi"])),
        _ => {
            let memory = pick(random, &["64m", "32m", "32Mi"]);
            let text = format!(
                "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec: {{template: {{spec: {{containers: \
                 [{{name: main, resources: {{requests: {{memory: {memory}}}}}}}]}}}}}}\n"
            );
            repository.write(&[(&format!("{folder}/{name}.yaml"), &text)]);
            format!("{{path: {name}.yaml}}")
        }
    }
}

/// Writes a repository, and returns the overlays.
fn generate(random: &mut Rng, repository: &Repository) -> Vec<String> {
    let mut names = NAMES.to_vec();
    random.shuffle(&mut names);
    let bases = [("one", &names[..2]), ("two", &names[2..3])];
    for (base, names) in bases {
        for name in names {
            repository.write(&[(&format!("bases/{base}/{name}.yaml"), &application(random, name))]);
        }
        let fields = format!("resources: [{}.yaml]", names.join(".yaml, "));
        repository.write(&[(&format!("bases/{base}/kustomization.yaml"), &fields)]);
    }
    let overlays: Vec<String> = (0..random.usize(1..=3)).map(|number| format!("envs/env{number}")).collect();
    for (number, folder) in overlays.iter().enumerate() {
        let used = &bases[..if number == 0 { 2 } else { random.usize(1..=2) }];
        let mut patches = Vec::new();
        for name in used.iter().flat_map(|(_, names)| *names) {
            if random.u8(..3) == 0 {
                patches.push(patch(random, repository, folder, name));
            }
        }
        let resources: Vec<String> = used.iter().map(|(base, _)| format!("../../bases/{base}")).collect();
        let fields = format!(
            "namespace: env{number}\nnamePrefix: '{}'\nnameSuffix: '{}'\nresources: [{}]\npatches: [{}]",
            pick(random, &PREFIXES),
            pick(random, &["", "", "-api"]),
            resources.join(", "),
            patches.join(", ")
        );
        repository.write(&[(&format!("{folder}/kustomization.yaml"), &fields)]);
    }
    if random.u8(..4) == 0 {
        repository.write(&[("kustomization.yaml", &format!("resources: [{}]", overlays.join(", ")))]);
    }
    overlays
}

#[derive(Default)]
struct Built {
    /// Each object's text, by `KIND NAMESPACE/NAME`.
    objects: BTreeMap<String, String>,
    findings: BTreeSet<String>,
}

fn build(repository: &Repository, overlays: &[String]) -> Built {
    let mut built = Built::default();
    for overlay in overlays {
        let text = run(Command::new(tool("kustomize")).arg("build").arg(repository.path(overlay)), "").ok().stdout;
        for document in text.split("---\n") {
            let [kind, namespace, name] = ["kind: ", "  namespace: ", "  name: "]
                .map(|key| document.lines().find_map(|line| line.strip_prefix(key)).unwrap());
            built.objects.insert(format!("{kind} {namespace}/{name}"), document.to_owned());
        }
        let report = foregate(&["check", "-", "--format", "json"], &text).json();
        let findings = report["findings"].as_array().unwrap();
        built.findings.extend(findings.iter().map(|each| format!("{} {}", each["rule"], each["object"])));
    }
    built
}

#[test]
fn fix_adds_no_finding_and_changes_only_the_objects_that_it_names() {
    let first_seed: u64 = std::env::var("FOREGATE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut cured = 0;
    let mut left = 0;
    for seed in first_seed..first_seed + CASES {
        let mut random = Rng::with_seed(seed);
        let repository = Repository::new(&[]);
        let overlays = generate(&mut random, &repository);
        let before = build(&repository, &overlays);
        let paths = pick(&mut random, &[".", ".", ".", ". --exclude env1", "bases envs/env0", "bases"]);
        let fix = repository.run(&format!("fix {paths} {}", pick(&mut random, &["", "--unsafe", "--unsafe"])));
        let after = build(&repository, &overlays);
        let context = format!("seed {seed}, fix {paths}:\n{}", fix.stderr);

        assert_ne!(fix.code, 2, "{context}");
        assert_eq!(after.findings.difference(&before.findings).next(), None, "{context}");
        assert!(after.objects.keys().eq(before.objects.keys()), "{context}");
        let repairs = fix.stderr.lines().filter(|line| line.starts_with("bases/") || line.starts_with("envs/"));
        let named: BTreeSet<&str> = repairs.flat_map(|line| line.split(": ").nth(1).unwrap().split(", ")).collect();
        let changed = after.objects.iter().filter(|(id, text)| before.objects[*id] != **text);
        assert_eq!(changed.map(|(id, _)| id.as_str()).collect::<BTreeSet<_>>(), named, "{context}");
        if paths == "." {
            assert_eq!(fix.code, repository.run("check .").code, "{context}");
        }
        cured += before.findings.difference(&after.findings).count();
        left += fix.stderr.matches(" was left: ").count();
    }
    println!("{cured} findings were cured, and {left} repairs were left");
    assert!(cured >= 10 && left >= 10, "the cases no longer try both outcomes");
}
