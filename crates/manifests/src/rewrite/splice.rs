//! Works out the smallest change to a text that makes one edit.

use std::ops::Range;

use foregate_model::FieldPath;
use foregate_model::findings::repair::Edit;
use foregate_model::values::field::Step;
use serde_json::{Value, json};

use super::render::Style;
use crate::yaml::{Data, Node, Pair, is_line_break};

/// The bytes to replace, and what to put there.
pub type Splice = (Range<usize>, String);

const LINE_ENDS: [&str; 7] = ["\n", "\r\n", "\r\r\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"];

struct Planner<'a> {
    text: &'a str,
    style: Style,
}

pub fn plan(text: &str, root: &Node, edit: &Edit) -> Option<Vec<Splice>> {
    match edit {
        Edit::Set(field, value) => Some(vec![write(text, root, field, value, false)?]),
        Edit::Append(field, item) => Some(vec![write(text, root, field, item, true)?]),
        Edit::Rename(field, name) => Some(vec![rename(text, root, field, name)?]),
        Edit::Move(field, relocation) => {
            let target = node_at(root, &relocation.from(&field.parent()))?;
            Planner::new(text, root).moved(pair_at(root, field)?, target)
        }
        // `fix` first makes it a `Set` of the text as it is spelt.
        Edit::Quote(_) => None,
    }
}

fn write(text: &str, root: &Node, field: &FieldPath, value: &Value, is_append: bool) -> Option<Splice> {
    let planner = Planner::new(text, root);
    let mut node = root;
    let mut owner = None;
    let mut in_flow = false;
    let mut rest = field.steps();
    while let Some((step, after)) = rest.split_first() {
        in_flow |= planner.is_flow(node);
        (node, owner) = match (step, &node.data) {
            (Step::Index(index), Data::List(items)) => (items.get(*index)?, None),
            (Step::Key(key), Data::Map(pairs)) => match pairs.iter().rfind(|pair| pair.key == *key) {
                Some(pair) => (&pair.value, Some(pair)),
                None => return planner.add_entry(node, pairs, key, &nested(after, value, is_append)?),
            },
            _ => break,
        };
        rest = after;
    }
    match &node.data {
        Data::List(items) if is_append && rest.is_empty() => planner.add_item(node, items, value),
        Data::Scalar(Value::Null) => planner.fill(node, owner?, in_flow, &nested(rest, value, is_append)?),
        Data::Scalar(_) if !is_append && rest.is_empty() => planner.replace(node, value),
        _ => None,
    }
}

/// `None` if they overlap. The text is then as it was.
pub fn make(text: &mut String, mut splices: Vec<Splice>) -> Option<()> {
    splices.sort_by_key(|(replaced, _)| replaced.start);
    let start = splices.first().map_or(text.len(), |(replaced, _)| replaced.start);
    let mut rest = String::new();
    let mut copied = start;
    for (replaced, replacement) in &splices {
        rest.extend([text.get(copied..replaced.start)?, replacement]);
        copied = replaced.end;
    }
    rest.push_str(text.get(copied..)?);
    text.replace_range(start.., &rest);
    Some(())
}

fn node_at<'a>(root: &'a Node, field: &FieldPath) -> Option<&'a Node> {
    field.steps().iter().try_fold(root, |node, step| match step {
        Step::Key(key) => Some(&node.pair(key)?.value),
        Step::Index(index) => node.items().get(*index),
    })
}

fn pair_at<'a>(root: &'a Node, field: &FieldPath) -> Option<&'a Pair> {
    node_at(root, &field.parent())?.pair(field.steps().last()?.key()?)
}

fn rename(text: &str, root: &Node, field: &FieldPath, name: &str) -> Option<Splice> {
    let pair = pair_at(root, field)?;
    Some((pair.key_span.clone(), text.get(pair.key_span.clone())?.replace(&pair.key, name)))
}

/// A value with the maps, and for an append the list, that are missing above it.
fn nested(steps: &[Step], value: &Value, is_append: bool) -> Option<Value> {
    let innermost = if is_append { json!([value]) } else { value.clone() };
    steps
        .iter()
        .try_rfold(innermost, |inner, step| if let Step::Key(key) = step { Some(json!({key: inner})) } else { None })
}

impl<'a> Planner<'a> {
    fn new(text: &'a str, root: &Node) -> Self {
        let from_root = text.get(root.span.start..).unwrap_or_default();
        let is_json = from_root.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'));
        let first_end = from_root.trim_start_matches(|c| !is_line_break(c));
        let line_end = LINE_ENDS.into_iter().find(|end| first_end.starts_with(end)).unwrap_or("\n");
        let mut planner = Self { text, style: Style { is_json, line_end, map_indent: 2, list_indent: 2 } };
        planner.style.map_indent = planner.first_indent(root, false).unwrap_or(2);
        planner.style.list_indent = planner.first_indent(root, true).unwrap_or(planner.style.map_indent);
        planner
    }

    /// How far the document's first block list, or block map, stands from its key.
    fn first_indent(&self, node: &Node, of_list: bool) -> Option<usize> {
        let Data::Map(pairs) = &node.data else {
            return node.items().iter().find_map(|item| self.first_indent(item, of_list));
        };
        pairs.iter().filter(|pair| !self.is_flow(&pair.value)).find_map(|pair| {
            let inner = match &pair.value.data {
                Data::Map(inner) if !of_list => inner.first().map(|first| self.column(first.key_span.start)),
                Data::List(_) if of_list => Some(self.column(pair.value.span.start)),
                _ => None,
            };
            inner
                .and_then(|inner| inner.checked_sub(self.column(pair.key_span.start)))
                .or_else(|| self.first_indent(&pair.value, of_list))
        })
    }

    fn is_flow(&self, node: &Node) -> bool {
        let written = self.text.get(node.span.start..).unwrap_or_default();
        match &node.data {
            Data::Map(_) => written.starts_with('{'),
            Data::List(_) => written.starts_with('['),
            _ => false,
        }
    }

    /// What stands before an offset on its line.
    fn line_before(&self, offset: usize) -> &'a str {
        self.text.get(..offset).and_then(|before| before.rsplit(is_line_break).next()).unwrap_or_default()
    }

    fn column(&self, offset: usize) -> usize {
        self.line_before(offset).trim_start_matches('\u{feff}').len()
    }

    /// Where a node's last character is. The parser's own ends run on over blank lines and comments.
    fn end(&self, node: &Node) -> Option<usize> {
        match &node.data {
            Data::Map(pairs) if !self.is_flow(node) => self.pair_end(pairs.last()?),
            Data::List(items) if !self.is_flow(node) => self.end(items.last()?),
            _ => Some(node.span.start + self.text.get(node.span.clone())?.trim_end().len()),
        }
    }

    fn pair_end(&self, pair: &Pair) -> Option<usize> {
        if self.is_unwritten(&pair.value) { self.after_colon(pair) } else { self.end(&pair.value) }
    }

    /// Whether a value is null because nothing follows its key.
    fn is_unwritten(&self, node: &Node) -> bool {
        let is_spelt = self
            .text
            .get(node.span.clone())
            .is_some_and(|written| written == "~" || written.eq_ignore_ascii_case("null"));
        matches!(node.data, Data::Scalar(Value::Null)) && !is_spelt
    }

    fn after_colon(&self, pair: &Pair) -> Option<usize> {
        Some(pair.key_span.end + self.text.get(pair.key_span.end..)?.find(':')? + 1)
    }

    /// Inserts at the end of the line that holds `offset`, after any comment.
    fn after_line(&self, offset: usize, addition: String) -> Option<Splice> {
        let at = self.text.get(offset..)?.find(is_line_break).map_or(self.text.len(), |length| offset + length);
        Some((at..at, addition))
    }

    /// Adds to a flow collection, given where its last element starts and ends.
    fn add_in_flow(&self, collection: &Node, last: Option<(usize, usize)>, addition: String) -> Splice {
        let Some((start, end)) = last else { return (collection.span.start + 1..collection.span.start + 1, addition) };
        let before = self.line_before(start);
        let gap = if before.trim().is_empty() { format!("{}{before}", self.style.line_end) } else { " ".to_owned() };
        (end..end, format!(",{gap}{addition}"))
    }

    fn add_entry(&self, map: &Node, pairs: &[Pair], key: &str, value: &Value) -> Option<Splice> {
        if self.is_flow(map) {
            let last = pairs.last().and_then(|pair| Some((pair.key_span.start, self.pair_end(pair)?)));
            return Some(self.add_in_flow(map, last, self.style.flow_entry(key, value)));
        }
        let indent = self.column(pairs.first()?.key_span.start);
        self.after_line(self.end(map)?, self.style.new_line(indent) + &self.style.block_entry(key, value, indent))
    }

    fn add_item(&self, list: &Node, items: &[Node], item: &Value) -> Option<Splice> {
        if self.is_flow(list) {
            let last = items.last().and_then(|last| Some((last.span.start, self.end(last)?)));
            return Some(self.add_in_flow(list, last, self.style.flow(item)));
        }
        let indent = self.column(list.span.start);
        self.after_line(self.end(list)?, self.style.new_line(indent) + &self.style.block_item(item, indent))
    }

    /// Cuts an entry's lines, and puts them at the end of a block map, with that map's indentation.
    fn moved(&self, pair: &Pair, target: &Node) -> Option<Vec<Splice>> {
        let Data::Map(siblings) = &target.data else { return None };
        let indent = self.line_before(pair.key_span.start);
        if self.is_flow(target) || !indent.trim().is_empty() {
            return None;
        }
        let start = (pair.key_span.start - indent.len()).checked_sub(self.style.line_end.len())?;
        let (end, _) = self.after_line(self.pair_end(pair)?, String::new())?;
        let new_line = self.style.new_line(self.column(siblings.first()?.key_span.start));
        let lines = self.text.get(start..end.start)?.replace(&self.style.new_line(indent.len()), &new_line);
        // An unindented line end is also that of an empty line, which should stay empty.
        let lines = lines.replace(&format!("{new_line}{}", self.style.line_end), &self.style.line_end.repeat(2));
        Some(vec![self.after_line(self.end(target)?, lines)?, (start..end.start, String::new())])
    }

    /// Gives a value to a key that has null.
    fn fill(&self, null: &Node, pair: &Pair, in_flow: bool, value: &Value) -> Option<Splice> {
        let written = self.after_colon(pair)?..self.pair_end(pair)?;
        let new = if in_flow {
            format!(" {}", self.style.flow(value))
        } else {
            self.style.block(value, self.column(pair.key_span.start))
        };
        if new.starts_with(' ') || !self.is_unwritten(null) {
            Some((written, new))
        } else {
            self.after_line(written.end, new)
        }
    }

    fn replace(&self, scalar: &Node, value: &Value) -> Option<Splice> {
        let written = scalar.span.start..self.end(scalar)?;
        let new = match (self.text.get(written.clone())?.chars().next(), value) {
            (Some('\''), Value::String(text)) => format!("'{}'", text.replace('\'', "''")),
            (Some('"'), Value::String(_)) => value.to_string(),
            _ => self.style.flow(value),
        };
        Some((written, new))
    }
}
