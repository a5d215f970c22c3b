//! What the node has seen in this boot. `ib`, `check` and `drain` share it through one file.
//!
//! This file and `record` say what a reading changes, and `matching` which port a record is of. They are
//! pure. `file` has the format, and `store` does the I/O.

mod file;
mod matching;
mod record;
mod serials;
mod store;

use std::time::Duration;

pub use self::record::{Identity, Kind, Record, Seen, Tier, Whereabouts};
pub use self::serials::{Serial, Serials};
pub use self::store::{Fault, Store, boot_id, check_privacy, make_directory, open_lock};
use super::config::Filter;
use super::link::ShortText;
use super::reader_memory::ReaderMemory;
use super::sample::Sample;
use super::tally::{Reading, Tally};
use crate::limits;
use crate::uptime::Uptime;

/// Errors are judged for this long.
pub const RECENT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub records: Vec<Record>,
    /// The PCI functions without an RDMA device that `check --forget` has accepted.
    pub accepted: Vec<ShortText>,
    pub serials: Serials,
    pub of_reader: ReaderMemory,
    /// When `check --forget` last ran.
    pub forgotten_at: Option<Uptime>,
    /// When a damaged file was last replaced.
    pub replaced_at: Option<Uptime>,
}

/// When a sample was read.
#[derive(Clone, Copy)]
pub struct Timing {
    pub started: Uptime,
    pub now: Uptime,
    /// The time of the last reading is stored again when it is this old.
    pub slack: Duration,
}

impl History {
    /// Takes in a sample. Returns whether anything changed that is worth storing.
    pub fn update(&mut self, sample: &Sample, filter: &dyn Filter, timing: Timing) -> bool {
        self.locate(sample, filter);
        let known = self.records.len();
        self.add_new_ports(sample);
        let mut has_changed = self.records.len() > known;
        for record in &mut self.records {
            record.tally.expire(timing.now.before(RECENT));
            let Some((device, port)) = record.whereabouts.port(sample) else { continue };
            // A time in the future is from another time namespace, and says nothing about the order of runs.
            let is_meanwhile = |time: Uptime| timing.started < time && time <= timing.now;
            if !is_meanwhile(record.cleared_at) {
                let may_be_stale = is_meanwhile(record.changed_at);
                has_changed |= record.update(
                    device,
                    port,
                    Reading { at: timing.now, may_be_stale, slack: timing.slack },
                );
            }
        }
        let accepted = self.accepted.len();
        self.accepted.retain(|address| sample.listed.iter().all(|it| *address != *it.pci_address));
        has_changed || self.accepted.len() < accepted
    }

    /// Finds each record's port in the sample, and changes nothing that is stored.
    pub fn locate(&mut self, sample: &Sample, filter: &dyn Filter) {
        matching::locate(&mut self.records, sample, filter);
    }

    fn add_new_ports(&mut self, sample: &Sample) {
        let mut next = 0;
        for (device_index, device) in sample.devices.iter().enumerate() {
            for (port_index, port) in device.ports.iter().enumerate() {
                let whereabouts = Whereabouts::At(device_index, port_index);
                let tier = Tier::of(device, port);
                // Virtual functions and software devices come and go, and say nothing beside a better port.
                let is_outranked = || {
                    sample.ports().any(|(device, other)| {
                        Tier::of(device, other) < tier
                            && !other.carries_no_rdma
                            && (tier == Tier::Software || other.link.layer == port.link.layer)
                    })
                };
                if self.find(whereabouts, &mut next).is_none()
                    && self.records.len() < limits::PORTS.max
                    && !port.carries_no_rdma
                    && (tier == Tier::Physical || device.stands_for_parent || !is_outranked())
                {
                    self.records.push(Record { whereabouts, tier, ..Record::default() });
                }
            }
        }
    }

    /// The index of the record that is at a port of the last sample. Records are mostly in the order of the
    /// ports, so the search starts at `next`, after the last hit.
    pub fn find(&self, whereabouts: Whereabouts, next: &mut usize) -> Option<usize> {
        let mut indexes = (*next..self.records.len()).chain(0..*next);
        let index = indexes.find(|&index| self.records[index].whereabouts == whereabouts)?;
        *next = index + 1;
        Some(index)
    }

    /// An initramfs may use a port that the booted system then switches off, or puts into switchdev mode.
    /// Call this after `update`, while the node boots. Returns whether anything changed.
    pub fn accept_setup(&mut self, sample: &Sample) -> bool {
        let mut has_changed = false;
        for record in self.records.iter_mut().filter(|record| record.seen == Seen::Active) {
            let port = record.whereabouts.port(sample).map(|(_, port)| port);
            if port.is_some_and(|port| port.is_switched_off() || port.carries_no_rdma) {
                record.seen = Seen::NeverActive;
                has_changed = true;
            }
        }
        has_changed
    }

    /// Accepts the node as the sample shows it. Call this after `update` or `locate`.
    pub fn forget(&mut self, sample: &Sample, now: Uptime) {
        for record in &mut self.records {
            record.forget(sample, now);
        }
        for function in sample.bare_functions.iter().filter(|function| !function.is_lent) {
            if !self.accepted.contains(&function.address) {
                self.accepted.push(function.address.clone());
            }
        }
        self.forgotten_at = Some(now);
        // The repair may have replaced a cable.
        self.serials = Serials::default();
        self.replaced_at = None;
    }

    /// Clears the errors and link downs, because a person has dealt with them.
    pub fn forgive(&mut self, now: Uptime) {
        for record in &mut self.records {
            record.tally.forget_rises();
            record.changed_at = now;
        }
    }

    /// The ports that have been active, as a baseline keeps them. Each is dated `now`.
    pub fn active_ports(&self, now: Uptime) -> Vec<Record> {
        let active = self.records.iter().filter(|record| record.seen == Seen::Active);
        let bare = |record: &Record| Record {
            changed_at: now,
            far_end: None,
            tally: Tally::default(),
            ..record.clone()
        };
        active.map(bare).collect()
    }

    /// This history with what a baseline knows of the ports. A user who cannot store a history has no other.
    pub fn with(&self, active_ports: &[Record], sample: &Sample, filter: &dyn Filter) -> Self {
        let mut history = self.clone();
        let mut earlier = active_ports.to_vec();
        earlier.retain(|port| self.forgotten_at.is_none_or(|time| time <= port.changed_at));
        matching::locate(&mut earlier, sample, filter);
        for port in earlier {
            let is_same = |record: &&mut Record| {
                record.whereabouts == port.whereabouts
                    && (port.whereabouts.port(sample).is_some() || record.id.may_be(&port.id))
            };
            match history.records.iter_mut().find(is_same) {
                Some(record) if record.layer.is_none_or(|layer| port.layer == Some(layer)) => {
                    record.seen = Seen::Active;
                    if record.members <= port.members {
                        record.members = port.members;
                        record.best_megabits = record.best_megabits.max(port.best_megabits);
                    }
                }
                Some(_) => {}
                None => history.records.push(port),
            }
        }
        history
    }

    /// Changes to the history that another run has stored. A port that only we know keeps its record, since
    /// we may not be allowed to store it.
    fn replace_by(&mut self, stored: Self) {
        let mut own = std::mem::replace(self, stored);
        own.of_reader.merge(&self.of_reader);
        self.of_reader = own.of_reader;
        for record in own.records {
            if !self.records.iter().any(|other| other.id.may_be(&record.id)) {
                self.records.push(record);
            }
        }
    }
}
