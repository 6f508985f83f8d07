//! The fields that a mutation in CEL writes.
//!
//! Such a mutation builds its result from typed literals, `Object.spec{tolerations: …}` or `JSONPatch{path: …}`, and
//! these name the fields. So the expression is not evaluated: every literal in it counts, whichever branch it is in.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::write::{ANY, PodWrite, is_list_of_containers};
use super::{items, write};

/// A longer expression is not understood. Finding the end of each literal takes time that grows with their nesting.
const TOKEN_LIMIT: usize = 5_000;

/// A variable may be made of earlier ones, so its length could double with each.
const POINTER_LIMIT: usize = 1_000;

/// The variables that hold a JSON pointer or its start, each as `variables.NAME`.
type Pointers = HashMap<String, String>;

/// For the `mutations` and `variables` of a policy. `None` if they cannot be understood.
pub fn writes_of_policy(mutations: &Value, variables: &Value) -> Option<Vec<PodWrite>> {
    let mut of_variables = Vec::new();
    let mut pointers = Pointers::new();
    for variable in items(variables) {
        let tokens = tokens(variable["expression"].as_str()?)?;
        of_variables.extend(writes_in(&tokens, &pointers)?);
        if let (Some(name), Some(value)) = (variable["name"].as_str(), pointer(&tokens, &pointers)) {
            pointers.insert(format!("variables.{name}"), value);
        }
    }
    let mut writes = Vec::new();
    for mutation in mutations.as_array()? {
        let patch = mutation.get("applyConfiguration").or(mutation.get("jsonPatch"))?;
        let own = writes_in(&tokens(patch["expression"].as_str()?)?, &pointers)?;
        if own.is_empty() && of_variables.is_empty() {
            return None;
        }
        writes.extend(own);
    }
    writes.extend(of_variables);
    Some(write::distinct(writes))
}

fn writes_in(tokens: &[&str], pointers: &Pointers) -> Option<Vec<PodWrite>> {
    let mut writes = Vec::new();
    for start in 0..tokens.len() {
        let Some([type_name, "{", rest @ ..]) = tokens.get(start..) else { continue };
        if *type_name == "JSONPatch" {
            writes.extend(json_patch_writes(&entries(rest)?, pointers)?);
        } else if is_object_type(type_name) {
            writes.extend(object_writes(type_name, &entries(rest)?));
        }
    }
    Some(writes)
}

fn is_object_type(token: &str) -> bool {
    token == "Object" || token.starts_with("Object.")
}

/// Strings with their quotes, dotted names, and single signs. Comments are left out.
fn tokens(expression: &str) -> Option<Vec<&str>> {
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"//.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.]+|\S"#).ok());
    let all = TOKEN.as_ref()?.find_iter(expression).map(|found| found.as_str());
    let tokens: Vec<&str> = all.filter(|token| !token.starts_with("//")).take(TOKEN_LIMIT).collect();
    if tokens.len() < TOKEN_LIMIT { Some(tokens) } else { None }
}

/// One `key: value` of a literal.
struct Entry<'a> {
    /// `ANY` if it is computed.
    key: &'a str,
    value: &'a [&'a str],
}

/// `tokens` follow a literal's opening brace. `None` if it is not closed.
fn entries<'a>(tokens: &'a [&'a str]) -> Option<Vec<Entry<'a>>> {
    let mut entries = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            "," | "}" if depth == 0 => {
                match tokens.get(start..index)? {
                    [] => {}
                    [key, ":", value @ ..] | ["?", key, ":", value @ ..] => entries.push(Entry { key, value }),
                    value => entries.push(Entry { key: ANY, value }),
                }
                if *token == "}" {
                    return Some(entries);
                }
                start = index + 1;
            }
            "{" | "[" | "(" => depth += 1,
            "}" | "]" | ")" => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn string_in(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}

fn object_writes(type_name: &str, fields: &[Entry]) -> Vec<PodWrite> {
    let path: Vec<&str> = type_name.split('.').skip(1).collect();
    let mut container = "";
    if path.last().is_some_and(|field| is_list_of_containers(field))
        && let Some(Entry { value: [name], .. }) = fields.iter().find(|field| field.key == "name")
    {
        container = string_in(name).unwrap_or_default();
    }
    let mut writes = Vec::new();
    // A literal within a value is read by itself.
    for field in fields.iter().filter(|field| !field.value.iter().any(|token| is_object_type(token))) {
        let write = PodWrite::at(&[path.as_slice(), &[field.key]].concat()).in_container(container);
        writes.extend(with_keys_of(field.value, write));
    }
    writes
}

/// Narrows a write of labels or annotations to the keys of the map that is written.
fn with_keys_of(value: &[&str], write: PodWrite) -> Vec<PodWrite> {
    let ["{", rest @ ..] = value else { return vec![write] };
    match entries(rest) {
        Some(map) => write.for_each_key(map.iter().map(|entry| string_in(entry.key).unwrap_or(ANY))),
        None => vec![write],
    }
}

fn json_patch_writes(fields: &[Entry], pointers: &Pointers) -> Option<Vec<PodWrite>> {
    let value_of = |key: &str| fields.iter().find(|field| field.key == key).map(|field| field.value);
    if matches!(value_of("op")?, [op] if string_in(op) == Some("test")) {
        return Some(Vec::new());
    }
    let target = PodWrite::at_pointer(&pointer(value_of("path")?, pointers)?);
    let mut writes = with_keys_of(value_of("value").unwrap_or_default(), target);
    if let Some(from) = value_of("from") {
        writes.push(PodWrite::at_pointer(&pointer(from, pointers)?));
    }
    Some(writes)
}

/// The field of a pod that an expression points at. A policy for several kinds chooses where the template is, so a
/// choice is understood if all of its branches lead to the same field.
fn pointer(tokens: &[&str], pointers: &Pointers) -> Option<String> {
    let mut fields = Vec::new();
    for branch in tokens.split(|token| *token == ":") {
        let value = branch.rsplit(|token| *token == "?").next()?;
        let whole = joined(value, pointers)?;
        let in_template = ["/spec/jobTemplate/spec/template/", "/spec/template/"]
            .iter()
            .find_map(|template| whole.strip_prefix(template));
        fields.push(in_template.map_or(whole.clone(), |rest| format!("/{rest}")));
    }
    fields.dedup();
    if fields.len() == 1 { fields.pop() } else { None }
}

/// Joins the parts of `"/spec/containers/" + string(index) + "/image"`, with `ANY` for what is computed.
fn joined(tokens: &[&str], pointers: &Pointers) -> Option<String> {
    let mut pointer = String::new();
    for part in tokens.split(|token| *token == "+") {
        match part {
            [name] if pointers.contains_key(*name) => pointer += pointers.get(*name)?,
            [text] => pointer += string_in(text).unwrap_or(ANY),
            ["jsonpatch.escapeKey", "(", key, ")"] => pointer += &string_in(key).unwrap_or(ANY).replace('/', "~1"),
            _ => pointer += ANY,
        }
    }
    if pointer.starts_with('/') && pointer.len() < POINTER_LIMIT { Some(pointer) } else { None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kinds::mutation::write::described;

    fn writes(expression: &str) -> String {
        described(&writes_of_policy(&json!([{"jsonPatch": {"expression": expression}}]), &Value::Null))
    }

    #[test]
    fn an_apply_configuration_writes_the_fields_of_its_innermost_literals() {
        let labels = "Object{metadata: Object.metadata{labels: {'team': 'a, b}', }}} // Object{spec: 1}";
        assert_eq!(writes(labels), "metadata.labels[team]");
        let each = "Object{spec: Object.spec{containers: object.spec.containers.map(c, \
                    Object.spec.containers{name: c.name, resources: variables.small})}}";
        assert_eq!(writes(each), "spec.containers.name spec.containers.resources");
        let sidecar = "Object{spec: Object.spec{initContainers: [Object.spec.initContainers{name: 'log'}]}}";
        assert_eq!(writes(sidecar), "spec.containers.name[log]");
        assert_eq!(writes("Object{spec: params.spec}"), "spec");
    }

    #[test]
    fn a_json_patch_writes_its_paths_in_every_branch() {
        let either = "has(object.spec.tolerations) ? [JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {}}] : \
                      [JSONPatch{op: 'test', path: '/spec/nodeName'}, \
                       JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.io/b'), value: 'c'}]";
        assert_eq!(writes(either), "spec.tolerations metadata.labels[a.io/b]");
        let image = "[JSONPatch{op: 'replace', path: '/spec/containers/' + string(i + 1) + '/image', value: x}]";
        assert_eq!(writes(image), "spec.containers.image");
    }

    #[test]
    fn what_names_no_field_is_not_understood() {
        for expression in ["params.patches", "[JSONPatch{op: 'add', path: params.path}]", "Object{spec: (}"] {
            assert_eq!(writes(expression), "unknown", "{expression}");
        }
    }

    #[test]
    fn a_variable_may_choose_where_the_template_is() {
        let with_start = |start: &str| {
            let patch = "[JSONPatch{op: 'add', path: variables.start + '/dnsPolicy', value: 'None'}]";
            let variables = json!([{"name": "start", "expression": start}]);
            described(&writes_of_policy(&json!([{"jsonPatch": {"expression": patch}}]), &variables))
        };
        let by_kind = "isPod ? '/spec' : isCron ? '/spec/jobTemplate/spec/template/spec' : '/spec/template/spec'";
        assert_eq!(with_start(by_kind), "spec.dnsPolicy");
        for other in ["isPod ? '/spec' : '/metadata'", "isPod ? '/spec' : params.start", "(a ? '/spec' : '/spec') + b"]
        {
            assert_eq!(with_start(other), "unknown", "{other}");
        }
    }
}
