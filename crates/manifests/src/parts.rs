//! The pieces of a file that can be read without each other.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::yaml::SyntaxError;
use crate::yaml::json::span_in;
use crate::{causes, split};

/// An `apiVersion` and a `kind`.
pub type Type = (String, String);

#[derive(Clone)]
pub enum Part {
    /// With the type that its List gives it, if it is an item.
    Json(Range<usize>, Option<Arc<Type>>),
    /// An item of a List has its dash. `not_json` is for a document that was meant as JSON.
    Yaml { range: Range<usize>, is_item: bool, not_json: Option<SyntaxError> },
    /// What follows several JSON values, and is not one.
    Broken(Range<usize>, SyntaxError),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head<'a> {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub metadata: Option<serde::de::IgnoredAny>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

pub fn of(text: &str) -> Vec<Part> {
    // The usual JSON file is one value, and then one pass over it is enough.
    if let Some(head) = text.trim_start().starts_with('{').then(|| serde_json::from_str(text).ok()).flatten() {
        return json_parts(text, span_in(text, text.trim()), Some(head));
    }
    let split::Stream { json, yaml, not_json } = split::stream(text);
    let rest = json.last().map_or(0, |last| last.end)..text.len();
    let head = |range: &Range<usize>| serde_json::from_str(&text[range.clone()]).ok();
    let mut parts: Vec<Part> = json.iter().flat_map(|range| json_parts(text, range.clone(), head(range))).collect();
    parts.extend(not_json.clone().filter(|_| yaml.is_empty()).map(|error| Part::Broken(rest, error)));
    for range in yaml {
        let is_its_error = |error: &SyntaxError| range.contains(&error.offset) && causes::is_json(&text[range.clone()]);
        let not_json = not_json.clone().filter(is_its_error);
        match split::list_items(text, &range) {
            Some(items) => {
                parts.extend(items.into_iter().map(|range| Part::Yaml { range, is_item: true, not_json: None }))
            }
            None => parts.push(Part::Yaml { range, is_item: false, not_json }),
        }
    }
    parts
}

fn json_parts(text: &str, value: Range<usize>, head: Option<Head>) -> Vec<Part> {
    match head {
        Some(Head { api_version: Some(api_version), kind: Some(kind), items: Some(items), .. }) if is_list(&kind) => {
            let implied = item_type(&(api_version, kind)).map(Arc::new);
            items.into_iter().map(|item| Part::Json(span_in(text, item.get()), implied.clone())).collect()
        }
        _ => vec![Part::Json(value, None)],
    }
}

pub fn is_list(kind: &str) -> bool {
    kind.ends_with("List")
}

/// The items of a typed list such as `PodList` do not repeat their type.
pub fn item_type((api_version, kind): &Type) -> Option<Type> {
    Some((api_version.clone(), kind.strip_suffix("List").filter(|kind| !kind.is_empty())?.to_owned()))
}

/// The type of an object that begins with it, as nearly all do. This spares a pass over the rest.
pub fn leading_type(json: &str) -> Option<Type> {
    let mut rest = json;
    let mut next = || {
        let mut texts =
            serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(['{', ':', ','])?).into_iter::<&str>();
        let text = texts.next()?.ok()?;
        rest = rest.trim_start().get(1 + texts.byte_offset()..)?;
        Some(text)
    };
    match [next()?, next()?, next()?, next()?] {
        ["apiVersion", api_version, "kind", kind] | ["kind", kind, "apiVersion", api_version] => {
            Some((api_version.to_owned(), kind.to_owned()))
        }
        _ => None,
    }
}
