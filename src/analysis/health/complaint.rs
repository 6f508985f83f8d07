//! The recent Warning events about one object, taken together.

use jiff::{SignedDuration, Timestamp};

use crate::cluster::View;
use crate::cluster::clock::Clock;
use crate::cluster::indexes::Token;
use crate::model::ObjectRef;
use crate::model::event::Event;
use crate::model::remark::Remark;

/// A kubelet repeats itself every five minutes at least, and a controller every 17.
pub const RECENT: SignedDuration = SignedDuration::from_mins(20);

pub struct Complaint<'a> {
    /// The latest.
    pub remark: &'a Remark,
    pub count: u32,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

impl<'a> Complaint<'a> {
    /// `since` keeps out those about an earlier object of the same name, or an earlier run.
    pub fn about(
        id: &ObjectRef,
        since: Option<Timestamp>,
        view: View<'a>,
        is_meant: impl Fn(&Event) -> bool,
    ) -> Option<Self> {
        let all = view.events().indexed_in(&id.namespace, Token::new(id.kind.name(), &id.namespace, &id.name));
        let is_recent = |event: &Event| {
            event.last_timestamp.is_none()
                || event.last_timestamp >= since && view.clock().since(event.last_timestamp) < RECENT
        };
        let events: Vec<&Event> =
            all.filter(|event| !event.message.is_empty() && is_meant(event) && is_recent(event)).collect();
        let latest = events.iter().max_by_key(|event| (event.last_timestamp, &event.metadata.name))?;
        Some(Self {
            remark: &latest.message,
            count: events.iter().fold(0, |sum, event| event.count.saturating_add(sum)),
            first: events.iter().filter_map(|event| event.first_timestamp).min(),
            last: latest.last_timestamp,
        })
    }

    pub fn with_reason(id: &ObjectRef, since: Option<Timestamp>, view: View<'a>, reasons: &[&str]) -> Option<Self> {
        Self::about(id, since, view, |event| reasons.contains(&event.reason.as_str()))
    }

    pub fn has_recurred(&self, times: u32, over: SignedDuration) -> bool {
        let span = self.first.zip(self.last).map(|(first, last)| last.duration_since(first));
        self.count >= times && span.is_none_or(|span| span >= over)
    }

    /// Whether it is more than a stumble, of which a start has a few.
    pub fn persists(&self, clock: Clock) -> bool {
        self.has_recurred(5, SignedDuration::from_secs(10)) || clock.since(self.first) >= SignedDuration::from_mins(2)
    }
}
