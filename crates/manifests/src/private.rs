//! Knows where in a file a secret could stand, so that no output quotes those places.

use std::ops::Range;

use foregate_model::Kind;
use foregate_model::values::private::is_private;
use foregate_validation::built_in::BuiltIn;
use serde_json::Value;

use crate::yaml::{Data, Node};
use crate::{parts, split, yaml};

/// All of a file that could be a secret: such values, whole objects that no rule reads, and what cannot be parsed.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let split::Stream { json, yaml, .. } = split::stream(text);
    let read_to = yaml.last().or(json.last()).map_or(0, |last| last.end);
    let mut found = Vec::new();
    for range in json.into_iter().chain(yaml) {
        match yaml::tree(text, range.clone()) {
            Some(root) => {
                in_object(&root, false, &mut found);
                found.extend(split::ignored_rest(text, root.span.end..range.end).map(|rest| rest..range.end));
            }
            None => found.push(range),
        }
    }
    found.push(read_to..text.len());
    // A block's span runs on to the next key.
    let trimmed =
        |span: Range<usize>| Some(yaml::json::span_in(text, text.get(span)?.trim())).filter(|span| !span.is_empty());
    found.into_iter().filter_map(trimmed).collect()
}

/// Whether nothing is known of a field of an object: it is misspelt, or its kind is somebody's own.
pub(crate) fn is_uncharted(object: &Node, keys: &[&str], value: Option<&Node>) -> bool {
    let is_scalar = value.is_some_and(|value| matches!(&value.data, Data::Scalar(scalar) if !scalar.is_null()));
    type_of(object).is_some_and(|(api_version, kind)| match BuiltIn::find(api_version, kind) {
        Some(built_in) => built_in.is_uncharted(keys, is_scalar),
        None => {
            Kind::find(api_version, kind).is_none() && !matches!(keys, ["apiVersion" | "kind"] | ["metadata", "name"])
        }
    })
}

fn type_of(node: &Node) -> Option<(&str, &str)> {
    let text = |key| match &node.pair(key)?.value.resolved().data {
        Data::Scalar(Value::String(text)) => Some(text.as_str()),
        _ => None,
    };
    text("apiVersion").zip(text("kind"))
}

fn in_object(node: &Node, is_item: bool, found: &mut Vec<Range<usize>>) {
    match (type_of(node), node.pair("items")) {
        (Some((_, kind)), Some(items)) if parts::is_list(kind) => {
            for item in items.value.items().iter() {
                in_object(item, true, found);
            }
        }
        (Some((api_version, kind)), _) if Kind::find(api_version, kind).is_some_and(|kind| !kind.is_opaque()) => {
            in_value(node, node, &mut Vec::new(), found)
        }
        (None, _) if is_item => in_value(node, node, &mut Vec::new(), found),
        _ => found.push(node.span.clone()),
    }
}

/// An alias makes the place of its anchor private too.
fn in_value<'a>(object: &Node, node: &'a Node, keys: &mut Vec<&'a str>, found: &mut Vec<Range<usize>>) {
    match &node.data {
        Data::Scalar(_) => {
            found.extend((is_private(keys) || is_uncharted(object, keys, Some(node))).then(|| node.span.clone()))
        }
        Data::Alias(target) => in_value(object, target, keys, found),
        Data::List(items) => {
            for item in items.iter() {
                in_value(object, item, keys, found);
            }
        }
        Data::Map(pairs) => {
            for pair in pairs {
                let depth = keys.len();
                if !pair.is_merge {
                    keys.push(pair.key.as_str());
                }
                in_value(object, &pair.value, keys, found);
                keys.truncate(depth);
            }
        }
    }
}
