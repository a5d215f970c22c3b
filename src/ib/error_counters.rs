//! A port's error counters as one list, whichever directory or source they come from.

use super::counters::hardware::ALSO_IN_COUNTERS;
use super::counters::{Class, Readings, Set, Width};
use super::peer::Peer;
use super::sample::{Counters, Device, Port, Source};
use crate::scan::cursor::Cursor;
use crate::text::{decimal, hexadecimal};

/// An end of a port's cable. Each end counts the errors that it receives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Near,
    Far,
}

pub struct ErrorCounter<'a> {
    /// The name of the counter's file in sysfs.
    pub name: &'a [u8],
    pub class: Class,
    /// `None` if the counter could not be read.
    pub value: Option<u64>,
    pub origin: Origin,
    pub width: Width,
    pub is_saturated: bool,
}

/// Where a counter is read. Two values can be compared only if they have the same origin and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Standard(Source),
    /// The driver's `hw_counters/`.
    Driver,
    /// The network interface with this `ifindex`.
    Interface(u32),
    /// This port of the node at the far end.
    Peer {
        guid: u64,
        port: u8,
    },
}

/// The three sets of counters that a link has. The same name may occur in more than one set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Standard,
    /// The driver's `hw_counters/`, and the counters of the port's network interface.
    Driver,
    Far,
}

impl Origin {
    pub fn of_peer(peer: &Peer) -> Self {
        Self::Peer { guid: peer.id.guid, port: peer.id.port }
    }

    /// How the stored files spell it, such as `sysfs`, `interface:7` or `peer:0x0002c90000000100:12`.
    pub fn to_word(self) -> heapless::Vec<u8, 32> {
        let join = |parts: &[&[u8]]| parts.iter().flat_map(|part| part.iter().copied()).collect();
        match self {
            Self::Standard(source) => join(&[source.name().as_bytes()]),
            Self::Driver => join(&[b"hw_counters"]),
            Self::Interface(index) => join(&[b"interface:", &decimal(index)]),
            Self::Peer { guid, port } => {
                join(&[b"peer:", &hexadecimal(guid, 16), b":", &decimal(port)])
            }
        }
    }

    pub fn from_word(word: &[u8]) -> Option<Self> {
        Cursor::whole(word, |cursor| {
            if cursor.eat("hw_counters") {
                Some(Self::Driver)
            } else if cursor.eat("interface:") {
                cursor.decimal()?.try_into().ok().map(Self::Interface)
            } else if cursor.eat("peer:") {
                let guid = cursor.integer()?;
                Some(Self::Peer { guid, port: cursor.expect(":")?.decimal()?.try_into().ok()? })
            } else {
                Source::ALL.into_iter().find(|source| cursor.eat(source.name())).map(Self::Standard)
            }
        })
    }

    pub fn place(self) -> Place {
        match self {
            Self::Standard(_) => Place::Standard,
            Self::Driver | Self::Interface(_) => Place::Driver,
            Self::Peer { .. } => Place::Far,
        }
    }
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Near, Self::Far];

    pub fn name(self) -> &'static str {
        if self == Self::Far { "far" } else { "near" }
    }

    /// Calls `each` with every known error counter at this end of the port's cable.
    pub fn for_each(self, device: &Device, port: &Port, each: &mut dyn FnMut(ErrorCounter)) {
        match (self, &port.peer) {
            (Self::Near, _) => for_each(device, port, each),
            (Self::Far, Some(peer @ Peer { counters: Some(readings), .. })) => {
                for_each_standard(readings, Origin::of_peer(peer), each)
            }
            (Self::Far, _) => {}
        }
    }
}

fn for_each_standard(readings: &Readings, origin: Origin, each: &mut dyn FnMut(ErrorCounter)) {
    let (known, saturated) = (readings.present.union(readings.missing), readings.saturated());
    for (counter, class) in known.iter().filter_map(|counter| Some((counter, counter.class()?))) {
        each(ErrorCounter {
            name: counter.row().file.as_bytes(),
            class,
            value: readings.raw(counter),
            origin,
            width: readings.width(counter),
            is_saturated: saturated.contains(counter),
        });
    }
}

/// Calls `each` with every error counter that the port itself is known to have.
fn for_each(device: &Device, port: &Port, each: &mut dyn FnMut(ErrorCounter)) {
    let mut standard = Set::EMPTY;
    if let Counters::Read(source, readings) = &port.counters {
        standard = readings.present.union(readings.missing);
        for_each_standard(readings, Origin::Standard(*source), each);
    }
    for stat in port.stats.iter().chain(device.stats.iter().filter(|_| is_first(device, port))) {
        let is_repeat = ALSO_IN_COUNTERS
            .iter()
            .any(|&(name, twin)| standard.contains(twin) && stat.name == name.as_bytes());
        if let (Some(class), false) = (stat.class, is_repeat) {
            each(ErrorCounter {
                name: &stat.name,
                class,
                value: stat.value,
                origin: stat.interface.map_or(Origin::Driver, Origin::Interface),
                width: Width::Wide,
                is_saturated: false,
            });
        }
    }
}

/// A device's own counters are listed with its first port, so the baseline stores them under a GUID too.
fn is_first(device: &Device, port: &Port) -> bool {
    device.ports.first().is_some_and(|first| first.number == port.number)
}

/// Whether some error counters could not be read or listed, so that `for_each` may miss errors.
pub fn are_incomplete(device: &Device, port: &Port) -> bool {
    let mut is_incomplete = matches!(port.counters, Counters::Unreadable(_))
        || !port.stat_list.is_complete()
        || !device.stat_list.is_complete();
    for_each(device, port, &mut |counter| is_incomplete |= counter.value.is_none());
    is_incomplete
}

/// A counter's increase. If the value fell, the counter was reset, and the increase is counted from zero.
pub fn growth(before: u64, now: u64) -> u64 {
    now.checked_sub(before).unwrap_or(now)
}
