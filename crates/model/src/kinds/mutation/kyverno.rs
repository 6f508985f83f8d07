//! Kyverno's policies: the rule-based kinds, and those written in CEL.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::write::{ANY, PodWrite, is_list_of_containers};
use super::{Filter, Mutation, PolicyInput, cel, exact_selector, items, reads_request, texts, write};
use crate::kinds::mutator::MatchResources;
use crate::{Kind, Meta};

/// A ClusterPolicy or a Policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(from = "PolicyInput")]
pub struct RulePolicy {
    pub metadata: Meta,
    pub mutations: Vec<Mutation>,
}

/// A MutatingPolicy or a NamespacedMutatingPolicy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(from = "PolicyInput")]
pub struct CelPolicy {
    pub metadata: Meta,
    pub mutations: Vec<Mutation>,
}

impl From<PolicyInput> for RulePolicy {
    fn from(input: PolicyInput) -> Self {
        let (metadata, mutations) =
            input.into_parts(|spec| items(&spec["rules"]).iter().filter_map(read_rule).collect());
        Self { metadata, mutations }
    }
}

impl From<PolicyInput> for CelPolicy {
    fn from(input: PolicyInput) -> Self {
        let (metadata, mutations) = input.into_parts(read_cel_policy);
        Self { metadata, mutations }
    }
}

/// `None` for a rule that only validates, generates or verifies.
fn read_rule(rule: &Value) -> Option<Mutation> {
    let mutate = rule.get("mutate")?;
    // Older releases store an empty map in every rule.
    if mutate.as_object().is_some_and(Map::is_empty) {
        return None;
    }
    let mut mutation = Mutation {
        writes: writes_of(mutate).map(write::distinct),
        reads_request: reads_request(&rule.to_string()),
        ..Mutation::default()
    };
    if let Some(targets) = mutate["targets"].as_array() {
        // Here `match` only says when the rule runs.
        mutation.any = targets.iter().map(target_filter).collect();
        mutation.changes_existing = true;
        return Some(mutation);
    }
    let matches = &rule["match"];
    mutation.any = items(&matches["any"]).iter().map(filter).collect();
    if mutation.any.is_empty() {
        mutation.any = vec![filter(matches)];
        mutation.all = items(&matches["all"]).iter().map(filter).collect();
    }
    mutation.exclude = exclusions(&rule["exclude"]).iter().filter(|each| is_sure_exclusion(each)).map(filter).collect();
    Some(mutation)
}

/// What it leaves out (senders, annotations, operations) only narrows the match.
fn filter(written: &Value) -> Filter {
    let resources = &written["resources"];
    Filter {
        kinds: texts(&resources["kinds"]).iter().map(|kind| kind_name(kind)).collect(),
        namespaces: texts(&resources["namespaces"]),
        names: [texts(&resources["name"]), texts(&resources["names"])].concat(),
        selector: exact_selector(&resources["selector"]).unwrap_or_default(),
        namespace_selector: exact_selector(&resources["namespaceSelector"]).unwrap_or_default(),
    }
}

fn target_filter(target: &Value) -> Filter {
    let patterns = |field: &str| {
        let written = texts(&target[field]).into_iter().filter(|text| !text.is_empty());
        written.map(|text| without_variables(&text, ANY)).collect()
    };
    Filter { kinds: patterns("kind"), namespaces: patterns("namespace"), names: patterns("name"), ..Filter::default() }
}

/// `Pod` for `v1/Pod`, `*` for `apps/*/*`, and no kind's name for a subresource such as `Pod/exec`.
fn kind_name(written: &str) -> String {
    let parts: Vec<&str> = written.split('/').collect();
    match parts.as_slice() {
        [.., kind, "*"] if kind.starts_with(char::is_uppercase) => (*kind).to_owned(),
        _ => parts.last().copied().unwrap_or_default().to_owned(),
    }
}

/// The filters of which one is enough to leave an object out.
fn exclusions(exclude: &Value) -> &[Value] {
    match (items(&exclude["any"]), items(&exclude["all"])) {
        ([], []) => std::slice::from_ref(exclude),
        ([], only @ [_]) => only,
        (any, _) => any,
    }
}

/// Whether `filter` keeps all that it says, so that what matches the result is certain to be left out.
fn is_sure_exclusion(written: &Value) -> bool {
    let Some(resources) = written["resources"].as_object() else { return false };
    let is_kept = |(field, value): (&String, &Value)| match field.as_str() {
        "kinds" | "namespaces" => !texts(value).is_empty(),
        "selector" | "namespaceSelector" => exact_selector(value).is_some_and(|selector| !selector.is_empty()),
        _ => false,
    };
    !resources.is_empty() && resources.iter().all(is_kept) && !reads_request(&written.to_string())
}

/// Of `mutate`, or of one entry of its `foreach`. `None` if it has no patch of a known form.
fn writes_of(mutate: &Value) -> Option<Vec<PodWrite>> {
    let mut writes = Vec::new();
    let mut has_patch = false;
    if let Some(patch) = mutate.get("patchStrategicMerge") {
        add_merge_patch(patch, &Position::default(), &mut writes);
        has_patch = true;
    }
    if let Some(patch) = mutate.get("patchesJson6902") {
        writes.extend(json_patch_writes(patch.as_str()?)?);
        has_patch = true;
    }
    for nested in items(&mutate["foreach"]) {
        writes.extend(writes_of(nested)?);
        has_patch = true;
    }
    if has_patch { Some(writes) } else { None }
}

/// Where a value stands in a strategic merge patch.
#[derive(Clone, Default)]
struct Position<'a> {
    path: Vec<&'a str>,
    container: &'a str,
    is_default: bool,
}

fn add_merge_patch<'a>(value: &'a Value, at: &Position<'a>, writes: &mut Vec<PodWrite>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => add_merged_fields(fields, at, writes),
        Value::Array(list) if !list.is_empty() => {
            for item in list.iter() {
                add_merge_patch(item, at, writes);
            }
        }
        _ => {
            let write = PodWrite::at(&at.path).in_container(at.container);
            writes.push(PodWrite { is_default: at.is_default, ..write });
        }
    }
}

fn add_merged_fields<'a>(fields: &'a Map<String, Value>, at: &Position<'a>, writes: &mut Vec<PodWrite>) {
    let mut at = at.clone();
    if at.path.last().is_some_and(|field| is_list_of_containers(field)) {
        let name = fields.get("name").and_then(Value::as_str).unwrap_or_default();
        at.container = if name.contains("{{") { "" } else { name };
    }
    for (key, value) in fields {
        let mut inner = at.clone();
        let field = match key.strip_suffix(')').and_then(|key| key.split_once('(')) {
            Some(("+", field)) => {
                inner.is_default = true;
                field
            }
            // Any other anchor on a plain value only tests it. What stands below one may still be written.
            Some(_) if !value.is_object() && !value.is_array() => continue,
            Some((_, field)) => field,
            None => key.as_str(),
        };
        // `$patch: replace` and `$patch: delete` act on all that holds them.
        let is_open = field.contains("{{") || field.starts_with('$');
        inner.path.push(if is_open { ANY } else { field });
        add_merge_patch(value, &inner, writes);
    }
}

fn json_patch_writes(patch: &str) -> Option<Vec<PodWrite>> {
    // A `*` would begin an alias in YAML, so it is put in after parsing.
    const VARIABLE: &str = "_variable_";
    let operations: Vec<Value> = serde_saphyr::from_str(&without_variables(patch, VARIABLE)).ok()?;
    let mut writes = Vec::new();
    for operation in operations.iter().filter(|each| each["op"] != "test") {
        let target = PodWrite::at_pointer(&operation["path"].as_str()?.replace(VARIABLE, ANY));
        let value = &operation["value"];
        let has_open_keys = value.as_object().is_some_and(|map| map.keys().any(|key| key.contains(VARIABLE)));
        writes.extend(if has_open_keys { vec![target] } else { target.of_value(value) });
        if operation["op"] == "move" {
            writes.push(PodWrite::at_pointer(&operation["from"].as_str()?.replace(VARIABLE, ANY)));
        }
    }
    Some(writes)
}

/// Replaces each `{{ … }}`, which Kyverno fills in before it applies a rule.
fn without_variables(text: &str, replacement: &str) -> String {
    static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\{\{[^{}]*\}\}").ok());
    VARIABLE.as_ref().map_or(text.into(), |pattern| pattern.replace_all(text, replacement)).into_owned()
}

fn read_cel_policy(spec: &Value) -> Vec<Mutation> {
    let constraints = spec.get("targetMatchConstraints").unwrap_or(&spec["matchConstraints"]);
    let constraints = MatchResources::deserialize(constraints).unwrap_or_default();
    let covers = |kind: &&Kind| {
        let mut rules = constraints.resource_rules.iter();
        constraints.resource_rules.is_empty() || rules.any(|rule| rule.covers(kind.group(), kind.resource()))
    };
    let kinds: Vec<String> = Kind::WORKLOADS.iter().filter(covers).map(|kind| kind.name().to_owned()).collect();
    if kinds.is_empty() {
        return Vec::new();
    }
    let filter = Filter {
        kinds,
        selector: constraints.object_selector,
        namespace_selector: constraints.namespace_selector,
        ..Filter::default()
    };
    vec![Mutation {
        any: vec![filter],
        writes: cel::writes_of_policy(&spec["mutations"], &spec["variables"]),
        changes_existing: spec["evaluation"]["mutateExisting"]["enabled"] == true,
        reads_request: reads_request(&spec.to_string()),
        ..Mutation::default()
    }]
}

#[cfg(test)]
mod tests {
    use foregate_manifests::single_value;

    use super::*;
    use crate::kinds::mutation::write::described;

    fn rule(yaml: &str) -> Mutation {
        read_rule(&single_value(yaml).unwrap()).unwrap()
    }

    fn writes(mutate: &str) -> String {
        described(&rule(&format!("mutate: {{{mutate}}}")).writes)
    }

    #[test]
    fn a_merge_patch_writes_its_leaves_but_not_what_it_tests() {
        for (patch, expected) in [
            ("{metadata: {labels: {team: a, '{{ x }}': b}}}", "metadata.labels[team] metadata.labels"),
            ("{spec: {template: {spec: {+(tolerations): [{key: a}]}}}}", "+spec.tolerations"),
            (
                "{spec: {containers: [{(name): '*', <(image): 'a*', resources: {requests: {+(cpu): 1}}}]}}",
                "+spec.containers.resources",
            ),
            ("{spec: {(securityContext): {runAsUser: 1}}}", "spec.securityContext"),
            (
                "{spec: {initContainers: [{name: log, image: a}]}}",
                "spec.containers.image[log] spec.containers.name[log]",
            ),
            ("{spec: {containers: [{$patch: replace}]}}", "spec.containers"),
            ("{spec: '{{ saved }}'}", "spec"),
        ] {
            assert_eq!(writes(&format!("patchStrategicMerge: {patch}")), expected);
        }
    }

    #[test]
    fn a_json_patch_writes_its_paths() {
        let patch = r#"patchesJson6902: "- {op: test, path: /spec/nodeName}\n- op: add\n  path: /spec/containers/{{elementIndex}}/env/-\n  value: {{ element }}""#;
        assert_eq!(writes(&format!("foreach: [{{foreach: [{{{patch}}}]}}]")), "spec.containers.env");
        let labelling = r#"patchesJson6902: '[{"op": "add", "path": "/metadata/labels/a.io~1b", "value": "c"}]'"#;
        assert_eq!(writes(labelling), "metadata.labels[a.io/b]");
        assert_eq!(writes("patchesJson6902: '{{ operations }}'"), "unknown");
        assert_eq!(writes("overlay: {spec: {}}"), "unknown");
    }

    #[test]
    fn only_a_sure_exclusion_is_kept() {
        let excluded = |exclude: &str| rule(&format!("{{exclude: {exclude}, mutate: {{foreach: 1}}}}")).exclude.len();
        assert_eq!(excluded("{any: [{resources: {namespaces: [a]}}, {resources: {names: [b]}}]}"), 1);
        assert_eq!(excluded("{resources: {namespaces: [a]}}"), 1);
        for unsure in [
            "{resources: {}}",
            "{resources: {namespaces: [a]}, clusterRoles: [admin]}",
            "{resources: {selector: {matchLabels: {a: '*'}}}}",
            "{all: [{resources: {namespaces: [a]}}, {resources: {kinds: [Job]}}]}",
        ] {
            assert_eq!(excluded(unsure), 0, "{unsure}");
        }
    }

    #[test]
    fn kinds_lose_their_group_and_version() {
        let names = ["Pod", "v1/Pod", "apps/v1/Deployment", "Pod/*", "apps/*/*", "Pod/exec"].map(kind_name);
        assert_eq!(names, ["Pod", "Pod", "Deployment", "Pod", "*", "exec"]);
    }
}
