//! Traffic a second, from two readings of a port.

use std::time::{Duration, Instant};

/// A doubt about the time between two readings that is always accepted: it is that of any busy node.
const ORDINARY_DOUBT: Duration = Duration::from_millis(50);

/// When counters were read, on the monotonic clock: somewhere within `doubt` of `middle`.
#[derive(Clone, Copy)]
pub struct Moment {
    middle: Instant,
    doubt: Duration,
}

#[derive(Default)]
pub struct Meter {
    totals: [Option<u128>; 4],
    read_at: Moment,
    /// In thousandths of a byte or packet a second.
    pub rates: [Option<u128>; 4],
}

impl Default for Moment {
    fn default() -> Self {
        Self::since(Instant::now())
    }
}

impl Moment {
    /// Of a reading that began at `start` and has just ended.
    pub fn since(start: Instant) -> Self {
        let doubt = start.elapsed() / 2;
        Self { middle: start + doubt, doubt }
    }
}

impl Meter {
    /// A total that is missing now or before gives no rate. Nor does one that fell, since it was
    /// reset; nor do readings so slow that the time between them is in doubt.
    pub fn advance(&mut self, totals: [Option<u128>; 4], read_at: Moment) {
        let span = read_at.middle.saturating_duration_since(self.read_at.middle);
        let is_timed = read_at.doubt + self.read_at.doubt <= (span / 10).max(ORDINARY_DOUBT);
        for (index, rate) in self.rates.iter_mut().enumerate() {
            let both = totals[index].zip(self.totals[index]).filter(|_| is_timed);
            let growth = both.and_then(|(now, before)| now.checked_sub(before));
            *rate = growth
                .and_then(|growth| (growth * 1000 * 1_000_000_000).checked_div(span.as_nanos()));
        }
        (self.totals, self.read_at) = (totals, read_at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: u64, doubt: u64) -> Moment {
        static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
        Moment { middle: *START + Duration::from_secs(second), doubt: Duration::from_secs(doubt) }
    }

    #[test]
    fn only_two_good_readings_in_a_row_give_a_rate() {
        let mut meter = Meter::default();
        meter.advance([Some(100), Some(100), Some(100), None], at(1, 0));
        assert_eq!(meter.rates, [None; 4]);
        meter.advance([Some(105), Some(99), None, Some(7)], at(3, 0));
        assert_eq!(meter.rates, [Some(2500), None, None, None]);
        meter.advance([Some(105), Some(199), Some(900), Some(8)], at(4, 0));
        assert_eq!(meter.rates, [Some(0), Some(100_000), None, Some(1000)]);
    }

    #[test]
    fn a_stalled_reading_gives_a_rate_only_over_a_long_span() {
        for (later, rate) in [(3, None), (21, Some(5000))] {
            let mut meter = Meter::default();
            meter.advance([Some(0); 4], at(1, 1));
            meter.advance([Some(100); 4], at(later, 0));
            assert_eq!(meter.rates, [rate; 4]);
        }
    }
}
