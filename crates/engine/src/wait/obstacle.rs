//! Something that holds an object up, and how long it may last before the object counts as failed.

use jiff::SignedDuration;

/// The more likely a trouble is to pass by itself, the more time it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    /// It is final. The time is only for the watches of different kinds to catch up with each other.
    Moment,
    /// Only the rest of the same apply could cure it.
    Short,
    /// A controller that acts at once could cure it.
    Medium,
    /// It is often a passing fault of a registry, a disk or the network.
    Long,
    /// Nothing tells it from a slow start.
    UntilTimeout,
}

impl Patience {
    pub fn is_over_after(self, lasted: SignedDuration) -> bool {
        let seconds = match self {
            Self::Moment => 2,
            Self::Short => 10,
            Self::Medium => 45,
            Self::Long => 120,
            Self::UntilTimeout => return false,
        };
        lasted >= SignedDuration::from_secs(seconds)
    }
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// Its time starts again when this or the patience changes.
    pub key: String,
    pub patience: Patience,
    /// Worded to follow the object's name.
    pub what: String,
    pub cure: String,
    /// It accounts for the failure better than any finding does.
    pub is_cause: bool,
}

impl Obstacle {
    pub fn new(key: impl Into<String>, patience: Patience, what: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { key: key.into(), patience, what: what.into(), cure: cure.into(), is_cause: false }
    }
}
