//! A port's error counters as they were last read, and what they have added since the first reading. The
//! node's history and a baseline both keep one for each port. There is no I/O here.

use std::time::Duration;

use super::counters::{Class, Width};
use super::error_counters::{self, End, ErrorCounter, Origin, Place};
use super::sample::{Device, Port};
use crate::uptime::Uptime;

/// Every error counter has its name from our own tables, where none is longer.
pub type CounterName = heapless::Vec<u8, 48>;

/// `--flaps` asks for no more link downs than this, so older ones are dropped.
pub const MAX_LINK_DOWNS: usize = 1000;
/// Other rises in the same step of time are merged, so that a short `--interval` does not grow the history.
pub const STEP: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub counters: Vec<Tallied>,
    /// When the link downs were last read. It may lag, so that an idle node need not store each reading.
    pub downs_read_at: Uptime,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tallied {
    pub name: CounterName,
    pub place: Place,
    /// A baseline does not store this, so it is unknown until the counter has been read.
    pub class: Option<Class>,
    /// Runs with another `--source` or on other hardware see other values, so each has its own.
    pub values: heapless::Vec<Value, 3>,
    /// From the oldest to the newest.
    pub rises: Vec<Rise>,
    /// This process found no earlier value, so it knows nothing of the errors up to this one.
    pub first_value: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub origin: Origin,
    pub width: Width,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rise {
    /// The reading that found it.
    pub at: Uptime,
    pub added: u64,
    /// For link downs, the time since the reading before.
    pub gap: Duration,
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub at: Uptime,
    /// Another run stored its values while this reading was under way, so a lower value may just be older.
    pub may_be_stale: bool,
    /// How far `Tally::downs_read_at` may lag.
    pub slack: Duration,
}

/// What a reading did to a tally, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    Some,
    /// A counter fell.
    Reset,
}

impl Tally {
    /// Takes in the counters that were read. The others keep their values, so that none of their errors is
    /// missed.
    pub fn advance(&mut self, device: &Device, port: &Port, reading: Reading) -> Change {
        let mut change = Change::None;
        let mut has_read_downs = false;
        for end in End::BOTH {
            // Nearly every reading finds nothing new, and that takes only this one pass.
            let mut is_same = true;
            let mut was_reset = false;
            let mut next = 0;
            end.for_each(device, port, &mut |counter| {
                let Some(value) = counter.value else { return };
                let before =
                    self.find(&counter, &mut next).and_then(|known| known.value_of(&counter));
                is_same &= before == Some(value);
                was_reset |=
                    proves_reset(&counter) && Some(value) < before && !counter.is_saturated;
                has_read_downs |= (end, counter.class) == (End::Near, Class::LinkDown);
            });
            if !is_same {
                let was_reset = was_reset && !reading.may_be_stale;
                change = change.max(self.advance_end(device, port, end, was_reset, reading));
            }
        }
        let is_due = change > Change::None || reading.at.since(self.downs_read_at) >= reading.slack;
        if has_read_downs && is_due {
            self.downs_read_at = reading.at;
            change = change.max(Change::Some);
        }
        change
    }

    fn advance_end(
        &mut self,
        device: &Device,
        port: &Port,
        end: End,
        was_reset: bool,
        reading: Reading,
    ) -> Change {
        let gap = reading.at.since(self.downs_read_at);
        let mut change = Change::Some;
        // After a reset, a counter that is unreadable now may have been reset too, so its value is dropped.
        let before = if was_reset { self.clone() } else { Self::default() };
        let reset_place = if end == End::Near { Place::Standard } else { Place::Far };
        for counter in self.counters.iter_mut().filter(|it| was_reset && it.place == reset_place) {
            counter.values.clear();
        }
        let mut next = 0;
        end.for_each(device, port, &mut |counter| {
            let Some(value) = counter.value else { return };
            let Some(tallied) = self.entry(counter.name, counter.origin.place(), &mut next) else {
                return;
            };
            let counts_from_zero = was_reset && tallied.place == reset_place;
            let known =
                if counts_from_zero { before.find(&counter, &mut 0) } else { Some(&*tallied) };
            let added = match known.and_then(|known| known.value_of(&counter)) {
                Some(old) if value < old && reading.may_be_stale => return,
                // Another source may have counted more than this one can hold.
                Some(old) if value < old && counter.is_saturated => 0,
                // Some resets skip a few counters, so an unchanged value is not counted as new errors.
                Some(old) if value < old || (counts_from_zero && value != old) => {
                    change = Change::Reset;
                    value
                }
                Some(old) => error_counters::growth(old, value),
                None => {
                    tallied.first_value = Some(value);
                    0
                }
            };
            tallied.class = Some(counter.class);
            tallied.store(Value { origin: counter.origin, width: counter.width, value }, added);
            if added > 0 {
                tallied.add(Rise { at: reading.at, added, gap });
            }
        });
        change
    }

    /// Counters come in the same order in each reading, so the search starts at `next`, after the last hit.
    fn position(&self, name: &[u8], place: Place, next: &mut usize) -> Option<usize> {
        let is_it = |known: &Tallied| known.place == place && known.name == *name;
        let index = match self.counters.get(*next) {
            Some(known) if is_it(known) => *next,
            _ => self.counters.iter().position(is_it)?,
        };
        *next = index + 1;
        Some(index)
    }

    fn find(&self, counter: &ErrorCounter, next: &mut usize) -> Option<&Tallied> {
        self.counters.get(self.position(counter.name, counter.origin.place(), next)?)
    }

    /// Finds or adds a counter. Returns `None` if its name is too long.
    pub fn entry(&mut self, name: &[u8], place: Place, next: &mut usize) -> Option<&mut Tallied> {
        if let Some(index) = self.position(name, place, next) {
            return self.counters.get_mut(index);
        }
        self.counters.push(Tallied::new(CounterName::from_slice(name).ok()?, place));
        self.counters.last_mut()
    }

    /// Drops the rises up to `time`, but not the link downs, since another run may have a longer `--flaps`.
    pub fn expire(&mut self, time: Uptime) {
        for counter in self.counters.iter_mut().filter(|it| it.class != Some(Class::LinkDown)) {
            counter.rises.retain(|rise| rise.at > time);
        }
    }

    pub fn forget_rises(&mut self) {
        for counter in &mut self.counters {
            counter.rises.clear();
            counter.first_value = None;
        }
    }

    /// Call this if the counters now belong to other hardware.
    pub fn forget_values(&mut self) {
        for counter in &mut self.counters {
            counter.values.clear();
        }
    }
}

/// Standard counters saturate and never wrap, so if one falls, they were all reset. A driver's own counters
/// do wrap, so a fall there proves nothing.
fn proves_reset(counter: &ErrorCounter) -> bool {
    counter.origin.place() != Place::Driver
        && matches!(counter.class, Class::Link | Class::LinkDown)
}

impl Tallied {
    pub fn new(name: CounterName, place: Place) -> Self {
        Self {
            name,
            place,
            class: None,
            values: heapless::Vec::new(),
            rises: Vec::new(),
            first_value: None,
        }
    }

    pub fn end(&self) -> End {
        if self.place == Place::Far { End::Far } else { End::Near }
    }

    pub fn rises_since(&self, time: Uptime) -> impl Iterator<Item = &Rise> + Clone {
        self.rises.iter().filter(move |rise| rise.at >= time)
    }

    pub fn added_since(&self, time: Uptime) -> u64 {
        self.rises_since(time).fold(0, |sum, rise| sum.saturating_add(rise.added))
    }

    fn value_of(&self, counter: &ErrorCounter) -> Option<u64> {
        let is_comparable = |it: &&Value| it.origin == counter.origin && it.width == counter.width;
        Some(self.values.iter().find(is_comparable)?.value)
    }

    /// The values are in the order in which they were stored. Another source must not show the `added` errors
    /// again. If it was read earlier, it may know of errors from before our first reading, so it stays.
    pub fn store(&mut self, new: Value, added: u64) {
        let is_own = |old: &Value| (old.origin, old.width) == (new.origin, new.width);
        if added > 0 {
            self.values.truncate(self.values.iter().position(is_own).unwrap_or(0));
            for old in &mut self.values {
                old.value = old.value.saturating_add(added);
            }
        }
        self.values.retain(|old| self.place == Place::Standard && !is_own(old));
        if self.values.is_full() {
            self.values.remove(0);
        }
        let _ = self.values.push(new);
    }

    fn add(&mut self, rise: Rise) {
        let step = |rise: &Rise| rise.at.since(Uptime::BOOT).as_secs() / STEP.as_secs();
        if self.class == Some(Class::LinkDown) {
            if self.rises.len() >= MAX_LINK_DOWNS {
                self.rises.remove(0);
            }
            self.rises.push(rise);
        } else if let Some(last) = self.rises.last_mut().filter(|last| step(last) == step(&rise)) {
            last.at = rise.at;
            last.added = last.added.saturating_add(rise.added);
        } else {
            self.rises.push(Rise { gap: Duration::ZERO, ..rise });
        }
    }
}
