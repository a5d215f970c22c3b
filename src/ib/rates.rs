//! Computes traffic per second from the previous sample and the current one.

use super::counters::{Total, Traffic};
use super::read_time::allows_rate;
use super::sample::{Counters, Device, Port, PortKey, Sample, Source};

/// Each rate is in thousandths of a byte, or of a packet, per second.
pub type Rates = Traffic<Option<u128>>;

#[derive(Default)]
pub struct RateTracker {
    /// Both lists are sorted by key. They swap in each cycle, so nothing is allocated.
    current: Vec<Entry>,
    previous: Vec<Entry>,
}

/// Two totals can be subtracted only if all these fields are the same for both.
#[derive(Clone, Copy, PartialEq)]
struct Scale {
    source: Source,
    is_extended: bool,
    word_bytes: u8,
}

struct Entry {
    key: PortKey,
    scale: Option<Scale>,
    totals: Traffic<Option<Total>>,
    rates: Rates,
}

impl RateTracker {
    pub fn advance(&mut self, sample: &Sample) {
        std::mem::swap(&mut self.current, &mut self.previous);
        self.current.clear();
        for (device, port) in sample.ports() {
            let key = device.key_of(port);
            let scale = scale_of(port);
            let totals = Traffic::from_fn(|flow| port.total(flow));
            let before = find(&self.previous, key).filter(|before| before.scale == scale);
            let rates = Traffic::from_fn(|flow| rate(before?.totals.get(flow)?, totals.get(flow)?));
            self.current.push(Entry { key, scale, totals, rates });
        }
        self.current.sort_unstable_by_key(|entry| entry.key);
    }

    pub fn of(&self, device: &Device, port: &Port) -> Rates {
        find(&self.current, device.key_of(port)).map(|entry| entry.rates).unwrap_or_default()
    }
}

fn scale_of(port: &Port) -> Option<Scale> {
    let Counters::Read(source, readings) = &port.counters else { return None };
    let (is_extended, word_bytes) = (readings.has_extended_traffic, readings.word_bytes);
    Some(Scale { source: *source, is_extended, word_bytes })
}

fn find(entries: &[Entry], key: PortKey) -> Option<&Entry> {
    entries.get(entries.binary_search_by_key(&key, |entry| entry.key).ok()?)
}

/// Returns `None` if the total fell (a reset), if the counter is saturated, or if the reads were so slow that
/// the time between them is too uncertain.
fn rate(before: Total, now: Total) -> Option<u128> {
    let span = now.time.midpoint().saturating_duration_since(before.time.midpoint());
    let is_timed = allows_rate(before.time.uncertainty() + now.time.uncertainty(), span);
    if before.is_saturated || now.is_saturated || !is_timed {
        return None;
    }
    (now.value.checked_sub(before.value)? * 1000 * 1_000_000_000).checked_div(span.as_nanos())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::ib::read_time::ReadTime;

    /// The rate between two readings, each a value with the seconds at which its read began and ended.
    fn between(before: (u128, u64, u64), now: (u128, u64, u64)) -> Option<u128> {
        let zero = Instant::now();
        let total = |(value, start, end)| {
            let [start, end] = [start, end].map(|second| zero + Duration::from_secs(second));
            Total { value, time: ReadTime { start, end }, is_saturated: false }
        };
        rate(total(before), total(now))
    }

    #[test]
    fn a_rate_is_growth_over_time_and_a_reset_has_none() {
        assert_eq!(between((100, 1, 1), (105, 3, 3)), Some(2500));
        assert_eq!(between((100, 1, 1), (100, 3, 3)), Some(0));
        assert_eq!(between((100, 1, 1), (99, 3, 3)), None);
    }

    #[test]
    fn a_stalled_reading_gives_a_rate_only_over_a_long_span() {
        assert_eq!(between((0, 0, 2), (100, 3, 3)), None);
        assert_eq!(between((0, 0, 2), (100, 21, 21)), Some(5000));
    }
}
