//! The error counters of an earlier reading, and their increase in a new reading. There is no I/O here.

mod file;

pub use self::file::is_boot_id;
use super::counters::Class;
use super::error_counters::{self, End, ErrorCounter, Place};
use super::peer::FarEnd;
use super::sample::{Device, Port, Sample};
use crate::limits;
use crate::scan::cursor::split_last;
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
    guid: Option<u64>,
    /// The device's name and the port's number, as in `mlx5_0 1`.
    name: Vec<u8>,
    /// Where the cable led when its far end last answered.
    pub far_end: Option<FarEnd>,
    values: Vec<Value>,
}

#[derive(Clone, PartialEq)]
struct Value {
    counter: Vec<u8>,
    origin: Vec<u8>,
    is_narrow: bool,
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
                guid.is_some() && self.records.iter().filter(|it| it.guid == guid).count() == 1;
            found.push((guid, take(&mut left, &|record| is_stored_once && record.guid == guid)));
        }
        let (mut records, mut is_any_unknown) = (Vec::new(), false);
        for ((device, port), (guid, by_guid)) in sample.ports().zip(found) {
            let name = message!("{} {}", Lossy(&device.name), Lossy(&port.label));
            let name = name.trim_ascii_start().as_bytes();
            // A record with this name but another GUID is dropped, because the port may have changed its
            // GUID. If it changed back, the old record would report the same errors again.
            let record = by_guid.or_else(|| {
                let by_name = take(&mut left, &|record| record.name == name)?;
                by_name.guid.zip(guid).is_none_or(|(old, new)| old == new).then_some(by_name)
            });
            is_any_unknown |= guid.is_none() && record.is_none();
            records.push(Record { name: name.to_vec(), ..record.cloned().unwrap_or_default() });
        }
        // For the same reason, drop any record that may belong to a renamed port whose GUID is unknown.
        for record in left.into_iter().flatten() {
            if !is_any_unknown || record.guid.is_none() {
                records.push(record.clone());
            }
        }
        records
    }

    /// Calls `each` with the device and number of every port that is in the baseline but not in the sample.
    pub fn for_each_absent_port(&self, sample: &Sample, each: &mut dyn FnMut(&[u8], &[u8])) {
        let records = self.records_of(sample);
        for record in records.get(sample.ports().count()..).unwrap_or_default() {
            let (device, port) = split_last(&record.name, " ").unwrap_or((b"", &record.name));
            each(device, port);
        }
    }

    /// Whether the counters at either end of any cable were reset since this baseline.
    pub fn has_reset(&self, sample: &Sample) -> bool {
        let records = self.records_of(sample);
        sample.ports().zip(&records).any(|((device, port), record)| {
            End::BOTH.into_iter().any(|end| record.was_reset(device, port, end))
        })
    }

    /// Whether the baseline has no other ports than the sample, and would not change by advancing to it.
    pub fn equals(&self, sample: &Sample) -> bool {
        self.records.len() == sample.ports().count() && self.advanced_to(sample) == *self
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
            let counts_from_zero = was_reset && Place::of(counter.origin) != Place::Driver;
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
            was_reset |= Place::of(counter.origin) != Place::Driver
                && matches!(counter.class, Class::Link | Class::LinkDown)
                && counter.value.is_some_and(|now| Some(now) < self.value_of(&counter));
        });
        was_reset
    }

    fn value_of(&self, counter: &ErrorCounter) -> Option<u64> {
        // A version 1 file may have several values for a counter, one for each origin and size.
        let mut stored = self.values.iter().filter(|stored| stored.is_of(counter));
        Some(
            stored
                .find(|it| it.origin == counter.origin && it.is_narrow == counter.is_narrow)?
                .value,
        )
    }

    fn advance(&mut self, device: &Device, port: &Port) {
        self.guid = port.guid.or(self.guid);
        if let Some(peer) = &port.peer {
            let origin = error_counters::peer_origin(peer.id);
            self.values.retain(|old| Place::of(&old.origin) != Place::Far || old.origin == *origin);
            self.far_end = Some(peer.far_end());
        }
        for (end, place) in [(End::Near, Place::Standard), (End::Far, Place::Far)] {
            // After a reset, drop the old values: a counter that is unreadable now may have been reset too.
            if self.was_reset(device, port, end) {
                self.values.retain(|old| Place::of(&old.origin) != place);
            }
            end.for_each(device, port, &mut |counter| {
                let Some(value) = counter.value else { return };
                self.values.retain(|old| !old.is_of(&counter));
                self.values.push(Value {
                    counter: counter.name.to_vec(),
                    origin: counter.origin.to_vec(),
                    is_narrow: counter.is_narrow,
                    value,
                });
            });
        }
    }
}

impl Value {
    /// Ignores the source and counter size, so that a new value replaces one from another source.
    fn is_of(&self, counter: &ErrorCounter) -> bool {
        self.counter == counter.name && Place::of(&self.origin) == Place::of(counter.origin)
    }
}
