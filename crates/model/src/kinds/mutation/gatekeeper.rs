//! Gatekeeper's mutators. Each writes one `location`.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::write::{ANY, PodWrite, is_list_of_containers};
use super::{Filter, Mutation, PolicyInput, exact_selector, items, texts};
use crate::Meta;

/// An Assign, an AssignMetadata, an AssignImage or a ModifySet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(from = "PolicyInput")]
pub struct GatekeeperMutator {
    pub metadata: Meta,
    pub mutations: Vec<Mutation>,
}

impl From<PolicyInput> for GatekeeperMutator {
    fn from(input: PolicyInput) -> Self {
        let (metadata, mutations) = input.into_parts(|spec| vec![read_spec(spec)]);
        Self { metadata, mutations }
    }
}

fn read_spec(spec: &Value) -> Mutation {
    let matches = &spec["match"];
    let matched = Filter {
        kinds: kinds_in(&matches["kinds"]),
        namespaces: texts(&matches["namespaces"]),
        names: texts(&matches["name"]),
        selector: exact_selector(&matches["labelSelector"]).unwrap_or_default(),
        namespace_selector: exact_selector(&matches["namespaceSelector"]).unwrap_or_default(),
    };
    let excluded = |namespace: String| Filter { namespaces: vec![namespace], ..Filter::default() };
    Mutation {
        any: vec![matched],
        all: vec![Filter { kinds: kinds_in(&spec["applyTo"]), ..Filter::default() }],
        exclude: texts(&matches["excludedNamespaces"]).into_iter().map(excluded).collect(),
        writes: write_of(spec).map(|write| vec![write]),
        ..Mutation::default()
    }
}

/// An entry that lists no kind matches every kind.
fn kinds_in(entries: &Value) -> Vec<String> {
    let of_entry = |entry: &Value| match texts(&entry["kinds"]) {
        kinds if kinds.is_empty() => vec![ANY.to_owned()],
        kinds => kinds,
    };
    items(entries).iter().flat_map(of_entry).collect()
}

fn write_of(spec: &Value) -> Option<PodWrite> {
    let location = spec["location"].as_str()?;
    let is_test_of_absence = |test: &Value| test["condition"] == "MustNotExist" && test["subPath"] == location;
    let is_default = items(&spec["parameters"]["pathTests"]).iter().any(is_test_of_absence);
    Some(PodWrite { is_default, ..read_location(location)? })
}

/// Reads a path such as `spec.containers[name: *].resources` or `metadata.labels."example.com/team"`.
fn read_location(location: &str) -> Option<PodWrite> {
    static STEP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let word = r#"("[^"\\]*"|'[^'\\]*'|[\w*-]+)"#;
        Regex::new(&format!(r"^\s*{word}\s*(?:\[\s*{word}\s*:\s*{word}\s*\])?\s*(?:\.|$)")).ok()
    });
    let mut path = Vec::new();
    let mut container = "";
    let mut rest = location;
    while !rest.is_empty() {
        let step = STEP.as_ref()?.captures(rest)?;
        let word = |group: usize| step.get(group).map_or("", |found| found.as_str().trim_matches(['"', '\'']));
        if is_list_of_containers(word(1)) && word(2) == "name" && word(3) != ANY {
            container = word(3);
        }
        path.push(word(1));
        rest = rest.get(step.get(0)?.end()..)?;
    }
    Some(PodWrite::at(&path).in_container(container))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::mutation::write::described;

    #[test]
    fn a_location_names_one_field() {
        for (location, expected) in [
            ("spec.containers[name: *].resources.limits.cpu", "spec.containers.resources"),
            ("spec.template.spec.containers[ name:'log' ]", "spec.containers[log]"),
            (r#"metadata.labels."example.com/team""#, "metadata.labels[example.com/team]"),
            ("spec.tolerations", "spec.tolerations"),
            ("spec..tolerations", "unknown"),
        ] {
            assert_eq!(described(&read_location(location).map(|write| vec![write])), expected);
        }
    }
}
