//! YAML as kubectl reads it, kept as a tree that knows where each part was written.

mod build;
mod events;
pub(crate) mod json;
mod scalar;

use std::ops::Range;
use std::sync::Arc;

use foregate_model::values::placeholder;
use serde_json::Value;

pub use self::build::{Parsed, read};
pub use self::scalar::plain;

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub(crate) offset: usize,
    pub message: String,
}

impl SyntaxError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    /// Byte offsets in the whole text, without any anchor or tag.
    pub span: Range<usize>,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Pair>),
    Alias(Arc<Node>),
}

#[derive(Clone, Debug)]
pub struct Pair {
    pub key: String,
    pub(crate) key_span: Range<usize>,
    /// The key is `<<`, which brings in the entries of other maps.
    pub(crate) is_merge: bool,
    pub value: Node,
}

/// The tree of a document that has been read before, be it JSON, YAML or YAML with unquoted placeholders.
pub fn tree(text: &str, range: Range<usize>) -> Option<Node> {
    let with_placeholders =
        |_| read(text, range.clone(), placeholder::punctuation(text.get(range.clone()).unwrap_or_default()));
    json::parse(text, range.clone())
        .or_else(|| read(text, range.clone(), Vec::new()).or_else(with_placeholders).ok()?.root)
}

/// A document that is kept whole, unless its aliases would multiply it.
pub(crate) fn modest_value(text: &str, range: Range<usize>) -> Option<Value> {
    const GROWTH: usize = 32;
    let read_as = |as_text| read(text, range.clone(), as_text);
    let as_yaml = || {
        let parsed = read_as(Vec::new())
            .or_else(|_| read_as(placeholder::punctuation(text.get(range.clone()).unwrap_or_default())));
        parsed.ok().filter(|parsed| parsed.aliased <= parsed.written.saturating_mul(GROWTH))?.root
    };
    json::parse(text, range.clone()).or_else(as_yaml).map(|root| root.to_json())
}

/// YAML 1.1 has three besides CR and LF.
pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Node {
    /// The node that an alias stands for, or this one.
    pub(crate) fn resolved(&self) -> &Node {
        if let Data::Alias(target) = &self.data { target } else { self }
    }

    /// The maps that a merge key's value brings in, the winning one first.
    fn merged(&self) -> impl DoubleEndedIterator<Item = &Node> {
        let sources =
            if let Data::List(items) = &self.resolved().data { items.as_slice() } else { std::slice::from_ref(self) };
        sources.iter().map(Node::resolved)
    }

    /// A map's entry, whether written here or merged in.
    pub(crate) fn pair(&self, key: &str) -> Option<&Pair> {
        let Data::Map(pairs) = &self.resolved().data else { return None };
        pairs.iter().rev().find_map(|pair| {
            if pair.is_merge {
                pair.value.merged().find_map(|source| source.pair(key))
            } else {
                if pair.key == key { Some(pair) } else { None }
            }
        })
    }

    pub fn items(&self) -> &[Node] {
        if let Data::List(items) = &self.resolved().data { items } else { &[] }
    }

    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Scalar(value) => value.clone(),
            Data::Alias(target) => target.to_json(),
            Data::List(items) => items.iter().map(Node::to_json).collect(),
            Data::Map(pairs) => {
                // kubectl applies entries in written order, so a merge key overrides what stands above it.
                let mut fields = serde_json::Map::new();
                for pair in pairs {
                    if !pair.is_merge {
                        fields.insert(pair.key.clone(), pair.value.to_json());
                        continue;
                    }
                    for source in pair.value.merged().rev() {
                        if let Value::Object(merged) = source.to_json() {
                            fields.extend(merged);
                        }
                    }
                }
                Value::Object(fields)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Value, String> {
        super::read(text, 0..text.len(), Vec::new())
            .map(|parsed| parsed.root.unwrap().to_json())
            .map_err(|error| error.message)
    }

    #[test]
    fn scalars_follow_yaml_1_1() {
        let value =
            read("[0644, 0x1F, 1_000, on, No, ~, 1e3, .5, '0644', !!str 12, 1.2.3, 2026-01-01, 12:30, 500m, 089]")
                .unwrap();
        assert_eq!(
            value,
            json!([
                420,
                31,
                1000,
                true,
                false,
                null,
                1000,
                0.5,
                "0644",
                "12",
                "1.2.3",
                "2026-01-01",
                "12:30",
                "500m",
                89
            ])
        );
    }

    #[test]
    fn anchors_and_merge_keys_are_expanded() {
        let value = read("a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc:\n  <<: [*a, *b]\n  z: 3\n").unwrap();
        assert_eq!(value["c"], json!({"x": 1, "z": 3, "w": 2}));
    }

    #[test]
    fn spans_are_byte_offsets() {
        let yaml =
            "\u{feff}é: [ü:, \"\\'😀\", 'a!,']\r\r\nx: a\u{feff}\u{85}key: &a !!str # why\r\n  \"value\" # é\r\n";
        for text in [yaml, "{\"é\\ud83d\\ude00\": 1, \"key\"\n: \"value\"}"] {
            let text = format!("é\n{text}");
            let root = tree(&text, 3..text.len()).unwrap();
            assert_eq!(&text[root.pair("key").unwrap().value.span.clone()], "\"value\"");
        }
    }

    #[test]
    fn what_would_panic_the_parser_does_not_reach_it() {
        assert_eq!(read("a: |\n  cut short").unwrap(), json!({"a": "cut short\n"}));
        assert!(read("a: \"\\").unwrap_err().contains("quoted scalar"));
        for tag in ["!", "!a", "!!str", "!a:", "&a !a[b]"] {
            assert_eq!(read(&format!("[{tag}, x]")), Ok(json!(["x"])), "{tag}");
        }
        for tag in ["!a!b", "!<a,b>", "!<a!b>"] {
            assert!(read(&format!("[{tag}, x]")).is_err(), "{tag}");
        }
        assert_eq!(read("[hello!, 'a !b, c', hi !, x]").unwrap(), json!(["hello!", "a !b, c", "hi !", "x"]));
    }

    #[test]
    fn bombs_are_refused_by_name() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
        (1..12).for_each(|n| bomb += &format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 8].join(", ")));
        assert!(read(&bomb).unwrap_err().contains("aliases expand"));
        assert!(read(&"- ".repeat(5000)).unwrap_err().contains("nested more than"));
    }
}
