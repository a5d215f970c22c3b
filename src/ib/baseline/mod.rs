//! The error counters of an earlier reading, and their increase in a new reading. There is no I/O here.

mod file;

pub use self::file::is_boot_id;
use super::counters::{Class, Width};
use super::error_counters::{self, End, ErrorCounter, Origin, Place};
use super::name::Name;
use super::peer::FarEnd;
use super::sample::{Device, Port, Sample};
use crate::limits;
use crate::text::{Lossy, message};

#[derive(Clone, Default, PartialEq)]
pub struct Baseline {
    pub boot_id: Vec<u8>,
    /// The most recently seen ports come first.
    records: Vec<Record>,
}

/// What is stored of one port.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    id: PortId,
    /// Where the cable led when its far end last answered.
    pub far_end: Option<FarEnd>,
    values: Vec<Value>,
}

/// What identifies a port from one run to the next. Its name may change, and its GUID may be unknown.
#[derive(Clone, Default, PartialEq)]
struct PortId {
    guid: Option<u64>,
    /// The device's name, cleaned and trimmed as in the file.
    device: Vec<u8>,
    number: u32,
}

#[derive(Clone, PartialEq)]
struct Value {
    counter: Vec<u8>,
    origin: Origin,
    width: Width,
    value: u64,
}

impl Baseline {
    /// Returns the record of each port in the sample, followed by the records of ports that are now absent.
    ///
    /// Ports are matched by GUID, because names change. The name is used if the GUID is unknown or is shared
    /// with another port. A new port gets an empty record.
    pub fn records_of(&self, sample: &Sample) -> Vec<Record> {
        let mut left: Vec<Option<&Record>> = self.records.iter().map(Some).collect();
        let mut found: Vec<(Option<u64>, Option<&Record>)> = Vec::new();
        for (_, port) in sample.ports() {
            let sharers = sample.ports().filter(|(_, other)| other.guid == port.guid).count();
            let guid = port.guid.filter(|_| sharers == 1);
            let is_stored_once =
                guid.is_some() && self.records.iter().filter(|it| it.id.guid == guid).count() == 1;
            found.push((guid, take(&mut left, &|record| is_stored_once && record.id.guid == guid)));
        }
        let (mut records, mut is_any_unknown) = (Vec::new(), false);
        for ((device, port), (guid, by_guid)) in sample.ports().zip(found) {
            let name = message!("{}", Lossy(&device.name)).trim_ascii_start().as_bytes().to_vec();
            // A record with this name but another GUID is dropped, because the port may have changed its
            // GUID. If it changed back, the old record would report the same errors again.
            let record = by_guid.or_else(|| {
                let by_name = take(&mut left, &|record| {
                    record.id.device == name && record.id.number == port.number
                })?;
                by_name.id.guid.zip(guid).is_none_or(|(old, new)| old == new).then_some(by_name)
            });
            is_any_unknown |= guid.is_none() && record.is_none();
            let mut record = record.cloned().unwrap_or_default();
            record.id = PortId { device: name, number: port.number, ..record.id };
            records.push(record);
        }
        // For the same reason, drop any record that may belong to a renamed port whose GUID is unknown.
        for record in left.into_iter().flatten() {
            if !is_any_unknown || record.id.guid.is_none() {
                records.push(record.clone());
            }
        }
        records
    }

    /// Calls `each` with the name of every port that is in the baseline but not in the sample.
    pub fn for_each_absent_port(&self, sample: &Sample, each: &mut dyn FnMut(Name)) {
        let records = self.records_of(sample);
        for record in records.get(sample.ports().count()..).unwrap_or_default() {
            each(Name::of_port(&record.id.device, record.id.number));
        }
    }

    /// Whether the counters at either end of any cable were reset since this baseline.
    pub fn has_reset(&self, sample: &Sample) -> bool {
        let records = self.records_of(sample);
        sample.ports().zip(&records).any(|((device, port), record)| {
            End::BOTH.into_iter().any(|end| record.was_reset(device, port, end))
        })
    }

    /// Like `advanced_to`, but leaves out the ports that the sample lacks.
    pub fn of_present_ports(&self, sample: &Sample) -> Self {
        let mut baseline = self.advanced_to(sample);
        baseline.records.truncate(sample.ports().count());
        baseline
    }

    /// Returns the baseline for the next run. Values that this sample lacks are carried over, so that no
    /// errors are missed if a counter or an adapter is unreadable for one run.
    pub fn advanced_to(&self, sample: &Sample) -> Self {
        let mut records = self.records_of(sample);
        for ((device, port), record) in sample.ports().zip(&mut records) {
            record.advance(device, port);
        }
        // Virtual functions that come and go with new GUIDs must not fill the file.
        records.truncate(limits::PORTS.max);
        Self { boot_id: self.boot_id.clone(), records }
    }

    pub fn empty(boot_id: Vec<u8>) -> Self {
        Self { boot_id, records: Vec::new() }
    }
}

fn take<'a>(left: &mut [Option<&'a Record>], fits: &dyn Fn(&Record) -> bool) -> Option<&'a Record> {
    left.iter_mut().find_map(|record| record.take_if(|record| fits(record)))
}

impl Record {
    /// Calls `each` with every counter that was read at this end of the cable, and with its increase. The
    /// increase is `None` if no stored value has the same origin and counter size.
    pub fn compare(
        &self,
        device: &Device,
        port: &Port,
        end: End,
        each: &mut dyn FnMut(&ErrorCounter, Option<u64>),
    ) {
        let was_reset = self.was_reset(device, port, end);
        end.for_each(device, port, &mut |counter| {
            let Some(now) = counter.value else { return };
            let counts_from_zero = was_reset && counter.origin.place() != Place::Driver;
            let added = |before: u64| match now {
                // Some resets skip a few counters, so an unchanged value is not counted as new errors.
                _ if counts_from_zero && now != before => now,
                _ => error_counters::growth(before, now),
            };
            each(&counter, self.value_of(&counter).map(added));
        });
    }

    /// Standard counters saturate and never wrap, so if one falls, the counters were reset. A driver's own
    /// counters do wrap, so a fall there proves nothing.
    fn was_reset(&self, device: &Device, port: &Port, end: End) -> bool {
        let mut was_reset = false;
        end.for_each(device, port, &mut |counter| {
            was_reset |= counter.origin.place() != Place::Driver
                && matches!(counter.class, Class::Link | Class::LinkDown)
                && counter.value.is_some_and(|now| Some(now) < self.value_of(&counter));
        });
        was_reset
    }

    fn value_of(&self, counter: &ErrorCounter) -> Option<u64> {
        // A version 1 file may have several values for a counter, one for each origin and size.
        let mut stored = self.values.iter().filter(|stored| stored.is_of(counter));
        Some(stored.find(|it| it.origin == counter.origin && it.width == counter.width)?.value)
    }

    fn advance(&mut self, device: &Device, port: &Port) {
        self.id.guid = port.guid.or(self.id.guid);
        if let Some(peer) = &port.peer {
            let origin = Origin::of_peer(peer);
            self.values.retain(|old| old.origin.place() != Place::Far || old.origin == origin);
            self.far_end = Some(peer.far_end());
        }
        for (end, place) in [(End::Near, Place::Standard), (End::Far, Place::Far)] {
            // After a reset, drop the old values: a counter that is unreadable now may have been reset too.
            if self.was_reset(device, port, end) {
                self.values.retain(|old| old.origin.place() != place);
            }
            end.for_each(device, port, &mut |counter| {
                let Some(value) = counter.value else { return };
                self.values.retain(|old| !old.is_of(&counter));
                self.values.push(Value {
                    counter: counter.name.to_vec(),
                    origin: counter.origin,
                    width: counter.width,
                    value,
                });
            });
        }
    }
}

impl Value {
    /// Ignores the source and counter size, so that a new value replaces one from another source.
    fn is_of(&self, counter: &ErrorCounter) -> bool {
        self.counter == counter.name && self.origin.place() == counter.origin.place()
    }
}
