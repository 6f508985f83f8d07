//! What the calls of kubectl in a command line ask of the API server. Only words from the tables here are kept.

use serde::{Deserialize, Serialize};

use super::shell::file_name;

const KEPT: usize = 8;

/// Each resource with its short name.
const RESOURCES: [(&str, &str); 14] = [
    ("configmaps", "cm"),
    ("cronjobs", "cj"),
    ("customresourcedefinitions", "crd"),
    ("daemonsets", "ds"),
    ("deployments", "deploy"),
    ("endpoints", "ep"),
    ("jobs", "job"),
    ("namespaces", "ns"),
    ("nodes", "no"),
    ("persistentvolumeclaims", "pvc"),
    ("pods", "po"),
    ("secrets", "secret"),
    ("services", "svc"),
    ("statefulsets", "sts"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    /// `get` stands for `list` too.
    pub verb: String,
    pub resource: String,
}

pub fn requests(texts: &[&str]) -> Vec<Request> {
    let has = |marks: &[&str]| texts.iter().any(|text| marks.iter().any(|mark| text.contains(mark)));
    // It is then someone else who asks, or the script expects a refusal.
    if !has(&["kubectl"])
        || has(&["--kubeconfig", "KUBECONFIG", "--token", "--context", "--dry-run", "--local", "||", "can-i", "if "])
    {
        return Vec::new();
    }
    let commands = texts.iter().flat_map(|text| text.split(['\n', ';', '|', '&'])).filter(|each| !is_only_text(each));
    let words: Vec<&str> = commands.flat_map(|text| text.split(|c: char| c.is_whitespace() || c == '(')).collect();
    let calls = words.split(|word| file_name(word) == "kubectl").skip(1);
    let mut found: Vec<Request> = calls.filter_map(request).take(KEPT).collect();
    found.dedup();
    found
}

/// Whether a command of a script is a comment, or prints something that runs nothing.
fn is_only_text(command: &str) -> bool {
    let first = command.split_whitespace().next().unwrap_or_default();
    first.starts_with('#') || matches!(first, "echo" | "printf") && !command.contains("$(") && !command.contains('`')
}

fn request(words: &[&str]) -> Option<Request> {
    let is_value = |at: usize| {
        at.checked_sub(1).and_then(|before| words.get(before)).is_some_and(|flag| matches!(*flag, "-n" | "--namespace"))
    };
    let mut plain = words
        .iter()
        .enumerate()
        .filter(|(at, word)| !word.is_empty() && !word.starts_with('-') && !is_value(*at))
        .map(|(_, word)| *word);
    let verb = match plain.next()? {
        "get" | "describe" | "wait" => "get",
        "annotate" | "label" | "patch" => "patch",
        "rollout" if plain.next()? == "restart" => "patch",
        verb @ ("create" | "delete") => verb,
        _ => return None,
    };
    let named = plain.next()?.split('/').next()?;
    let is_it =
        |(plural, short): &&(&str, &str)| [*plural, *short].contains(&named) || plural.strip_suffix('s') == Some(named);
    Some(Request { verb: verb.to_owned(), resource: RESOURCES.iter().find(is_it)?.0.to_owned() })
}
