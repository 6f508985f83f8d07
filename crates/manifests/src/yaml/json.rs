//! The same tree for JSON, which allows escapes, characters and line breaks that YAML does not.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{Data, Node, Pair, scalar};

const DEPTH_LIMIT: usize = 128;

/// `None` if the text in `range` is not one JSON value, or is nested too deep.
pub fn parse(text: &str, range: Range<usize>) -> Option<Node> {
    node(text, serde_json::from_str(text.get(range)?).ok()?, 0)
}

/// Where a slice of `text` lies in it.
pub fn span_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn node(text: &str, raw: &RawValue, depth: usize) -> Option<Node> {
    let written = raw.get();
    let inner = |raw| node(text, raw, depth + 1);
    let data = match written.as_bytes().first().filter(|_| depth < DEPTH_LIMIT)? {
        b'{' => {
            let pair = |(key, value): (&RawValue, _)| {
                let key_span = span_in(text, key.get());
                Some(Pair { key: string(key)?, key_span, is_merge: false, value: inner(value)? })
            };
            let entries = Deserializer::from_str(written).deserialize_map(Entries).ok()?;
            Data::Map(entries.into_iter().map(pair).collect::<Option<_>>()?)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(written).ok()?;
            Data::List(items.into_iter().map(inner).collect::<Option<_>>()?)
        }
        b'"' => Data::Scalar(string(raw)?.into()),
        _ => Data::Scalar(match serde_json::from_str(written).ok()? {
            Value::Number(number) if !number.is_i64() => scalar::number(number.as_f64()?),
            other => other,
        }),
    };
    Some(Node { span: span_in(text, written), data })
}

fn string(raw: &RawValue) -> Option<String> {
    Deserializer::from_str(raw.get()).deserialize_bytes(Text).ok()
}

/// A map's entries as they are written, with any repeats.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose()).collect()
    }
}

/// A string in which the escape of half a surrogate pair is U+FFFD, as it is to kubectl.
struct Text;

impl Visitor<'_> for Text {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        // A surrogate comes as three stray bytes, of which the first is 0xED.
        let chunks = bytes.utf8_chunks();
        Ok(chunks.flat_map(|chunk| [chunk.valid(), if chunk.invalid() == [0xed] { "\u{fffd}" } else { "" }]).collect())
    }
}
