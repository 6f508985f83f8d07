//! Edits that cure a finding.

use serde_json::Value;

use crate::FieldPath;

/// The repairs that `fix` makes unasked, and the webhook if a rule offers them. Each has a switch in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patch {
    ExtendedResourceToleration,
    PinnedToleration,
    FargateLabel,
    TargetType,
    TargetPort,
    PlatformSelector,
    LetterCase,
    Quotes,
    FieldName,
}

impl Patch {
    pub const ALL: &[Self] = &[
        Self::ExtendedResourceToleration,
        Self::PinnedToleration,
        Self::FargateLabel,
        Self::TargetType,
        Self::TargetPort,
        Self::PlatformSelector,
        Self::LetterCase,
        Self::Quotes,
        Self::FieldName,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::ExtendedResourceToleration => "extended-resource-toleration",
            Self::PinnedToleration => "pinned-toleration",
            Self::FargateLabel => "fargate-label",
            Self::TargetType => "target-type",
            Self::TargetPort => "target-port",
            Self::PlatformSelector => "platform-selector",
            Self::LetterCase => "letter-case",
            Self::Quotes => "quotes",
            Self::FieldName => "field-name",
        }
    }

    /// Tolerations go on Pods, since GitOps tools compare a template's list whole.
    pub const fn is_toleration(self) -> bool {
        matches!(self, Self::ExtendedResourceToleration | Self::PinnedToleration)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Sets a field, making the maps above it as needed.
    Set(FieldPath, Value),
    /// Adds an item to a list, making the list as needed.
    Append(FieldPath, Value),
    /// Gives a field another name.
    Rename(FieldPath, String),
    /// Makes text of a number or a switch. Only its file knows how it is spelt: `1.10` is not `1.1`.
    Quote(FieldPath),
    /// Moves a field to another map.
    Move(FieldPath, Relocation),
}

/// The way from one map of an object to another. It holds wherever the object stands in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Relocation {
    up: usize,
    down: FieldPath,
}

impl Relocation {
    pub fn between(from: &FieldPath, to: &FieldPath) -> Self {
        let shared = from.steps().iter().zip(to.steps()).take_while(|(one, other)| one == other).count();
        Self { up: from.steps().len() - shared, down: to.steps().iter().skip(shared).cloned().collect() }
    }

    pub fn from(&self, start: &FieldPath) -> FieldPath {
        (0..self.up).fold(start.clone(), |path, _| path.parent()).join(self.down.steps())
    }
}

impl Edit {
    pub fn field(&self) -> &FieldPath {
        match self {
            Self::Set(field, _) | Self::Append(field, _) | Self::Rename(field, _) => field,
            Self::Quote(field) | Self::Move(field, _) => field,
        }
    }

    /// The same edit of another field.
    pub fn at(&self, field: FieldPath) -> Self {
        match self {
            Self::Set(_, value) => Self::Set(field, value.clone()),
            Self::Append(_, item) => Self::Append(field, item.clone()),
            Self::Rename(_, name) => Self::Rename(field, name.clone()),
            Self::Quote(_) => Self::Quote(field),
            Self::Move(_, relocation) => Self::Move(field, relocation.clone()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Repair {
    /// `None` for a suggestion, which guesses at intent or changes a written value.
    pub patch: Option<Patch>,
    /// What the edits do, in the past tense: "added a toleration for ...".
    pub summary: String,
    pub edits: Vec<Edit>,
}

impl Repair {
    /// Supplies what the user left out, where the intent is beyond doubt.
    pub fn patch(patch: Patch, summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { patch: Some(patch), summary: summary.into(), edits }
    }

    pub fn suggest_edits(summary: impl Into<String>, edits: Vec<Edit>) -> Self {
        Self { patch: None, summary: summary.into(), edits }
    }

    /// Suggests another value for one field.
    pub fn suggest(field: FieldPath, value: impl Into<Value>) -> Self {
        let value = value.into();
        Self { patch: None, summary: format!("set {field} to {value}"), edits: vec![Edit::Set(field, value)] }
    }
}
