//! Finds the objects in one file of YAML or JSON.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::location::{Document, Origin, SourceFile};
use super::{Entry, Problem, parallel, templates, versions, yaml};
use crate::model::kind::group_of;
use crate::model::object::ShapeError;
use crate::model::{FieldPath, Kind, Object};
use crate::sources::snapshot;

pub fn read(file: &Arc<SourceFile>, namespace: &str, found: &mut dyn FnMut(Entry)) {
    let (text, mut is_template) = (file.text.as_str(), false);
    let mut found = |entry: Entry| {
        // A file is reported as a Helm template once.
        let says_template = matches!(&entry, Entry::Problem(problem) if problem.message == templates::UNRENDERED);
        if !(says_template && std::mem::replace(&mut is_template, true)) {
            found(entry);
        }
    };
    let parts =
        json_parts(text).unwrap_or_else(|| yaml::documents(text).flat_map(|range| yaml_parts(text, range)).collect());
    let read_part = |part: &Part, found: &mut dyn FnMut(Entry)| {
        let mut reader = Reader { file, namespace, found };
        match part {
            Part::Json(json, implied) => reader.json(json, implied.as_deref()),
            Part::Yaml { range, is_item } => reader.yaml(range.clone(), *is_item),
        }
    };
    parallel::in_order(&parts, &read_part, &mut found);
}

/// A piece of a file that can be read without the others.
enum Part<'a> {
    /// With the type that its List gives it, if it is an item.
    Json(&'a str, Option<Arc<Type>>),
    /// An item of a List has its dash.
    Yaml { range: Range<usize>, is_item: bool },
}

/// JSON is YAML too, but its own parser is many times faster and builds no tree. `None` if the text is not JSON.
fn json_parts(text: &str) -> Option<Vec<Part<'_>>> {
    let text = Some(text.trim()).filter(|text| text.starts_with('{'))?;
    let opened = |json, head: Head<'_>| -> Vec<_> {
        match (head.api_version.zip(head.kind).filter(|(_, kind)| kind.ends_with("List")), head.items) {
            (Some(list), Some(items)) => {
                let implied = Arc::new(item_type(&list).unwrap_or_default());
                items.into_iter().map(|item| (span_in(text, item.get()), Some(implied.clone()))).collect()
            }
            _ => vec![(span_in(text, json), None)],
        }
    };
    // The usual file is one value, and then one pass over it is enough.
    let spans = match serde_json::from_str(text) {
        Ok(head) => opened(text, head),
        Err(_) => {
            let values: Vec<&RawValue> =
                serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().ok()?;
            values
                .into_iter()
                .flat_map(|value| opened(value.get(), serde_json::from_str(value.get()).unwrap_or_default()))
                .collect()
        }
    };
    spans.into_iter().map(|(span, implied)| Some(Part::Json(text.get(span)?, implied))).collect()
}

fn span_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn yaml_parts(text: &str, document: Range<usize>) -> Vec<Part<'static>> {
    match yaml::list_items(text, &document) {
        Some(items) => items.into_iter().map(|range| Part::Yaml { range, is_item: true }).collect(),
        None => vec![Part::Yaml { range: document, is_item: false }],
    }
}

/// An `apiVersion` and a `kind`.
type Type = (String, String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head<'a> {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<serde::de::IgnoredAny>,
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

/// A document that has a kind and metadata but no `apiVersion` is a broken object, and gets an empty one.
fn type_of(
    api_version: Option<String>,
    kind: Option<String>,
    has_metadata: bool,
    implied: Option<&Type>,
) -> Option<Type> {
    match (api_version, kind, implied) {
        (Some(api_version), Some(kind), _) => Some((api_version, kind)),
        (_, _, Some(implied)) => Some(implied.clone()),
        (None, Some(kind), None) if has_metadata => Some((String::new(), kind)),
        _ => None,
    }
}

/// The type of an object that begins with it, as nearly all do. This spares a pass over the rest.
fn leading_type(json: &str) -> Option<Type> {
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

impl Reader<'_> {
    fn json(&mut self, json: &str, implied: Option<&Type>) {
        let written = leading_type(json).or_else(|| {
            let head: Head = serde_json::from_str(json).unwrap_or_default();
            type_of(head.api_version, head.kind, head.metadata.is_some(), implied)
        });
        let Some(written) = written else {
            return (self.found)(Entry::NotKubernetes);
        };
        let origin =
            Origin { document: Document::new(self.file, span_in(&self.file.text, json)), within: FieldPath::default() };
        match served_kind(&written) {
            Ok(Some(kind)) => self.object(Object::from_json(kind, json, self.namespace), &written, origin),
            Ok(None) => self.other(&written, &serde_json::from_str(json).unwrap_or_default(), &origin),
            Err(why) => self.field_problem(&origin, "apiVersion", why),
        }
    }

    fn yaml(&mut self, range: Range<usize>, is_item: bool) {
        let document = Document::new(self.file, range.clone());
        match yaml::parse(&self.file.text, range).map(|root| root.map(|root| root.to_json())) {
            Ok(None | Some(Value::Null)) => {}
            Ok(Some(Value::Array(mut items))) if is_item => {
                self.value(
                    items.pop().unwrap_or_default(),
                    None,
                    Origin { document, within: FieldPath::default().index(0) },
                );
            }
            Ok(Some(value)) => self.value(value, None, Origin { document, within: FieldPath::default() }),
            Err(error) => {
                match templates::action_in(document.text(), error.offset.saturating_sub(document.range.start)) {
                    Some(offset) => self.template(self.file.position(document.range.start + offset)),
                    None => {
                        let message = error.message + unseen_cause(document.text());
                        self.problem(document, self.file.position(error.offset), message);
                    }
                }
            }
        }
    }

    fn value(&mut self, mut value: Value, implied: Option<&Type>, origin: Origin) {
        let text = |key: &str| value.get(key)?.as_str().map(str::to_owned);
        let Some(written) = type_of(text("apiVersion"), text("kind"), value.get("metadata").is_some(), implied) else {
            return (self.found)(Entry::NotKubernetes);
        };
        if let Some(items) = value.get_mut("items").filter(|_| written.1.ends_with("List")) {
            let implied = item_type(&written);
            for (index, item) in items.as_array_mut().map(std::mem::take).into_iter().flatten().enumerate() {
                self.value(
                    item,
                    implied.as_ref(),
                    Origin { within: origin.within.clone().key("items").index(index), ..origin.clone() },
                );
            }
            return;
        }
        match served_kind(&written) {
            Ok(Some(kind)) => self.object(Object::from_value(kind, value, self.namespace), &written, origin),
            Ok(None) => self.other(&written, &value, &origin),
            Err(why) => self.field_problem(&origin, "apiVersion", why),
        }
    }

    fn object(&mut self, read: Result<Object, ShapeError>, (_, kind): &Type, origin: Origin) {
        // A template whose actions are all in quotes is valid YAML.
        let is_template = |field| {
            let place = origin.locate(field);
            place.excerpt.contains("{{").then_some((place.line, place.column))
        };
        match read {
            Ok(object) if object.meta().name.contains("{{") => {
                let place = origin.locate(&FieldPath::of("metadata.name"));
                self.template((place.line, place.column));
            }
            Ok(object) => (self.found)(Entry::Object(object, origin)),
            Err(error) => match is_template(&error.field) {
                Some(position) => self.template(position),
                None => {
                    let place = origin.locate(&error.field);
                    self.problem(origin.document, (place.line, place.column), format!("{kind}: {error}"));
                }
            },
        }
    }

    fn other(&mut self, (api_version, kind): &Type, value: &Value, origin: &Origin) {
        let group = group_of(api_version);
        if group == snapshot::GROUP && kind == snapshot::KIND {
            return match snapshot::Header::parse(value) {
                Ok(header) => (self.found)(Entry::Snapshot(header)),
                Err(why) => self.field_problem(origin, "version", why),
            };
        }
        let namespace =
            value.pointer("/metadata/namespace").and_then(Value::as_str).unwrap_or(self.namespace).to_owned();
        (self.found)(match group {
            _ if kind.is_empty() || api_version.is_empty() || group.ends_with(".config.k8s.io") => Entry::NotKubernetes,
            _ if group.contains('.') && !group.ends_with(".k8s.io") => {
                let name = value.pointer("/metadata/name").and_then(Value::as_str).unwrap_or_default().to_owned();
                Entry::Custom { namespace, name }
            }
            _ => Entry::Other,
        });
    }

    fn template(&mut self, position: (usize, usize)) {
        let whole = Document::new(self.file, 0..self.file.text.len());
        self.problem(whole, position, templates::UNRENDERED.to_owned());
    }

    fn field_problem(&mut self, origin: &Origin, field: &str, message: String) {
        let place = origin.locate(&FieldPath::of(field));
        self.problem(origin.document.clone(), (place.line, place.column), message);
    }

    fn problem(&mut self, document: Arc<Document>, position: (usize, usize), message: String) {
        let file = self.file.name.clone();
        (self.found)(Entry::Problem(Problem { file, position: Some(position), message, document: Some(document) }));
    }
}

/// What pasting or an editor may have done to a document, which the parser's own words do not show.
fn unseen_cause(text: &str) -> &'static str {
    if text.lines().any(|line| line.starts_with("```")) {
        "; remove the Markdown fence (```) around the manifest"
    } else if text.contains('\u{a0}') {
        "; the text has a no-break space (U+00A0), which YAML does not take for a space"
    } else if text.contains('\r') && !text.contains('\n') {
        "; the lines end in CR alone, so save the file with LF or CRLF"
    } else {
        ""
    }
}

/// The kind, if a rule reads it. The error says why the API server would not know the type.
fn served_kind((api_version, kind): &Type) -> Result<Option<Kind>, String> {
    match Kind::find(api_version, kind) {
        Some(usual) if usual.api_version() == api_version => Ok(Some(usual)),
        found => versions::why_not_served(api_version, kind).map_or(Ok(found), Err),
    }
}
