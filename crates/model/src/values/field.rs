//! Paths to fields of an object.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Step {
    pub fn key(&self) -> Option<&str> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

/// Printed like `spec.ports[0].targetPort` or `metadata.labels["app.kubernetes.io/name"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(Vec<Step>);

impl FieldPath {
    /// A path from field names separated by dots.
    pub fn of(dotted: &str) -> Self {
        Self::default().then(dotted)
    }

    pub fn annotation(key: &str) -> Self {
        Self::of("metadata.annotations").key(key)
    }

    /// Appends field names separated by dots.
    pub fn then(self, dotted: &str) -> Self {
        dotted.split('.').filter(|name| !name.is_empty()).fold(self, Self::key)
    }

    /// Appends one map key, which may itself contain dots.
    pub fn key(mut self, key: &str) -> Self {
        self.0.push(Step::Key(key.to_owned()));
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.0.push(Step::Index(index));
        self
    }

    pub fn join(&self, steps: &[Step]) -> Self {
        Self([&self.0, steps].concat())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The map or list that holds it.
    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(&[][..], |(_, around)| around).to_vec())
    }

    /// The field's own name. For an item of a list, the list's name.
    pub fn last_key(&self) -> &str {
        self.0.iter().rev().find_map(Step::key).unwrap_or_default()
    }

    /// Whether one field is the other, or lies within it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0) || other.0.starts_with(&self.0)
    }

    /// The position that follows a list's name in it.
    pub fn position_in(&self, list: &str) -> Option<usize> {
        self.0.windows(2).find_map(|pair| match pair {
            [Step::Key(key), Step::Index(at)] if key == list => Some(*at),
            _ => None,
        })
    }

    /// The path without list positions, which shift when an unrelated item is added.
    pub fn without_positions(&self) -> Self {
        Self(self.0.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect())
    }
}

impl FromIterator<Step> for FieldPath {
    fn from_iter<Steps: IntoIterator<Item = Step>>(steps: Steps) -> Self {
        Self(steps.into_iter().collect())
    }
}

/// The RFC 6901 pointer for some steps.
pub fn pointer(steps: &[Step]) -> String {
    let token = |step: &Step| match step {
        Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Step::Index(index) => format!("/{index}"),
    };
    steps.iter().map(token).collect()
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if key.contains(['.', '/', '[']) => write!(out, "[{key:?}]")?,
                Step::Key(key) => write!(out, "{}{key}", if position == 0 { "" } else { "." })?,
            }
        }
        Ok(())
    }
}
