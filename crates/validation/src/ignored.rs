//! What the API server accepts, and what then has no effect.

use foregate_model::FieldPath;
use foregate_model::kinds::manifest::Ignored;
use foregate_model::values::placeholder;
use serde::de::IgnoredAny;
use serde_json::Value;

/// How many are kept of one object.
const KEPT: usize = 20;

pub(crate) fn in_object(kind: &str, object: &Value) -> Vec<Ignored> {
    let mut found = match kind {
        "Role" | "ClusterRole" => groups_with_versions(object),
        "ConfigMap" => broken_json(object),
        _ => Vec::new(),
    };
    found.truncate(KEPT);
    found
}

fn groups_with_versions(role: &Value) -> Vec<Ignored> {
    let mut found = Vec::new();
    for (rule_at, rule) in role["rules"].as_array().into_iter().flatten().enumerate() {
        let groups: Vec<&str> =
            rule["apiGroups"].as_array().into_iter().flatten().map(|each| each.as_str().unwrap_or_default()).collect();
        for (group_at, written) in groups.iter().enumerate() {
            let (group, version) = written.split_once('/').unwrap_or(("", written));
            // Some list both spellings, and then nothing is lost.
            if is_version(version) && !groups.iter().any(|other| *other == "*" || placeholder::could_be(other, group)) {
                let field = FieldPath::of("rules").index(rule_at).key("apiGroups").index(group_at);
                found.push(Ignored::GroupWithVersion { field, group: group.to_owned() });
            }
        }
    }
    found
}

fn is_version(text: &str) -> bool {
    let number = text.strip_prefix('v').unwrap_or_default().replace("alpha", "").replace("beta", "");
    crate::formats::is_digits(&number)
}

fn broken_json(map: &Value) -> Vec<Ignored> {
    let mut found = Vec::new();
    for (key, value) in map["data"].as_object().into_iter().flatten().filter(|(key, _)| key.ends_with(".json")) {
        let text = value.as_str().unwrap_or_default().trim_start_matches('\u{feff}');
        // Anything else was never meant as JSON: it may be encoded, or a path.
        if !text.trim_start().starts_with(['{', '[']) {
            continue;
        }
        // JSON Lines are several values in a row.
        let error = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().find_map(Result::err);
        if let Some(error) = error
            && !has_template_or_comment(text)
        {
            found.push(Ignored::BrokenJson { field: FieldPath::of("data").key(key), line: error.line() });
        }
    }
    found
}

/// Whoever reads such a text does not take it as plain JSON.
fn has_template_or_comment(text: &str) -> bool {
    let mut outside_strings = String::new();
    let mut is_in_string = false;
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' if is_in_string => {
                characters.next();
            }
            '"' => is_in_string = !is_in_string,
            _ if !is_in_string => outside_strings.push(c),
            _ => {}
        }
    }
    let is_marked = ["//", "/*", "#", "$", "%", "<", "@", "{{"].iter().any(|mark| outside_strings.contains(mark));
    // An action may have quotes of its own, which upset the count above.
    let has_quotes_in_action = placeholder::each(text, placeholder::Place::Other).any(|each| each.contains('"'));
    is_marked || has_quotes_in_action || placeholder::is_in(&outside_strings)
}
