//! The bit errors that each link added in the last 125 minutes. This is pure; `file` has the stored format.

mod file;
#[cfg(test)]
mod tests;

use std::time::Duration;

use super::reading::{Reading, Stages};
use crate::uptime::Uptime;

/// NVIDIA's limits hold for a measurement of this length.
pub const WINDOW: Duration = Duration::from_secs(125 * 60);
/// Closer readings share a rise, so that a short `--interval` does not make the list long.
const SHORTEST_RISE: Duration = Duration::from_secs(4 * 60);
/// The tool gives the age of the counters in tenths of a minute.
const AGE_STEP: Duration = Duration::from_secs(6);

#[derive(Debug, Default, PartialEq)]
pub struct Recent {
    links: Vec<Link>,
}

#[derive(Debug, PartialEq)]
struct Link {
    /// The PCI address, which stays when a device is renamed.
    address: Vec<u8>,
    serial_number: Vec<u8>,
    last: Counts,
    rises: Vec<Rise>,
}

/// The counters at one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Counts {
    at: Uptime,
    age: Duration,
    errors: Stages<Option<u64>>,
}

/// What the counters added in one stretch of time. It may have begun before the boot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rise {
    pub ended: Uptime,
    pub span: Duration,
    pub added: Stages<u64>,
}

impl Recent {
    /// Takes in a reading, and returns that link's rises within the window, oldest first.
    ///
    /// The first rise of a link is the tool's own count. So that count is judged until our readings cover
    /// the window, and a bad link does not look sound at its second reading.
    pub fn add(&mut self, address: &[u8], reading: &Reading, now: Uptime) -> &[Rise] {
        // A link that is down has no counters, and keeps what it had.
        let Some(age) = reading.age else { return &[] };
        let counts = Counts { at: now, age, errors: reading.counts() };
        let serial_number = &reading.module.serial_number;
        let known = self.links.iter().position(|link| link.address == address);
        let known = known.map(|index| self.links.remove(index));
        let mut link = match known.filter(|link| link.last.at <= now) {
            Some(mut link) if link.has_other_cable_than(serial_number) => {
                // Counters that were not cleared hold the errors of the old cable.
                let were_cleared = counts.were_cleared_after(&link.last);
                link.rises = Vec::from_iter(were_cleared.then(|| counts.since_clearing()));
                link.last = counts;
                link
            }
            Some(mut link) => {
                link.advance(counts);
                link
            }
            None => Link {
                address: address.to_vec(),
                serial_number: Vec::new(),
                last: counts,
                rises: vec![counts.since_clearing()],
            },
        };
        if !serial_number.is_empty() {
            link.serial_number.clone_from(serial_number);
        }
        self.links.push(link);
        self.links.last().map_or(&[], |link| &link.rises)
    }
}

impl Link {
    /// A serial number that could not be read is no sign of another cable.
    fn has_other_cable_than(&self, serial_number: &[u8]) -> bool {
        !serial_number.is_empty()
            && !self.serial_number.is_empty()
            && self.serial_number != serial_number
    }

    fn advance(&mut self, counts: Counts) {
        let earlier = std::mem::replace(&mut self.last, counts);
        let rise = if counts.were_cleared_after(&earlier) {
            counts.since_clearing()
        } else {
            // A count that could not be read stays, so that the next reading adds what this one missed.
            self.last.errors =
                Stages::from_fn(|stage| counts.errors.at(stage).or(earlier.errors.at(stage)));
            counts.since(&earlier)
        };
        self.rises.retain(|old| counts.at.since(old.ended) < WINDOW);
        match self.rises.last_mut() {
            Some(newest)
                if counts.at.since(newest.ended).saturating_add(newest.span) < SHORTEST_RISE =>
            {
                newest.span += counts.at.since(newest.ended);
                newest.ended = counts.at;
                newest.added = Stages::from_fn(|stage| {
                    newest.added.at(stage).saturating_add(rise.added.at(stage))
                });
            }
            _ => self.rises.push(rise),
        }
    }
}

impl Counts {
    /// A person clears the counters, and so does a link that comes up again. Only the age tells: one count may
    /// fall alone, as the sum of the lanes does if one is missing, while the others keep their old errors.
    fn were_cleared_after(&self, earlier: &Self) -> bool {
        self.age < earlier.age.max(self.at.since(earlier.at).saturating_sub(AGE_STEP))
    }

    fn since_clearing(&self) -> Rise {
        let added = Stages::from_fn(|stage| self.errors.at(stage).unwrap_or(0));
        Rise { ended: self.at, span: self.age, added }
    }

    fn since(&self, earlier: &Self) -> Rise {
        let added = Stages::from_fn(|stage| {
            let both = self.errors.at(stage).zip(earlier.errors.at(stage));
            both.map_or(0, |(count, earlier)| count.saturating_sub(earlier))
        });
        Rise { ended: self.at, span: self.at.since(earlier.at), added }
    }
}
