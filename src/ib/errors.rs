//! A port's error counters as one list, whichever directory or source they come from.

use super::counters::hardware::ALSO_IN_COUNTERS;
use super::counters::{Class, Set};
use super::sample::{Counters, Port};

pub struct ErrorCounter<'a> {
    /// The name of its file in sysfs.
    pub name: &'a [u8],
    pub class: Class,
    /// There is none if it could not be read.
    pub value: Option<u64>,
    /// Two readings can be compared only if they have the same origin and width.
    pub origin: &'static str,
    pub is_narrow: bool,
    pub is_saturated: bool,
}

/// Calls `each` with every error counter that the port is known to have.
pub fn for_each<'a>(port: &'a Port, each: &mut dyn FnMut(ErrorCounter<'a>)) {
    let mut standard = Set::EMPTY;
    if let Counters::Read(source, readings) = &port.counters {
        standard = readings.present.union(readings.missing);
        let saturated = readings.saturated();
        for (counter, class) in
            standard.iter().filter_map(|counter| Some((counter, counter.class()?)))
        {
            each(ErrorCounter {
                name: counter.row().file.as_bytes(),
                class,
                value: readings.raw(counter),
                origin: source.name(),
                is_narrow: readings.narrow.contains(counter),
                is_saturated: saturated.contains(counter),
            });
        }
    }
    for stat in &port.stats {
        let is_repeat = ALSO_IN_COUNTERS
            .iter()
            .any(|&(name, twin)| standard.contains(twin) && name.as_bytes() == stat.name);
        if let (Some(class), false) = (stat.class, is_repeat) {
            let (name, value) = (&stat.name, stat.value);
            each(ErrorCounter {
                name,
                class,
                value,
                origin: "hw_counters",
                is_narrow: false,
                is_saturated: false,
            });
        }
    }
}

/// Whether the port may have errors that `for_each` does not show.
pub fn are_incomplete(port: &Port) -> bool {
    let mut is_incomplete = matches!(port.counters, Counters::Unreadable(_)) || port.lacks_stats;
    for_each(port, &mut |counter| is_incomplete |= counter.value.is_none());
    is_incomplete
}

/// What a counter has gained. One that fell was reset, and counts from zero.
pub fn growth(before: u64, now: u64) -> u64 {
    now.checked_sub(before).unwrap_or(now)
}
