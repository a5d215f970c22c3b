//! When the next cycle is due.

use std::time::{Duration, Instant};

use super::config::RunConfig;

pub struct Schedule {
    first_tick: Instant,
    cycles_done: u64,
}

impl Schedule {
    pub fn starting_at(first_tick: Instant) -> Self {
        Self { first_tick, cycles_done: 0 }
    }

    /// Counts a cycle, and returns the pause before the next one, if there is to be one.
    pub fn advance(&mut self, config: &RunConfig, now: Instant) -> Option<Duration> {
        self.cycles_done += 1;
        let interval = config.interval.filter(|_| config.count != Some(self.cycles_done))?;
        // Ticks are counted from the first, so they do not drift, and those already past are skipped.
        let into_tick = (now - self.first_tick).as_nanos() % interval.as_nanos();
        Some(interval - Duration::from_nanos(into_tick as u64))
    }
}
