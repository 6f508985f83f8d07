//! The text of a finding.

use std::fmt;

use serde::Serialize;

/// Text for people. It can be printed but not searched, so no logic comes to depend on a wording.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Sentence(String);

impl Sentence {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// One line below a finding's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Evidence {
    Fact(Sentence),
    /// True, but not needed to see the fault. People get it with `--verbose`.
    Detail(Sentence),
    /// What happens to other objects when the workload has no ready pod.
    Consequence(Sentence),
    /// Why the finding only warns: something that its rule read is unknown or stale.
    Unconfirmed(Sentence),
}

impl Evidence {
    pub fn fact(text: impl Into<String>) -> Self {
        Self::Fact(Sentence::new(text))
    }

    pub fn detail(text: impl Into<String>) -> Self {
        Self::Detail(Sentence::new(text))
    }

    pub fn is_detail(&self) -> bool {
        matches!(self, Self::Detail(_))
    }
}

impl From<String> for Evidence {
    fn from(text: String) -> Self {
        Self::fact(text)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Fact(line) | Self::Detail(line) | Self::Consequence(line) | Self::Unconfirmed(line)) = self;
        line.fmt(out)
    }
}
