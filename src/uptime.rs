//! A moment of this boot. Unlike the wall clock it never jumps, and unlike an `Instant` it can be stored.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uptime {
    milliseconds: u64,
}

impl Uptime {
    pub const BOOT: Self = Self::from_millis(0);

    pub fn now() -> Self {
        Self::BOOT.after(clock_gettime(ClockId::Boottime).try_into().unwrap_or_default())
    }

    pub const fn from_millis(milliseconds: u64) -> Self {
        Self { milliseconds }
    }

    pub fn as_millis(self) -> u64 {
        self.milliseconds
    }

    pub fn after(self, span: Duration) -> Self {
        let span = span.as_millis().try_into().unwrap_or(u64::MAX);
        Self::from_millis(self.milliseconds.saturating_add(span))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.milliseconds.saturating_sub(earlier.milliseconds))
    }
}
