//! A moment of this boot. Unlike the wall clock it never jumps, and unlike an `Instant` it can be stored.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uptime {
    /// Milliseconds would be too coarse to tell which of two runs came first.
    microseconds: u64,
}

impl Uptime {
    pub const BOOT: Self = Self::from_micros(0);

    pub fn now() -> Self {
        Self::BOOT.after(clock_gettime(ClockId::Boottime).try_into().unwrap_or_default())
    }

    pub const fn from_micros(microseconds: u64) -> Self {
        Self { microseconds }
    }

    pub const fn from_millis(milliseconds: u64) -> Self {
        Self::from_micros(milliseconds.saturating_mul(1000))
    }

    pub fn as_micros(self) -> u64 {
        self.microseconds
    }

    pub fn after(self, span: Duration) -> Self {
        Self::from_micros(self.microseconds.saturating_add(micros(span)))
    }

    /// The boot, if that is less than `span` ago.
    pub fn before(self, span: Duration) -> Self {
        Self::from_micros(self.microseconds.saturating_sub(micros(span)))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.microseconds.saturating_sub(earlier.microseconds))
    }
}

fn micros(span: Duration) -> u64 {
    span.as_micros().try_into().unwrap_or(u64::MAX)
}
