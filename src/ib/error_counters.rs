//! A port's error counters as one list, whichever directory or source they come from.

use super::counters::hardware::ALSO_IN_COUNTERS;
use super::counters::{Class, Readings, Set};
use super::peer::{Peer, PeerId};
use super::sample::{Counters, Device, Port};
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
    /// The counter's source, such as `sysfs` or `hw_counters`. Two readings can be compared only if they have
    /// the same origin and counter size.
    pub origin: &'a [u8],
    pub is_narrow: bool,
    pub is_saturated: bool,
}

/// The three sets of counters that a link has. The same name may occur in more than one set.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Standard,
    /// The driver's `hw_counters/`, and the counters of the port's network interface.
    Driver,
    Far,
}

const DRIVER_ORIGIN: &[u8] = b"hw_counters";
const INTERFACE_ORIGIN: &[u8] = b"interface:";
const FAR_ORIGIN: &[u8] = b"peer:";

impl Place {
    pub fn of(origin: &[u8]) -> Self {
        match origin {
            _ if origin == DRIVER_ORIGIN || origin.starts_with(INTERFACE_ORIGIN) => Self::Driver,
            _ if origin.starts_with(FAR_ORIGIN) => Self::Far,
            _ => Self::Standard,
        }
    }
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Near, Self::Far];

    /// Calls `each` with every known error counter at this end of the port's cable.
    pub fn for_each(self, device: &Device, port: &Port, each: &mut dyn FnMut(ErrorCounter)) {
        match (self, &port.peer) {
            (Self::Near, _) => for_each(device, port, each),
            (Self::Far, Some(Peer { id, counters: Some(readings), .. })) => {
                for_each_standard(readings, &peer_origin(*id), each)
            }
            (Self::Far, _) => {}
        }
    }
}

/// Returns an origin like `peer:0x0002c90000000100:12`, so that different peers are never compared.
pub fn peer_origin(id: PeerId) -> heapless::Vec<u8, 32> {
    numbered(&[FAR_ORIGIN, &hexadecimal(id.guid, 16), b":"], id.port.into())
}

fn numbered(start: &[&[u8]], number: u32) -> heapless::Vec<u8, 32> {
    let mut origin = heapless::Vec::new();
    for part in start.iter().chain([&&*decimal(number)]) {
        let _ = origin.extend_from_slice(part);
    }
    origin
}

fn for_each_standard(readings: &Readings, origin: &[u8], each: &mut dyn FnMut(ErrorCounter)) {
    let (known, saturated) = (readings.present.union(readings.missing), readings.saturated());
    for (counter, class) in known.iter().filter_map(|counter| Some((counter, counter.class()?))) {
        each(ErrorCounter {
            name: counter.row().file.as_bytes(),
            class,
            value: readings.raw(counter),
            origin,
            is_narrow: readings.narrow.contains(counter),
            is_saturated: saturated.contains(counter),
        });
    }
}

/// Calls `each` with every error counter that the port itself is known to have.
fn for_each(device: &Device, port: &Port, each: &mut dyn FnMut(ErrorCounter)) {
    let mut standard = Set::EMPTY;
    if let Counters::Read(source, readings) = &port.counters {
        standard = readings.present.union(readings.missing);
        for_each_standard(readings, source.name().as_bytes(), each);
    }
    for stat in port.stats.iter().chain(device.stats.iter().filter(|_| is_first(device, port))) {
        let is_repeat = ALSO_IN_COUNTERS
            .iter()
            .any(|&(name, twin)| standard.contains(twin) && stat.name == name.as_bytes());
        if let (Some(class), false) = (stat.class, is_repeat) {
            let (name, value) = (&stat.name, stat.value);
            let interface = stat.interface.map(|index| numbered(&[INTERFACE_ORIGIN], index));
            each(ErrorCounter {
                name,
                class,
                value,
                origin: interface.as_deref().unwrap_or(DRIVER_ORIGIN),
                is_narrow: false,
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
