//! Writes the pages under `docs/rules`, and the other lists that are generated from the rules.

use std::collections::{BTreeMap, BTreeSet};

use foregate_engine::rules;
use foregate_engine::rules::Rule;
use foregate_manifests::rewrite::render::Style;
use foregate_manifests::single_value;
use foregate_model::findings::repair::Patch;
use foregate_model::{Kind, KindTable};
use foregate_testing::{assert_generated, golden, top};
use serde_json::Value;

fn section(rule: &Rule) -> String {
    format!("## {}\n\n{}.\n\n{}\n", rule.id, rule.summary, rule.documentation)
}

const VERDICTS: [&str; 3] = ["fails", "waits", "suspect"];

/// The verdicts that the rule's tests bring about, and the shortest case of the gravest.
fn verdict_and_example(rule: &Rule) -> String {
    let cases = golden::cases(rule.id);
    let findings = || cases.iter().flat_map(|case| case.findings.iter().map(move |finding| (case, finding)));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |verdict: &str| {
        let with = |action: &str| findings().any(|(_, each)| each["verdict"] == verdict && each["action"] == action);
        let actions = [("deny", "denied"), ("patch", "patched"), ("warn", "a warning")];
        let seen: Vec<&str> = actions.iter().filter(|(action, _)| with(action)).map(|(_, told)| *told).collect();
        (!seen.is_empty()).then(|| format!("`{verdict}` ({})", seen.join(" or ")))
    };
    let verdicts: Vec<String> = VERDICTS.into_iter().filter_map(describe).collect();
    let gravity = |each: &Value| (VERDICTS.iter().position(|name| each["verdict"] == *name), each["action"] == "warn");
    let (case, finding) = findings().min_by_key(|(case, each)| (gravity(each), case.manifest.len())).unwrap();

    let style = Style { is_json: false, line_end: "\n", map_indent: 2, list_indent: 2 };
    let manifest = single_value(&case.manifest).unwrap();
    let fields = manifest.as_object().unwrap().iter();
    let yaml: String = fields.map(|(key, value)| style.block_entry(key, value, 0) + "\n").collect();
    let evidence: String =
        finding["evidence"].as_array().unwrap().iter().map(|line| format!("  = {}\n", text(line))).collect();
    let [severity, message, fix] = ["severity", "message", "fix"].map(|key| text(&finding[key]));
    format!(
        "\n**Verdict:** {}.\n\n```text\n{severity}[{}]: {message}\n{evidence}help: {fix}\n```\n\n\
         <details><summary>The manifest</summary>\n\n```yaml\n{yaml}```\n\n</details>\n",
        verdicts.join(", "),
        rule.id
    )
}

#[test]
fn the_pages_are_current() {
    let mut pages: BTreeMap<&str, String> = BTreeMap::new();
    for rule in rules::all() {
        let family = rules::family_of(rule.id);
        let head = || {
            format!(
                "# `{family}` rules\n\n<!-- Generated from crates/engine/src/rules by scripts/update-generated.sh. -->\n\n\
             Verdicts and examples come from each rule's tests. The [safeguards](../verdicts.md) can soften any of them.\n"
            )
        };
        pages.entry(family).or_insert_with(head).push_str(&format!("\n{}{}", section(rule), verdict_and_example(rule)));
    }
    for (family, page) in pages {
        assert_generated(&format!("docs/rules/{family}.md"), &page);
    }
}

#[test]
fn the_table_of_built_in_rows_is_current() {
    let page = std::fs::read_to_string(top().join("docs/kinds.md")).unwrap();
    let mut text = page.split_inclusive("-->\n").next().unwrap().to_owned();
    text += "\n| Group | Kind | Pods | Needs | Makes |\n|---|---|---|---|---|\n";
    let mut kinds: Vec<Kind> = KindTable::default().all().filter(|kind| kind.row().is_some()).collect();
    kinds.sort_by_key(|kind| (kind.group(), kind.name()));
    let cell = |words: BTreeSet<String>| Vec::from_iter(words).join(", ");
    for kind in kinds {
        let row = kind.row().unwrap();
        let pods = row.pods.iter().map(|pods| match &pods.template {
            Some(path) => format!("`{path}`{}", if pods.as_written { " as written" } else { "" }),
            None => format!("parts of `{}`", pods.anchor().unwrap()),
        });
        text += &format!(
            "| {} | {kind}{} | {} | {} | {} |\n",
            kind.group(),
            if kind.is_declared() { "" } else { " †" },
            cell(pods.collect()),
            cell(row.needs.iter().map(|need| need.kind.to_string()).collect()),
            cell(row.makes.iter().map(|made| format!("{} `{}`", made.kind, made.name)).collect()),
        );
    }
    assert_generated("docs/kinds.md", &text);
}

#[test]
fn the_charts_list_of_names_is_current() {
    let list = |names: BTreeSet<&str>| names.iter().map(|name| format!("  - {name}\n")).collect::<String>();
    let kinds = |kinds: Vec<Kind>| {
        let names: Vec<String> = kinds.iter().map(|kind| format!("{kind}.{}", kind.group())).collect();
        list(names.iter().map(String::as_str).collect())
    };
    let text = format!(
        "# The names that the configuration may use. Generated by scripts/update-generated.sh.\nrules:\n{}patches:\n{}\
         kindsWithRules:\n{}kindsWithRows:\n{}",
        list(rules::names().collect()),
        list(Patch::ALL.iter().map(|patch| patch.name()).collect()),
        kinds(Kind::served().collect()),
        kinds(KindTable::default().declared().collect()),
    );
    assert_generated("deploy/chart/names.yaml", &text);
}

#[test]
fn ids_are_unique_and_in_known_families() {
    let families = "service ingress alb nlb schedule resources rollout quota reference probe fargate node aws container image api gateway istio traefik traffic scaling certificate disruption network job status source upgrade";
    assert!(rules::all().all(|rule| families.split(' ').any(|family| rule.id.starts_with(&format!("{family}/")))));
    assert_eq!(rules::all().map(|rule| rule.id).collect::<BTreeSet<_>>().len(), rules::all().count());
}
