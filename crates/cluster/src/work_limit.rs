//! How much work the judging of one object may take.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A unit is about one item looked at. The count decides, so that a busy machine gives the same answer as an idle one.
pub struct WorkLimit {
    left: Cell<usize>,
    started: Cell<Instant>,
}

impl WorkLimit {
    /// A few milliseconds, which an I/O thread can spare.
    pub const BRIEF: usize = 150_000;
    pub const FULL: usize = 30_000_000;
    /// For work that is counted too low.
    pub const TIME: Duration = Duration::from_secs(2);
    /// Reading the clock costs more than most reads do.
    const BETWEEN_CLOCK_READS: usize = 1 << 15;

    pub fn new(units: usize) -> Self {
        Self { left: Cell::new(units), started: Cell::new(Instant::now()) }
    }

    /// For work that has waited for its turn.
    pub(crate) fn restart_clock(&self) {
        self.started.set(Instant::now());
    }

    /// Whether the work may be done. Once it may not, nothing that was found counts.
    pub fn spend(&self, units: usize) -> bool {
        let before = self.left.get();
        let after = self.left.get().saturating_sub(units);
        let is_late = before / Self::BETWEEN_CLOCK_READS != after / Self::BETWEEN_CLOCK_READS
            && self.started.get().elapsed() > Self::TIME;
        self.left.set(if is_late { 0 } else { after });
        !self.is_spent()
    }

    pub fn left(&self) -> usize {
        self.left.get()
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }
}
