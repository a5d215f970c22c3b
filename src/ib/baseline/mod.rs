//! The ports and error counters of an earlier reading, and what a new reading adds. There is no I/O here.

mod file;

pub use self::file::is_boot_id;
use std::time::Duration;

use super::history;
use super::name::Name;
use super::peer::FarEnd;
use super::sample::Sample;
use super::tally::{Change, Reading, Tally};
use crate::limits;
use crate::text::{Lossy, message};
use crate::uptime::Uptime;

#[derive(Clone, Default, PartialEq)]
pub struct Baseline {
    pub boot_id: Vec<u8>,
    /// The ports of the last sample come first, in its order.
    pub records: Vec<Record>,
    /// The ports that had been active when the file was saved.
    pub active_ports: Vec<history::Record>,
}

/// What is stored of one port.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    id: PortId,
    /// Where the cable led when its far end last answered.
    pub far_end: Option<FarEnd>,
    pub tally: Tally,
}

/// What identifies a port from one run to the next. Its name may change, and its GUID may be unknown.
#[derive(Clone, Default, PartialEq)]
struct PortId {
    guid: Option<u64>,
    /// The device's name, cleaned and trimmed as in the file.
    device: Vec<u8>,
    number: u32,
}

impl Baseline {
    /// Returns the record of each port in the sample, followed by the records of ports that are now absent.
    ///
    /// Ports are matched by GUID, because names change. The name is used if the GUID is unknown or is shared
    /// with another port. A new port gets an empty record.
    fn records_of(&self, sample: &Sample) -> Vec<Record> {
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

    /// Takes in a sample. Values that it lacks are carried over, so that no errors are missed if a counter or
    /// an adapter is unreadable for one run. Returns whether any counter was reset.
    pub fn advance(&mut self, sample: &Sample) -> bool {
        let reading = Reading { at: Uptime::BOOT, may_be_stale: false, slack: Duration::ZERO };
        let mut was_reset = false;
        self.records = self.records_of(sample);
        for ((device, port), record) in sample.ports().zip(&mut self.records) {
            record.id.guid = port.guid.or(record.id.guid);
            if let Some(peer) = &port.peer {
                record.far_end = Some(peer.far_end());
            }
            was_reset |= record.tally.advance(device, port, reading) == Change::Reset;
        }
        // Virtual functions that come and go with new GUIDs must not fill the file.
        self.records.truncate(limits::PORTS.max);
        was_reset
    }

    pub fn has_risen(&self) -> bool {
        self.records.iter().flat_map(|record| &record.tally.counters).any(|it| !it.rises.is_empty())
    }

    /// The ports that are not in `sample`, which must be the last that was taken in.
    pub fn absent_ports(&self, sample: &Sample) -> impl Iterator<Item = Name<'_>> {
        let absent = self.records.iter().skip(sample.ports().count());
        absent.map(|record| Name::of_port(&record.id.device, record.id.number))
    }

    pub fn empty(boot_id: Vec<u8>) -> Self {
        Self { boot_id, ..Self::default() }
    }
}

fn take<'a>(left: &mut [Option<&'a Record>], fits: &dyn Fn(&Record) -> bool) -> Option<&'a Record> {
    left.iter_mut().find_map(|record| record.take_if(|record| fits(record)))
}
