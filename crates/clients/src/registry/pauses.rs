//! Who is not asked for a while, after a rate limit or a request that got no reply.
//!
//! A pause covers no more than is known to fail, so that one repository cannot switch off the checks of the others.

use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use url::Origin;

use super::cache::recent;

/// A longer `Retry-After` is honoured by giving up.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_hours(6);
/// How long something that does not answer is left alone.
const DOWN_TIME: Duration = Duration::from_secs(15);
const KEPT: usize = 512;

/// One repository, as one login reads it. Registries limit the rate of either.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reader {
    pub repository: String,
    /// The login's fingerprint, or empty.
    pub login: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Paused {
    Reader(Reader),
    Server(Origin),
}

#[derive(Clone)]
struct Pause {
    until: Instant,
    is_worth_waiting: bool,
    why: String,
}

pub struct Pauses(Mutex<LruCache<Paused, Pause>>);

impl Pauses {
    pub fn new() -> Self {
        Self(recent(KEPT))
    }

    /// Waits out a short pause. For a long one, the error says why nothing may be sent.
    pub async fn wait(&self, who: &Paused) -> Result<(), String> {
        let Some(pause) = self.0.lock().get(who).cloned() else { return Ok(()) };
        if pause.until <= Instant::now() {
            return Ok(());
        }
        if !pause.is_worth_waiting {
            return Err(pause.why);
        }
        tokio::time::sleep_until(pause.until.into()).await;
        Ok(())
    }

    pub fn note_rate_limit(&self, who: Paused, length: Duration, why: &str) {
        let until = Instant::now() + length.min(LONGEST_PAUSE);
        self.extend(who, Pause { until, is_worth_waiting: length <= LONGEST_WAIT, why: why.to_owned() });
    }

    pub fn note_silence(&self, who: Paused, why: &str) {
        self.extend(who, Pause { until: Instant::now() + DOWN_TIME, is_worth_waiting: false, why: why.to_owned() });
    }

    fn extend(&self, who: Paused, pause: Pause) {
        let mut pauses = self.0.lock();
        if pauses.get(&who).is_none_or(|earlier| earlier.until < pause.until) {
            pauses.put(who, pause);
        }
    }
}
