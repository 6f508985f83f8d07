//! One step of the way from a URL to what it rests on.

use foregate_model::values::field::Step;
use foregate_model::{Effect, Finding, ObjectRef};
use serde::Serialize;

/// In place of a kind, for a request of `--probe`.
pub(super) const REQUEST: &str = "GET";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    Unknown,
    Broken,
}

/// How well a fault accounts for an outage, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precision {
    Cause,
    Symptom,
    /// It follows from whatever else is broken.
    Consequence,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub object: ObjectRef,
    pub depth: usize,
    pub state: State,
    pub detail: String,
    /// For a link that is broken in a way that no rule may tell.
    pub(super) cure: Option<(Precision, String)>,
    /// Set if the rules are run on the object.
    pub(super) part: Option<Part>,
    /// Something before it on the path needs it, and fails when it does.
    pub(super) is_dependency: bool,
    /// It is broken only if the workload above it has a finding of one of these rules.
    pub(super) blamed_by: &'static [&'static str],
    /// It is one of many, and is left out unless it has a finding.
    pub(super) is_optional: bool,
}

/// The part of an object that is on the path: for some of its lists, the positions that are.
#[derive(Clone, Debug, Default)]
pub(super) struct Part(pub Vec<(&'static str, Vec<usize>)>);

impl Part {
    pub fn holds(&self, finding: &Finding) -> bool {
        let is_left_out = |(list, positions): &(&str, Vec<usize>)| match finding.field.position_in(list) {
            Some(at) => !positions.contains(&at),
            None => positions.is_empty() && finding.field.steps().iter().filter_map(Step::key).any(|key| key == *list),
        };
        // A controller that gives up does so for every path.
        finding.effect == Effect::BalancerRefused || !self.0.iter().any(is_left_out)
    }
}

impl Link {
    pub(super) fn new(object: ObjectRef, state: State, detail: impl Into<String>) -> Self {
        Self {
            object,
            depth: 0,
            state,
            detail: detail.into(),
            cure: None,
            part: None,
            is_dependency: false,
            blamed_by: &[],
            is_optional: false,
        }
    }

    pub(super) fn broken(
        object: ObjectRef,
        detail: impl Into<String>,
        precision: Precision,
        cure: impl Into<String>,
    ) -> Self {
        Self { cure: Some((precision, cure.into())), ..Self::new(object, State::Broken, detail) }
    }

    pub(crate) fn cure(&self) -> Option<&str> {
        self.cure.as_ref().map(|(_, cure)| cure.as_str())
    }

    /// Whether it stands for a request of `--probe`.
    pub(crate) fn is_probe(&self) -> bool {
        self.object.kind_name() == REQUEST
    }

    pub(super) fn unseen(object: ObjectRef) -> Self {
        Self::new(object, State::Unknown, "is out of sight")
    }

    pub(super) fn judged(self, part: Part) -> Self {
        Self { part: Some(part), ..self }
    }
}
