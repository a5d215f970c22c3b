//! The standard counters of one port, as they were read in one cycle.

use super::{COUNT, Counter, EXTENDED_TRAFFIC, Flow, Role, Set, TRAFFIC, Traffic};
use crate::ib::read_time::ReadTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// The counter may be as small as in PortCounters (4 to 32 bits, see the table). `Wide` is 64-bit.
    Narrow,
    Wide,
}

#[derive(Clone)]
pub struct Readings {
    raw: [u64; COUNT],
    pub present: Set,
    /// The counters that exist and were wanted, but could not be read.
    pub missing: Set,
    pub narrow: Set,
    /// The bytes that one unit of a data counter stands for.
    pub word_bytes: u8,
    /// The port has 64-bit traffic counters in `counters_ext/`, whether or not they could be read.
    pub has_extended_traffic: bool,
    /// Each traffic counter has its own read time, because rates divide by it. The rest share `other_time`.
    traffic_times: Traffic<Option<ReadTime>>,
    pub other_time: Option<ReadTime>,
}

/// The bytes or packets of one flow so far.
#[derive(Clone, Copy)]
pub struct Total {
    pub value: u128,
    pub time: ReadTime,
    /// The counter has reached its maximum and stopped counting.
    pub is_saturated: bool,
}

impl Default for Readings {
    fn default() -> Self {
        Self {
            raw: [0; COUNT],
            present: Set::EMPTY,
            missing: Set::EMPTY,
            narrow: Set::EMPTY,
            word_bytes: 4,
            has_extended_traffic: false,
            traffic_times: Traffic::default(),
            other_time: None,
        }
    }
}

impl Readings {
    pub fn store(&mut self, counter: Counter, raw: u64, width: Width, time: ReadTime) {
        self.raw[usize::from(counter.0)] = raw;
        self.present.set(counter, true);
        self.missing.set(counter, false);
        self.narrow.set(counter, width == Width::Narrow && counter.ceiling().is_some());
        match counter.flow() {
            Some(flow) => *self.traffic_times.get_mut(flow) = Some(time),
            None => self.other_time = Some(time.spanning(self.other_time)),
        }
    }

    /// Copies those of `counters` that `other` has.
    pub fn copy_from(&mut self, other: &Self, counters: Set) {
        for counter in counters.iter() {
            let time =
                counter.flow().map_or(other.other_time, |flow| other.traffic_times.get(flow));
            if let Some((raw, time)) = other.raw(counter).zip(time) {
                self.store(counter, raw, other.width(counter), time);
            }
        }
    }

    /// Drops unwanted counters. A query returns all counters at once, even those that the user skips.
    pub fn keep_only(&mut self, wanted: Set) {
        (self.present, self.missing) =
            (self.present.intersection(wanted), self.missing.intersection(wanted));
    }

    pub fn raw(&self, counter: Counter) -> Option<u64> {
        self.present.contains(counter).then(|| self.raw[usize::from(counter.0)])
    }

    pub fn width(&self, counter: Counter) -> Width {
        if self.narrow.contains(counter) { Width::Narrow } else { Width::Wide }
    }

    /// The value in the unit of its metric, which for data is bytes.
    pub fn value(&self, counter: Counter) -> Option<u128> {
        let scale = if counter.row().role == Role::Data { self.word_bytes } else { 1 };
        Some(u128::from(self.raw(counter)?) * u128::from(scale))
    }

    /// The counters of 32 bits or fewer that have stopped at their maximum (all ones).
    pub fn saturated(&self) -> Set {
        self.narrow.iter().filter(|&counter| self.raw(counter) == counter.ceiling()).collect()
    }

    /// The counter to use for a flow. If a 64-bit counter fails, we never fall back to the 32-bit one.
    pub fn traffic_counter(&self, flow: Flow) -> Counter {
        if self.has_extended_traffic { EXTENDED_TRAFFIC } else { TRAFFIC }.get(flow)
    }

    pub fn total(&self, flow: Flow) -> Option<Total> {
        let counter = self.traffic_counter(flow);
        let is_saturated = self.narrow.contains(counter) && self.raw(counter) == counter.ceiling();
        Some(Total {
            value: self.value(counter)?,
            time: self.traffic_times.get(flow)?,
            is_saturated,
        })
    }
}
