//! Builds the tree from the parser's events, within limits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};
use serde_json::Value;

use super::events::Events;
use super::{Data, Node, Pair, SyntaxError, scalar};

const DEPTH_LIMIT: usize = 100;
/// Each tag with a comma or a bracket in it takes another pass.
const LONG_TAG_LIMIT: usize = 16;
/// Roughly how many bytes of memory the anchors and aliases of one document may come to.
const EXPANSION_LIMIT: usize = 64 << 20;
/// Roughly what a node costs beside its text, and what a map costs besides.
const NODE_COST: usize = 64;
const MAP_COST: usize = 512;

pub struct Parsed {
    /// `None` for an empty document.
    pub root: Option<Node>,
    /// The first thing that makes sense as YAML, but that kubectl refuses.
    pub(crate) objection: Option<SyntaxError>,
    /// Where the document ends. kubectl ignores what follows, up to the next `---` line.
    pub end: usize,
    /// Roughly the bytes of memory that the written values take, and that aliases add.
    pub written: usize,
    pub(crate) aliased: usize,
}

/// Parses the first document in `range`. `as_text` are offsets in it of characters that are not to be YAML's.
pub fn read(text: &str, range: Range<usize>, as_text: Vec<usize>) -> Result<Parsed, SyntaxError> {
    let mut long_tags = Vec::new();
    loop {
        let mut builder = Builder {
            text,
            events: Events::new(text, range.clone(), as_text.clone(), &long_tags),
            anchors: HashMap::new(),
            objection: None,
            in_flow: false,
            size: 0,
            aliased: 0,
            expanded: 0,
            deepest: 0,
        };
        // Only parsing tells a tag from text that looks like one.
        match (builder.document(range.end), builder.events.long_tag) {
            (Err(_), Some(tag)) if long_tags.len() < LONG_TAG_LIMIT => long_tags.push(tag),
            (result, _) => return result,
        }
    }
}

struct Anchor {
    node: Arc<Node>,
    size: usize,
    height: usize,
}

struct Builder<'a> {
    text: &'a str,
    events: Events<'a>,
    anchors: HashMap<String, Anchor>,
    objection: Option<SyntaxError>,
    in_flow: bool,
    /// The cost of everything so far, with aliases expanded.
    size: usize,
    /// The part of that which aliases added.
    aliased: usize,
    /// That part, and the copies of anchored nodes.
    expanded: usize,
    deepest: usize,
}

impl Builder<'_> {
    fn document(&mut self, limit: usize) -> Result<Parsed, SyntaxError> {
        let mut root = None;
        let end = loop {
            match self.events.next()? {
                (EventData::StreamStart { .. } | EventData::DocumentStart { .. }, _) => {}
                (EventData::StreamEnd, _) => break limit,
                (EventData::DocumentEnd { implicit }, span) => break if implicit { span.start } else { span.end },
                (event, span) => root = Some(self.node(event, span, 0)?),
            }
        };
        Ok(Parsed {
            root,
            objection: self.objection.take(),
            end,
            written: self.size - self.aliased,
            aliased: self.aliased,
        })
    }

    fn node(&mut self, event: EventData, mut span: Range<usize>, depth: usize) -> Result<Node, SyntaxError> {
        let size_before = self.size;
        let deepest_before = std::mem::take(&mut self.deepest);
        let was_in_flow = self.in_flow;
        self.descend(depth, &span)?;
        self.size += NODE_COST;
        if let EventData::SequenceStart { anchor, tag, .. }
        | EventData::MappingStart { anchor, tag, .. }
        | EventData::Scalar { anchor, tag, .. } = &event
        {
            span.start = self.after_properties(&span, anchor.iter().chain(tag).count());
            anchor.as_ref().and_then(|name| self.anchors.remove(name));
        }
        let (data, anchor) = match event {
            EventData::Scalar { anchor, tag, value, style, .. } => {
                (Data::Scalar(self.scalar(value, tag.as_deref(), style, &span)), anchor)
            }
            EventData::SequenceStart { anchor, style, .. } => {
                self.in_flow |= style == SequenceStyle::Flow;
                (Data::List(self.items(&mut span, depth)?), anchor)
            }
            EventData::MappingStart { anchor, style, .. } => {
                self.in_flow |= style == MappingStyle::Flow;
                self.size += MAP_COST;
                (Data::Map(self.pairs(&mut span, depth)?), anchor)
            }
            EventData::Alias { anchor } => (Data::Alias(self.alias(&anchor, &span, depth)?), None),
            _ => return Err(SyntaxError::new(span.start, "the document ends too early")),
        };
        let node = Node { span, data };
        if let Some(name) = anchor {
            let size = self.size - size_before;
            let height = self.deepest - depth;
            self.expand(size, &node.span)?;
            // An anchor of the same name inside the node was written later, and so wins.
            self.anchors.entry(name).or_insert_with(|| Anchor { node: Arc::new(node.clone()), size, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        self.in_flow = was_in_flow;
        Ok(node)
    }

    /// Where a value begins, after its anchor and tag and any comments among them.
    fn after_properties(&self, span: &Range<usize>, count: usize) -> usize {
        if count == 0 {
            return span.start;
        }
        let mut rest = self.text.get(span.clone()).unwrap_or_default();
        for _ in 0..count {
            rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
            while rest.starts_with('#') {
                rest = rest.trim_start_matches(|c| !super::is_line_break(c)).trim_start();
            }
        }
        span.end - rest.len()
    }

    fn scalar(&mut self, text: String, tag: Option<&str>, style: ScalarStyle, span: &Range<usize>) -> Value {
        let written = self.text.get(span.clone()).unwrap_or_default();
        // A control character takes six bytes as JSON.
        let controls = if style == ScalarStyle::DoubleQuoted { written.matches('\\').count() } else { 0 };
        self.size += text.len() + 5 * controls;
        if controls > 0 && written.split("\\\\").any(|part| part.contains("\\/")) {
            self.object(span.start, "kubectl does not know the escape `\\/` in YAML; write `/`");
        } else if style == ScalarStyle::Plain && self.in_flow && text.contains('?') && !text.contains("${") {
            self.object(span.start, "kubectl refuses a `?` in an unquoted value inside brackets; put it in quotes");
        }
        scalar::typed(text, tag, style == ScalarStyle::Plain).unwrap_or_else(|(text, why)| {
            self.object(span.start, why);
            text.into()
        })
    }

    fn alias(&mut self, name: &str, span: &Range<usize>, depth: usize) -> Result<Arc<Node>, SyntaxError> {
        let unknown =
            "an alias needs an anchor that ends before it in the same document; text that begins with `*` needs quotes";
        let target = self.anchors.get(name).ok_or_else(|| SyntaxError::new(span.start, unknown))?;
        let node = target.node.clone();
        let size = target.size;
        let height = target.height;
        self.size += size;
        self.aliased += size;
        self.descend(depth + height + 1, span)?;
        self.expand(size, span).map(|()| node)
    }

    fn object(&mut self, offset: usize, why: &str) {
        self.objection.get_or_insert_with(|| SyntaxError::new(offset, why));
    }

    fn descend(&mut self, depth: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
        self.deepest = self.deepest.max(depth);
        if depth > DEPTH_LIMIT {
            Err(SyntaxError::new(span.start, format!("values are nested more than the limit of {DEPTH_LIMIT} deep")))
        } else {
            Ok(())
        }
    }

    fn expand(&mut self, size: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
        self.expanded += size;
        if self.expanded > EXPANSION_LIMIT {
            Err(SyntaxError::new(span.start, "aliases expand to more than the limit of 64 MiB"))
        } else {
            Ok(())
        }
    }

    fn items(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Node>, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.events.next()? {
                (EventData::SequenceEnd, end) => break span.end = end.end,
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
        }
        Ok(items)
    }

    fn pairs(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Pair>, SyntaxError> {
        let mut pairs = Vec::new();
        loop {
            let (event, key_span) = self.events.next()?;
            let (is_merge, float) = match &event {
                EventData::MappingEnd => break span.end = key_span.end,
                EventData::Scalar { value, tag, anchor, plain_implicit, .. } => (
                    value == "<<" && (*plain_implicit || scalar::standard(tag.as_deref()) == Some("merge")),
                    (*plain_implicit && tag.is_none() && anchor.is_none()).then(|| scalar::float_key(value)).flatten(),
                ),
                _ => (false, None),
            };
            let key = match float {
                Some(key) => key,
                None => self.key(event, &key_span, depth)?,
            };
            let (event, at) = self.events.next()?;
            let value = self.node(event, at, depth + 1)?;
            if is_merge && !value.merged().all(|source| matches!(source.data, Data::Map(_))) {
                self.object(key_span.start, "a merge key (`<<`) takes a map or a list of maps");
            }
            pairs.push(Pair { key, key_span, is_merge, value });
        }
        Ok(pairs)
    }

    fn key(&mut self, event: EventData, span: &Range<usize>, depth: usize) -> Result<String, SyntaxError> {
        let key = self.node(event, span.clone(), depth + 1)?;
        match key.data {
            Data::Scalar(Value::String(text)) => Ok(text),
            _ => match &key.resolved().data {
                Data::Scalar(Value::String(text)) => Ok(text.clone()),
                Data::Scalar(other) => {
                    if other.is_null() {
                        self.object(span.start, "kubectl refuses a key that is empty or null; put it in quotes");
                    }
                    Ok(other.to_string())
                }
                _ => Err(SyntaxError::new(span.start, "a key is a list or a map")),
            },
        }
    }
}
