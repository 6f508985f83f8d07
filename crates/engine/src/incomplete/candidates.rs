//! The values that could cure a finding, if a placeholder got one of them.

use foregate_cluster::Cluster;
use foregate_cluster::record::ReadScope;
use foregate_model::findings::repair::Edit;
use foregate_model::kinds::unfinished::{Form, Placeholder};
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::could_be;
use foregate_model::{Kind, Object};
use serde_json::Value;

use super::fields;
use crate::Judged;

/// How many objects of one set give values.
const SET_LIMIT: usize = 50;
/// How many values of each sort a placeholder gets.
const VALUE_LIMIT: usize = 60;

/// A switch, a small and a large count, a small and a large quantity, and a name that nothing has.
const ANY_FIELD: [&str; 7] = ["true", "false", "1", "1000", "1m", "1Pi", "other"];

/// A value in an object, with the name of the field that has it.
struct Entry {
    field: String,
    value: String,
}

pub struct Candidates {
    /// From the subject, and from what the finding names.
    close: Vec<Entry>,
    /// From the sets that the rule read.
    distant: Vec<Entry>,
}

impl Candidates {
    pub fn around(subject: &Object, judged: &Judged, cluster: &Cluster) -> Self {
        let finding = &judged.finding;
        let mut close = Vec::new();
        let mut distant = Vec::new();
        for edit in finding.repair.iter().flat_map(|repair| &repair.edits) {
            if let Edit::Set(field, value) | Edit::Append(field, value) = edit {
                collect(field.last_key(), value, &mut close);
            }
        }
        collect_object(subject, &mut close);
        for id in finding.counterparts().map(|other| &other.object).chain(&finding.peers) {
            if let Some(object) = cluster.stored(id.kind, &id.namespace, &id.name) {
                collect_object(object, &mut close);
            }
        }
        collect("", &finding.key.as_str().into(), &mut close);
        for read in judged.reads.iter() {
            match &read.scope {
                ReadScope::Named(namespace, name) => {
                    collect("name", &name.as_str().into(), &mut close);
                    if placeholder::is_in(name) || placeholder::is_in(namespace) {
                        collect_set(read.kind, "", cluster, &mut distant);
                    }
                    if let Some(object) = cluster.stored(read.kind, namespace, name) {
                        collect_object(object, &mut close);
                    }
                }
                ReadScope::Namespace(namespace) => collect_set(read.kind, namespace, cluster, &mut distant),
                ReadScope::Anywhere => collect_set(read.kind, "", cluster, &mut distant),
            }
        }
        // Under its final name, the subject may replace one of these.
        collect_set(subject.kind(), &subject.meta().namespace, cluster, &mut distant);
        Self { close, distant }
    }

    /// Whole values for the text that holds the placeholder, the likeliest first.
    pub fn for_placeholder(&self, placeholder: &Placeholder, is_close: bool) -> Vec<String> {
        let written = &placeholder.written;
        let field = if placeholder.form == Form::Key { "key" } else { placeholder.field.last_key() };
        let distant = if is_close { self.distant.as_slice() } else { &[] };
        let alike = self.close.iter().chain(distant).filter(|entry| is_alike(&entry.field, field));
        let mut values = distinct(alike.map(|entry| entry.value.as_str()).filter(|value| could_be(written, value)));
        if is_close {
            let fixed: Vec<&str> = fields::choices(placeholder).chain(ANY_FIELD).collect();
            values.extend(distinct(fixed.into_iter().chain(self.close.iter().map(|entry| entry.value.as_str()))));
        }
        let mut wholes = Vec::new();
        for value in values {
            if fields::is_argument(placeholder) && could_be(written, value) && value.parse::<u16>().is_ok() {
                wholes.push(format!("--port={value}"));
            }
            wholes.push(if could_be(written, value) { value.to_owned() } else { placeholder::filled(written, value) });
        }
        wholes
    }
}

/// Such as `name` and `secretName`, or `port` and `containerPort`.
fn is_alike(one: &str, other: &str) -> bool {
    let both_end_in = |end: &str| [one, other].iter().all(|field| field.to_lowercase().ends_with(end));
    one == other || both_end_in("name") || both_end_in("port")
}

fn distinct<'a>(values: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut all = Vec::new();
    for value in values {
        if all.len() < VALUE_LIMIT && !all.contains(&value) {
            all.push(value);
        }
    }
    all
}

fn collect_set(kind: Kind, namespace: &str, cluster: &Cluster, entries: &mut Vec<Entry>) {
    if kind == Kind::Node {
        for node in cluster.pods.nodes().take(SET_LIMIT) {
            collect_object(&Object::Node(node.clone()), entries);
        }
    }
    for object in cluster.stored_in(kind, namespace).take(SET_LIMIT) {
        collect_object(object, entries);
    }
}

/// A projection has no secret values.
fn collect_object(object: &Object, entries: &mut Vec<Entry>) {
    let Ok(Value::Object(fields)) = object.to_json() else { return };
    for (key, value) in fields.iter().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind")) {
        collect(key, value, entries);
    }
}

fn collect(field: &str, value: &Value, entries: &mut Vec<Entry>) {
    let mut add = |field: &str, value: &str| {
        if !value.is_empty() && !placeholder::is_in(value) {
            entries.push(Entry { field: field.to_owned(), value: value.to_owned() });
        }
    };
    match value {
        Value::String(text) => {
            add(field, text);
            // A finding's key, a path or a list holds several names.
            let words = text.split(['/', ',', ':', ' ', '=']).chain(text.split('-'));
            for word in words.filter(|word| word.len() < text.len()) {
                add("", word);
            }
        }
        Value::Number(number) if number.as_u64() != Some(0) => add(field, &number.to_string()),
        Value::Array(items) => {
            for item in items.iter() {
                collect(field, item, entries);
            }
        }
        Value::Object(fields) => {
            if matches!(field, "labels" | "matchLabels" | "selector" | "nodeSelector" | "data") {
                // A requirement or a toleration has the same in two fields.
                for (key, value) in fields {
                    add("key", key);
                    add("values", value.as_str().unwrap_or_default());
                }
            }
            for (key, inner) in fields.iter() {
                collect(key, inner, entries);
            }
        }
        _ => {}
    }
}
