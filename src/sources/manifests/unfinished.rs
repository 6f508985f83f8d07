//! Reads an object that still has placeholders, and notes where they are.

use serde_json::Value;

use super::placeholder::{self, Place};
use crate::model::container::shell::announces_script;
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
                && !is_for_the_container(field.steps(), object)
        }
        _ => false,
    }
}

/// Whether every placeholder in a word is a variable that the container, or its shell, expands by itself.
fn is_for_the_container(word: &[Step], object: &Value) -> bool {
    let text = object.pointer(&pointer(word)).and_then(Value::as_str).unwrap_or_default();
    let Some(container) = (0..word.len())
        .rev()
        .filter_map(|depth| object.pointer(&pointer(word.get(..depth)?)))
        .find(|each| each.get("name").is_some())
    else {
        return false;
    };
    let is_declared =
        |name: &str| container["env"].as_array().is_some_and(|env| env.iter().any(|each| each["name"] == name));
    let is_script = text.contains('\n') || follows_shell_switch(word, container, object);
    placeholder::each(text, Place::Container).all(|written| {
        let name =
            written.trim_start_matches(['$', '{']).split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        let name = name.unwrap_or_default();
        // A pipeline's variable is written `${NAME}`, and the script has no other way to a value for it. `${NAME:-}` is
        // how a script reads a variable that may be unset.
        let is_pipelines = written.starts_with("${")
            && !written.ends_with(":-}")
            && !name.contains(char::is_lowercase)
            && !text.contains(&format!("{name}="))
            && container.get("envFrom").is_none();
        written.starts_with('$') && (is_declared(name) || is_script && !is_pipelines)
    })
}

/// Whether a word is the script of `sh -c`. The switch may end `command`, and the script begin `args`.
fn follows_shell_switch(word: &[Step], container: &Value, object: &Value) -> bool {
    let before = match word {
        [.., Step::Index(0)] => container["command"].as_array().and_then(|command| command.last()),
        [list @ .., Step::Index(index)] => object.pointer(&pointer(&[list, &[Step::Index(index - 1)]].concat())),
        _ => None,
    };
    before.and_then(Value::as_str).is_some_and(announces_script)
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
