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
}

impl Patch {
    pub const ALL: &[Self] = &[
        Self::ExtendedResourceToleration,
        Self::PinnedToleration,
        Self::FargateLabel,
        Self::TargetType,
        Self::TargetPort,
        Self::PlatformSelector,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::ExtendedResourceToleration => "extended-resource-toleration",
            Self::PinnedToleration => "pinned-toleration",
            Self::FargateLabel => "fargate-label",
            Self::TargetType => "target-type",
            Self::TargetPort => "target-port",
            Self::PlatformSelector => "platform-selector",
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
    Rename(FieldPath, &'static str),
}

impl Edit {
    pub fn field(&self) -> &FieldPath {
        let (Self::Set(field, _) | Self::Append(field, _) | Self::Rename(field, _)) = self;
        field
    }

    /// The same edit of another field.
    pub fn at(&self, field: FieldPath) -> Self {
        match self {
            Self::Set(_, value) => Self::Set(field, value.clone()),
            Self::Append(_, item) => Self::Append(field, item.clone()),
            Self::Rename(_, name) => Self::Rename(field, name),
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
