//! When the statuses were as the cluster's picture shows them.

use foregate_model::Object;
use jiff::{SignedDuration, Timestamp};

/// A file need not say when it was written. Each question takes the bound that makes a fault less likely.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub earliest: Timestamp,
    pub latest: Timestamp,
}

impl Clock {
    pub fn at(now: Timestamp) -> Self {
        Self { earliest: now, latest: now }
    }

    /// How long has surely passed.
    pub fn since(self, when: Option<Timestamp>) -> SignedDuration {
        when.map_or(SignedDuration::ZERO, |when| self.earliest.duration_since(when))
    }

    /// Whether it surely happened within this long.
    pub fn is_within(self, when: Option<Timestamp>, most: SignedDuration) -> bool {
        when.is_some_and(|when| self.latest.duration_since(when) <= most)
    }
}

/// The latest time that an object tells of. It was read no earlier.
pub fn last_time_in(object: &Object) -> Option<Timestamp> {
    let own = match object {
        Object::Event(event) => event.last_timestamp,
        Object::Workload(workload) => {
            let status = &workload.status;
            let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
            let runs = containers.map(|each| each.running_since().max(each.last_end().and_then(|end| end.finished_at)));
            status.conditions.iter().map(|each| each.last_transition_time).chain(runs).max().flatten()
        }
        _ => None,
    };
    own.max(object.meta().creation_timestamp)
}
