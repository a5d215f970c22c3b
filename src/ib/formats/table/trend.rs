//! Tells errors that are rising now from old ones, by comparing each frame with the one before.

use crate::ib::counters::Width;
use crate::ib::error_counters::{self, End, ErrorCounter, Origin};
use crate::ib::sample::{Device, Port, PortKey, Sample};
use crate::text::Fnv;

/// The last part is a hash of the counter's name, which unlike the name needs no allocation.
type Key = (PortKey, Origin, Width, u64);

#[derive(Default)]
pub struct Trend {
    /// Each list has a key and a value for every counter, sorted. They swap, so nothing is allocated.
    current: Vec<(Key, u64)>,
    previous: Vec<(Key, u64)>,
}

impl Trend {
    pub fn advance(&mut self, sample: &Sample) {
        std::mem::swap(&mut self.current, &mut self.previous);
        self.current.clear();
        for (device, port) in sample.ports().filter(|_| !sample.is_saved) {
            for end in End::BOTH {
                end.for_each(device, port, &mut |counter| {
                    self.current
                        .extend(counter.value.map(|value| (key(device, port, &counter), value)));
                });
            }
        }
        self.current.sort_unstable();
    }

    /// The counter's increase since the last frame, if both frames have the counter.
    pub fn growth(&self, device: &Device, port: &Port, counter: &ErrorCounter) -> Option<u64> {
        let place =
            self.previous.binary_search_by_key(&key(device, port, counter), |&(key, _)| key);
        Some(error_counters::growth(self.previous[place.ok()?].1, counter.value?))
    }
}

fn key(device: &Device, port: &Port, counter: &ErrorCounter) -> Key {
    (device.key_of(port), counter.origin, counter.width, Fnv::START.add(counter.name).0)
}
