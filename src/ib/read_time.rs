//! When a value was read. The slower the read, the less certain that time is.

use std::time::{Duration, Instant};

/// This much uncertainty is normal on a busy node, so it is always accepted.
const ORDINARY_UNCERTAINTY: Duration = Duration::from_millis(50);

/// The value was true at some moment between `start` and `end`.
#[derive(Clone, Copy)]
pub struct ReadTime {
    pub start: Instant,
    pub end: Instant,
}

impl ReadTime {
    /// The time of a read that began at `start` and has just ended.
    pub fn since(start: Instant) -> Self {
        Self { start, end: Instant::now() }
    }

    /// The shortest interval that covers both reads.
    pub fn spanning(self, other: Option<Self>) -> Self {
        let other = other.unwrap_or(self);
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn midpoint(self) -> Instant {
        self.start + self.uncertainty()
    }

    pub fn uncertainty(self) -> Duration {
        (self.end - self.start) / 2
    }
}

/// Whether a rate over `span` is accurate enough, if the span may be wrong by `uncertainty`.
pub fn allows_rate(uncertainty: Duration, span: Duration) -> bool {
    uncertainty <= (span / 10).max(ORDINARY_UNCERTAINTY)
}
