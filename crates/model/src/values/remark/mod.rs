//! The facts in the message of a status or an Event.
//!
//! A message may quote a command, a URL or a variable's value, and no filter can know every secret. So the message is
//! dropped, and only the phrases that `phrases.rs` lists are kept.

mod pattern;
mod phrases;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::phrases::Cause;

/// Stands for words that were dropped.
const GAP: char = '…';

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Remark {
    /// The known phrases, in their order. Read again, it gives the same remark, so it is what a snapshot holds.
    text: Box<str>,
    /// One bit for each `Cause`.
    causes: u64,
}

impl Remark {
    pub fn of(message: &str) -> Self {
        let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
        // The runtime ends most errors with the name of a gRPC code.
        let line = line.trim_end_matches(": unknown");
        let mut text = String::new();
        let mut causes = 0;
        let mut end = 0;
        for phrase in pattern::phrases_in(line) {
            let between = &line[end..phrase.range.start];
            if !text.is_empty() && is_punctuation(between) {
                text.push_str(between);
            } else if !text.is_empty() {
                text.extend([' ', GAP, ' ']);
            }
            end = phrase.range.end;
            text.push_str(&line[phrase.range]);
            causes |= phrase.cause.map_or(0, Cause::bit);
        }
        if text.is_empty() && !line.is_empty() {
            text.push(GAP);
        } else if !is_punctuation(&line[end..]) {
            text.extend([' ', GAP]);
        }
        Self { text: text.into(), causes }
    }

    /// Whether there was no message at all.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn has(&self, cause: Cause) -> bool {
        self.causes & cause.bit() != 0
    }

    pub fn has_any(&self, causes: &[Cause]) -> bool {
        causes.iter().any(|cause| self.has(*cause))
    }

    /// Whether one of its phrases has this name, alone or after its namespace.
    pub fn names(&self, name: &str) -> bool {
        self.text.split([' ', '"', '/']).any(|word| word == name)
    }

    /// The known phrases alone, for a text that is not from the cluster.
    pub fn phrases(&self) -> &str {
        &self.text
    }
}

fn is_punctuation(text: &str) -> bool {
    text.len() <= 3 && text.chars().all(|c| " ,.:;".contains(c))
}

/// An error ends with its cause. If that end is not known, the reader is told where to find it.
impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.text.strip_suffix(GAP) {
            None => out.write_str(&self.text),
            Some("") => out.write_str("see its message with `kubectl describe`"),
            Some(_) => write!(out, "{} (`kubectl describe` shows the rest)", self.text),
        }
    }
}

impl<'de> Deserialize<'de> for Remark {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input).map(|message| Self::of(&message))
    }
}

impl Serialize for Remark {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.text)
    }
}
