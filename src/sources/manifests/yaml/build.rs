//! Builds the tree from the parser's events, within limits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value;

use super::{Data, Node, Pair, SyntaxError, scalar};

const DEPTH_LIMIT: usize = 100;
/// Roughly how many bytes of memory the anchors and aliases of one document may come to.
const EXPANSION_LIMIT: usize = 64 << 20;
/// Roughly what a node costs beside its text.
const NODE_COST: usize = 64;

/// Parses the one document in `range`. `None` if it is empty.
pub fn parse(text: &str, range: Range<usize>) -> Result<Option<Node>, SyntaxError> {
    let document = text.get(range.clone()).unwrap_or_default();
    let byte_of_char = (!document.is_ascii()).then(|| document.char_indices().map(|(at, _)| at).collect());
    let mut builder = Builder {
        text,
        parser: Parser::new_from_str(document),
        range,
        byte_of_char,
        anchors: HashMap::new(),
        size: 0,
        expanded: 0,
        deepest: 0,
    };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            (_, span) if root.is_some() => {
                return Err(error(span.start, "a second document needs a `---` line before it"));
            }
            (event, span) => root = Some(builder.node(event, span, 0)?),
        }
    }
}

fn error(offset: usize, message: impl Into<String>) -> SyntaxError {
    SyntaxError { offset, message: message.into() }
}

/// The parser's span of a quoted scalar runs on over a comment that follows it.
fn quoted_length(written: &str, style: ScalarStyle) -> Option<usize> {
    let quote = match style {
        ScalarStyle::SingleQuoted => b'\'',
        ScalarStyle::DoubleQuoted => b'"',
        _ => return None,
    };
    let mut bytes = written.bytes().enumerate().skip(1).peekable();
    while let Some((at, byte)) = bytes.next() {
        if byte == b'\\' && quote == b'"' {
            bytes.next();
        } else if byte == quote && (quote == b'"' || bytes.next_if(|(_, next)| *next == quote).is_none()) {
            return Some(at + 1);
        }
    }
    None
}

struct Anchor {
    node: Arc<Node>,
    size: usize,
    height: usize,
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    range: Range<usize>,
    /// The parser counts characters; `None` where those are bytes.
    byte_of_char: Option<Vec<usize>>,
    anchors: HashMap<usize, Anchor>,
    /// The cost of everything so far, with aliases expanded.
    size: usize,
    /// The part of that which anchors and aliases added.
    expanded: usize,
    deepest: usize,
}

impl<'a> Builder<'a> {
    fn offset(&self, characters: usize) -> usize {
        let bytes = self.byte_of_char.as_ref().map_or(Some(characters), |table| table.get(characters).copied());
        bytes.map_or(self.range.end, |bytes| (self.range.start + bytes).min(self.range.end))
    }

    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), SyntaxError> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.offset(span.start.index())..self.offset(span.end.index()))),
            Some(Err(failure)) => Err(error(self.offset(failure.marker().index()), failure.info())),
            None => Ok((Event::StreamEnd, self.range.end..self.range.end)),
        }
    }

    fn node(&mut self, event: Event<'a>, mut span: Range<usize>, depth: usize) -> Result<Node, SyntaxError> {
        let (size_before, deepest_before) = (self.size, std::mem::take(&mut self.deepest));
        self.descend(depth, &span)?;
        self.size += NODE_COST;
        let (data, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.size += text.len();
                if let Some(length) = self.text.get(span.clone()).and_then(|written| quoted_length(written, style)) {
                    span.end = span.start + length;
                }
                let is_typed = match tag {
                    Some(tag) => matches!(tag.suffix.as_str(), "int" | "float" | "bool" | "null"),
                    None => style == ScalarStyle::Plain,
                };
                (Data::Scalar(if is_typed { scalar::plain(&text) } else { text.into() }), anchor)
            }
            Event::SequenceStart(anchor, _) => (Data::List(self.items(&mut span, depth)?), anchor),
            Event::MappingStart(anchor, _) => (Data::Map(self.pairs(&mut span, depth)?), anchor),
            Event::Alias(anchor) => {
                let target = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| error(span.start, "an alias refers to the value that contains it"))?;
                let (node, size, height) = (target.node.clone(), target.size, target.height);
                self.size += size;
                self.descend(depth + height + 1, &span)?;
                self.expand(size, &span)?;
                (Data::Alias(node), 0)
            }
            _ => return Err(error(span.start, "the document ends too early")),
        };
        let node = Node { span, data, is_anchored: anchor != 0 };
        if node.is_anchored {
            let size = self.size - size_before;
            self.expand(size, &node.span)?;
            self.anchors.insert(anchor, Anchor { node: Arc::new(node.clone()), size, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn descend(&mut self, depth: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
        self.deepest = self.deepest.max(depth);
        if depth > DEPTH_LIMIT {
            Err(error(span.start, format!("values are nested more than the limit of {DEPTH_LIMIT} deep")))
        } else {
            Ok(())
        }
    }

    fn expand(&mut self, size: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
        self.expanded += size;
        if self.expanded > EXPANSION_LIMIT {
            Err(error(span.start, "aliases expand to more than the limit of 64 MiB"))
        } else {
            Ok(())
        }
    }

    fn items(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Node>, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, end) => break span.end = end.end,
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
        }
        Ok(items)
    }

    fn pairs(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Pair>, SyntaxError> {
        let mut pairs = Vec::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, end) => break span.end = end.end,
                (event, at) => self.node(event, at, depth + 1)?,
            };
            let text = match key.data {
                Data::Scalar(Value::String(text)) => text,
                _ => match &key.resolved().data {
                    Data::Scalar(Value::String(text)) => text.clone(),
                    Data::Scalar(other) => other.to_string(),
                    _ => return Err(error(key.span.start, "a key is a list or a map")),
                },
            };
            let (event, at) = self.next()?;
            pairs.push(Pair { key: text, key_span: key.span, value: self.node(event, at, depth + 1)? });
        }
        Ok(pairs)
    }
}
