//! YAML as kubectl reads it, kept as a tree that knows where each part was written.

mod build;
mod scalar;

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

pub use self::build::parse;
pub use self::scalar::plain;

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// Byte offsets in the whole text.
    pub span: Range<usize>,
    pub data: Data,
    /// Has an anchor, so an edit here would change other places too.
    pub is_anchored: bool,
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
    pub key_span: Range<usize>,
    pub value: Node,
}

const MERGE_KEY: &str = "<<";

/// Splits a text at its `---` lines, as kubectl does, so that one broken document spoils no other.
pub fn documents(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_marker = |at: &usize| text[at + 3..].chars().next().is_none_or(char::is_whitespace);
    let markers = text.match_indices("\n---").map(|(at, _)| at + 1).filter(is_marker);
    let mut start = 0;
    markers.chain([text.len()]).filter_map(move |end| {
        // A directive belongs to the document after it.
        let is_directive = text[start..end]
            .lines()
            .rev()
            .find(|line| !line.trim().is_empty())
            .is_some_and(|line| line.starts_with("%YAML") || line.starts_with("%TAG"));
        (!is_directive || end == text.len()).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// The items of a `List` as `kubectl get -o yaml` lays it out. They are parsed one at a time, since the tree of a whole
/// cluster would take many times the file's size.
pub fn list_items(text: &str, document: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let body = text.get(document.clone())?.trim_start_matches(['-', '\r', '\n']);
    let items = body.strip_prefix("apiVersion: v1\nitems:\n").filter(|items| items.starts_with("- "))?;
    let length = items.rfind("\nkind: List\n")? + 1;
    let (items, start) = (&items[..length], document.end - items.len());
    // An anchor could be used in another item.
    let is_plain = !items.contains(": &")
        && !items.contains("- &")
        && items.lines().all(|line| line.is_empty() || line.starts_with(['-', ' ', '#']));
    let starts: Vec<usize> =
        [0].into_iter().chain(items.match_indices("\n- ").map(|(at, _)| at + 1)).chain([length]).collect();
    is_plain.then(|| starts.windows(2).map(|pair| start + pair[0]..start + pair[1]).collect())
}

impl Node {
    /// The node that an alias stands for, or this one.
    pub fn resolved(&self) -> &Node {
        if let Data::Alias(target) = &self.data { target } else { self }
    }

    /// The maps that a merge key's value brings in, the winning one first.
    fn merged(&self) -> impl DoubleEndedIterator<Item = &Node> {
        let sources =
            if let Data::List(items) = &self.resolved().data { items.as_slice() } else { std::slice::from_ref(self) };
        sources.iter().map(Node::resolved)
    }

    /// A map's entry, whether written here or merged in.
    pub fn pair(&self, key: &str) -> Option<&Pair> {
        let Data::Map(pairs) = &self.resolved().data else { return None };
        pairs.iter().rev().find_map(|pair| match pair.key.as_str() {
            MERGE_KEY => pair.value.merged().find_map(|source| source.pair(key)),
            written => (written == key).then_some(pair),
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
                    if pair.key != MERGE_KEY {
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
        parse(text, 0..text.len()).map(|node| node.unwrap().to_json()).map_err(|error| error.message)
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
        let text = "é: ü\r\nkey: value\r\n";
        let root = parse(text, 0..text.len()).unwrap().unwrap();
        assert_eq!(&text[root.pair("key").unwrap().value.span.clone()], "value");
    }

    #[test]
    fn bombs_are_refused_by_name() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
        (1..12).for_each(|n| bomb += &format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 8].join(", ")));
        assert!(read(&bomb).unwrap_err().contains("aliases expand"));
        assert!(read(&"- ".repeat(5000)).unwrap_err().contains("nested more than"));
    }

    #[test]
    fn kubectls_lists_are_split_unless_items_share_an_anchor() {
        let text = "apiVersion: v1\nitems:\n- a:\n  - 1\n- b: 2\nkind: List\nmetadata: {}\n";
        let items = list_items(text, &(0..text.len())).unwrap();
        assert_eq!(items.into_iter().map(|range| &text[range]).collect::<Vec<_>>(), ["- a:\n  - 1\n", "- b: 2\n"]);
        let shared = text.replace("a:", "a: &a").replace("2", "*a");
        assert_eq!(list_items(&shared, &(0..shared.len())), None);
    }

    #[test]
    fn documents_split_only_at_markers() {
        let text = "a: 1\n--- # two\nb: |\n  ---\n----x: 1\n---\n";
        assert_eq!(
            documents(text).map(|range| &text[range]).collect::<Vec<_>>(),
            ["a: 1\n", "--- # two\nb: |\n  ---\n----x: 1\n", "---\n"]
        );
    }
}
