//! Finds the objects in one file of YAML or JSON.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::location::{Document, Origin, SourceFile};
use super::{Entry, Problem, yaml};
use crate::model::kind::group_of;
use crate::model::object::ShapeError;
use crate::model::{FieldPath, Kind, Object};
use crate::sources::snapshot;

pub fn read(file: &Arc<SourceFile>, namespace: &str, found: &mut dyn FnMut(Entry)) {
    let mut reader = Reader { file, namespace, found };
    // JSON is YAML too, but its own parser is many times faster and builds no tree.
    let values: Option<Vec<&RawValue>> = (file.text.trim_start().starts_with('{'))
        .then(|| serde_json::Deserializer::from_str(&file.text).into_iter().collect::<Result<_, _>>().ok())
        .flatten();
    match values {
        Some(values) => values.into_iter().for_each(|value| reader.json(value.get(), None)),
        None => yaml::documents(&file.text).for_each(|range| reader.yaml(range)),
    }
}

/// An `apiVersion` and a `kind`.
type Type = (String, String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head<'a> {
    api_version: Option<String>,
    kind: Option<String>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    namespace: &'a str,
    found: &'a mut dyn FnMut(Entry),
}

/// The items of a typed list such as `PodList` do not repeat their type.
fn item_type((api_version, kind): &Type) -> Option<Type> {
    Some((api_version.clone(), kind.strip_suffix("List").filter(|kind| !kind.is_empty())?.to_owned()))
}

impl Reader<'_> {
    fn json(&mut self, json: &str, implied: Option<&Type>) {
        let head: Head = serde_json::from_str(json).unwrap_or_default();
        let Some(written) = head.api_version.zip(head.kind).or_else(|| implied.cloned()) else {
            return (self.found)(Entry::NotKubernetes);
        };
        if let Some(items) = head.items.filter(|_| written.1.ends_with("List") && implied.is_none()) {
            // An item's own list is not opened, which bounds the recursion.
            let implied = item_type(&written).unwrap_or_default();
            return items.into_iter().for_each(|item| self.json(item.get(), Some(&implied)));
        }
        let start = json.as_ptr().addr() - self.file.text.as_ptr().addr();
        let origin =
            Origin { document: Document::new(self.file, start..start + json.len()), within: FieldPath::default() };
        match Kind::find(&written.0, &written.1) {
            Some(kind) => self.object(Object::from_json(kind, json, self.namespace), &written, origin),
            None => self.other(&written, &serde_json::from_str(json).unwrap_or_default(), &origin),
        }
    }

    fn yaml(&mut self, range: Range<usize>) {
        match yaml::parse(&self.file.text, range.clone()).map(|root| root.map(|root| root.to_json())) {
            Ok(None | Some(Value::Null)) => {}
            Ok(Some(value)) => self.value(
                value,
                None,
                Origin { document: Document::new(self.file, range), within: FieldPath::default() },
            ),
            Err(error) => self.problem(self.file.position(error.offset), error.message),
        }
    }

    fn value(&mut self, mut value: Value, implied: Option<&Type>, origin: Origin) {
        let text = |key: &str| value.get(key)?.as_str().map(str::to_owned);
        let Some(written) = text("apiVersion").zip(text("kind")).or_else(|| implied.cloned()) else {
            return (self.found)(Entry::NotKubernetes);
        };
        if let Some(Value::Array(items)) = value.get_mut("items").filter(|_| written.1.ends_with("List")) {
            let implied = item_type(&written);
            for (index, item) in std::mem::take(items).into_iter().enumerate() {
                self.value(
                    item,
                    implied.as_ref(),
                    Origin { within: origin.within.clone().key("items").index(index), ..origin.clone() },
                );
            }
            return;
        }
        match Kind::find(&written.0, &written.1) {
            Some(kind) => self.object(Object::from_value(kind, value, self.namespace), &written, origin),
            None => self.other(&written, &value, &origin),
        }
    }

    fn object(&mut self, read: Result<Object, ShapeError>, (_, kind): &Type, origin: Origin) {
        match read {
            Ok(object) => (self.found)(Entry::Object(object, origin)),
            Err(error) => {
                let place = origin.locate(&error.field);
                self.problem((place.line, place.column), format!("{kind}: {error}"));
            }
        }
    }

    fn other(&mut self, (api_version, kind): &Type, value: &Value, origin: &Origin) {
        let group = group_of(api_version);
        if group == snapshot::GROUP && kind == snapshot::KIND {
            return match snapshot::Header::parse(value) {
                Ok(header) => (self.found)(Entry::Snapshot(header)),
                Err(why) => self.problem(self.file.position(origin.document.range.start), why),
            };
        }
        let namespace =
            value.pointer("/metadata/namespace").and_then(Value::as_str).unwrap_or(self.namespace).to_owned();
        (self.found)(match group {
            _ if kind.is_empty() => Entry::NotKubernetes,
            _ if group.contains('.') && !group.ends_with(".k8s.io") => Entry::Custom { namespace },
            _ => Entry::Other,
        });
    }

    fn problem(&mut self, position: (usize, usize), message: String) {
        (self.found)(Entry::Problem(Problem { file: self.file.name.clone(), position: Some(position), message }));
    }
}
