//! Writes new values in the style of the document around them.

use serde_json::{Map, Value};

use crate::yaml;

pub struct Style {
    pub is_json: bool,
    pub line_end: &'static str,
    /// How far a map's keys stand from their parent's.
    pub map_indent: usize,
    /// How far a list's dashes stand from their parent's key.
    pub list_indent: usize,
}

/// `key` first, as people write a toleration.
fn entries(fields: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = fields.iter().collect();
    entries.sort_by_key(|(key, _)| {
        ["key", "operator", "value"].iter().position(|first| first == key).unwrap_or(usize::MAX)
    });
    entries
}

impl Style {
    pub fn text(&self, text: &str) -> String {
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
            && yaml::plain(text).is_string();
        if is_plain && !self.is_json { text.to_owned() } else { Value::from(text).to_string() }
    }

    /// A value on one line.
    pub(crate) fn flow(&self, value: &Value) -> String {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.flow(item)).collect::<Vec<_>>().join(", "))
            }
            Value::Object(fields) => format!(
                "{{{}}}",
                entries(fields).iter().map(|(key, value)| self.flow_entry(key, value)).collect::<Vec<_>>().join(", ")
            ),
            other => other.to_string(),
        }
    }

    pub(crate) fn flow_entry(&self, key: &str, value: &Value) -> String {
        format!("{}: {}", self.text(key), self.flow(value))
    }

    pub(crate) fn new_line(&self, indent: usize) -> String {
        format!("{}{:indent$}", self.line_end, "")
    }

    /// What follows the colon of a key that stands at `indent`.
    pub(crate) fn block(&self, value: &Value, indent: usize) -> String {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                let inner = indent + self.map_indent;
                entries(fields)
                    .iter()
                    .map(|(key, value)| self.new_line(inner) + &self.block_entry(key, value, inner))
                    .collect()
            }
            Value::Array(items) if !items.is_empty() => {
                let inner = indent + self.list_indent;
                items.iter().map(|item| self.new_line(inner) + &self.block_item(item, inner)).collect()
            }
            _ => format!(" {}", self.flow(value)),
        }
    }

    pub fn block_entry(&self, key: &str, value: &Value, indent: usize) -> String {
        format!("{}:{}", self.text(key), self.block(value, indent))
    }

    /// A list item whose dash stands at `indent`.
    pub(crate) fn block_item(&self, item: &Value, indent: usize) -> String {
        let Some(fields) = item.as_object().filter(|fields| !fields.is_empty()) else {
            return format!("- {}", self.flow(item));
        };
        let lines: Vec<String> =
            entries(fields).iter().map(|(key, value)| self.block_entry(key, value, indent + 2)).collect();
        format!("- {}", lines.join(&self.new_line(indent + 2)))
    }
}
