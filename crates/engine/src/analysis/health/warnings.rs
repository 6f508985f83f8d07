//! The recent Warning events about one object, taken together.

use foregate_cluster::View;
use foregate_cluster::clock::Clock;
use foregate_cluster::indexes::IndexKey;
use foregate_model::ObjectRef;
use foregate_model::kinds::event::Event;
use foregate_model::values::remark::Remark;
use jiff::{SignedDuration, Timestamp};

/// A kubelet repeats itself every five minutes at least, and a controller every 17.
pub(crate) const RECENT: SignedDuration = SignedDuration::from_mins(20);

pub struct RecentWarnings<'a> {
    /// The latest.
    pub(crate) remark: &'a Remark,
    pub count: u32,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

impl<'a> RecentWarnings<'a> {
    /// `since` keeps out those about an earlier object of the same name, or an earlier run.
    pub(crate) fn about(
        id: &ObjectRef,
        since: Option<Timestamp>,
        view: View<'a>,
        is_meant: impl Fn(&Event) -> bool,
    ) -> Option<Self> {
        let all = view.events().indexed_in(&id.namespace, IndexKey::new(id.kind.name(), &id.namespace, &id.name));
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

    pub(crate) fn with_reason(
        id: &ObjectRef,
        since: Option<Timestamp>,
        view: View<'a>,
        reasons: &[&str],
    ) -> Option<Self> {
        Self::about(id, since, view, |event| reasons.contains(&event.reason.as_str()))
    }

    pub(crate) fn has_recurred(&self, times: u32, over: SignedDuration) -> bool {
        let span = self.first.zip(self.last).map(|(first, last)| last.duration_since(first));
        self.count >= times && span.is_none_or(|span| span >= over)
    }

    /// Whether it is more than a stumble, of which a start has a few.
    pub(crate) fn persists(&self, clock: Clock) -> bool {
        self.has_recurred(5, SignedDuration::from_secs(10)) || clock.since(self.first) >= SignedDuration::from_mins(2)
    }
}
