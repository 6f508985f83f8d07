//! Reads an object that still has placeholders, and notes where they are.

use serde_json::Value;

use super::placeholder::{self, Place};
use crate::model::field::{Step, pointer};
use crate::model::object::{ShapeError, drop_nulls};
use crate::model::{FieldPath, Kind, Object};

/// Each placeholder that is left out takes another reading of its object.
const LEFT_OUT_LIMIT: usize = 500;

/// A value that is not known yet, and that a rule may read.
#[derive(Clone, Debug)]
pub struct Placeholder {
    pub field: FieldPath,
    /// As it is written, if the object holds it. One that stands for a number, a list or a map is left out.
    pub text: Option<String>,
}

pub fn read(kind: Kind, mut value: Value, namespace: &str) -> Result<(Object, Vec<Placeholder>), ShapeError> {
    drop_nulls(&mut value);
    let (written, mut found) = (placeholders_in(&value), Vec::new());
    if written.is_empty() {
        return Object::from_value(kind, value, namespace).map(|object| (object, found));
    }
    let summarised: Vec<Placeholder> = written.into_iter().filter(|each| is_summarised(&each.field, &value)).collect();
    let object = loop {
        let error = match Object::from_value(kind, value.clone(), namespace) {
            Ok(object) => break object,
            Err(error) => error,
        };
        if found.len() == LEFT_OUT_LIMIT || leave_out(&mut value, error.field.steps()).is_none() {
            return Err(error);
        }
        found.push(Placeholder { field: error.field, text: None });
    };
    // The projection has only what rules read, and no secret.
    found.extend(placeholders_in(&object.to_json().unwrap_or_default()));
    let is_read = match &object {
        Object::ConfigMap(map) => map.nginx.is_some(),
        other => other.as_workload().is_some(),
    };
    found.extend(summarised.into_iter().filter(|_| is_read).map(|each| Placeholder { text: None, ..each }));
    Ok((object, found))
}

/// Whether the projection keeps what a value means and not its text: a listening port, or a switch of nginx.
fn is_summarised(field: &FieldPath, object: &Value) -> bool {
    let text_at = |steps: &[Step]| object.pointer(&pointer(steps))?.as_str();
    let names_port = |steps: &[Step]| {
        let text = text_at(steps).unwrap_or_default().to_ascii_lowercase();
        let text = ["export", "import", "report", "support"].iter().fold(text, |text, word| text.replace(word, ""));
        ["port", "listen", "addr"].iter().any(|word| text.contains(word))
    };
    match field.steps() {
        [Step::Key(data), Step::Key(key)] => {
            data == "data" && ["annotations", "path-type"].iter().any(|word| key.contains(word))
        }
        [variable @ .., Step::Key(key)] if key == "value" => {
            names_port(&[variable, &[Step::Key("name".to_owned())]].concat())
        }
        [list @ .., Step::Index(index)] if place_of(field) == Place::Container => {
            (index.saturating_sub(1)..=*index).any(|index| names_port(&[list, &[Step::Index(index)]].concat()))
                && !names_own_variable(field.steps(), object)
        }
        _ => false,
    }
}

/// Whether the placeholder in a word is a variable that its container declares, and so is meant for the container.
fn names_own_variable(word: &[Step], object: &Value) -> bool {
    let text = object.pointer(&pointer(word)).and_then(Value::as_str).unwrap_or_default();
    let name = placeholder::first(text, Place::Container).unwrap_or_default().trim_matches(['$', '{', '}']);
    let around =
        (0..word.len()).filter_map(|depth| object.pointer(&pointer(word.get(..depth)?))?.get("env")?.as_array());
    around.flatten().any(|variable| variable["name"] == name)
}

/// Makes a field null, which reads as absent, if it is a placeholder.
fn leave_out(object: &mut Value, field: &[Step]) -> Option<()> {
    let value = object.pointer_mut(&pointer(field))?;
    placeholder::first(value.as_str()?, Place::Other)?;
    *value = Value::Null;
    drop_nulls(object);
    Some(())
}

fn placeholders_in(object: &Value) -> Vec<Placeholder> {
    let mut found = Vec::new();
    search(object, FieldPath::default(), &mut found);
    found
}

fn search(value: &Value, field: FieldPath, found: &mut Vec<Placeholder>) {
    let mut note = |text: &str, field: &FieldPath| {
        let text = placeholder::first(text, place_of(field));
        found.extend(text.map(|text| Placeholder { field: field.clone(), text: Some(text.to_owned()) }));
    };
    match value {
        Value::String(text) => note(text, &field),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| search(item, field.clone().index(index), found));
        }
        Value::Object(fields) => {
            fields.keys().filter(|key| placeholder::may_be_in(key)).for_each(|key| note(key, &field.clone().key(key)));
            fields.iter().for_each(|(key, value)| search(value, field.clone().key(key), found));
        }
        _ => {}
    }
}

fn place_of(field: &FieldPath) -> Place {
    match field.steps() {
        [.., Step::Key(list), Step::Index(_)] if list == "args" || list == "command" => Place::Container,
        [.., Step::Key(list), Step::Index(_), Step::Key(key)] if list == "env" && key == "value" => Place::Container,
        [.., Step::Key(key)] if key == "subPathExpr" => Place::Container,
        [.., Step::Key(key)] if key.contains("nginx") => Place::Nginx,
        _ => Place::Other,
    }
}
