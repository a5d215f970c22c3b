//! Lists the node's devices, reads them on worker threads until the deadline, and gathers the results into a
//! sample. Both `ib` and `check` use it.

mod bus;
mod listing;
mod marker;
mod mount;
mod slot;
mod task;
#[cfg(test)]
mod tests;
mod verbs;

use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

use self::bus::Bus;
use self::listing::Listing;
use self::slot::{Outcome, Turn};
use self::task::{DeviceTask, Presence};
use self::verbs::VerbsDevices;
use super::config::{Config, SourceFlag};
use super::name_filter::NameFilter;
use super::sample::{Counters, Coverage, Sample};
use super::source::context::Stage;
use crate::error::{Cause, Error, Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::process;
use crate::os::thread::lock;
use crate::os::worker_pool::WorkerPool;
use crate::run::Report;
use crate::text::{Lossy, Message, message, put};

/// A worker has about this many descriptors open while it discovers a port or starts a tool.
const DESCRIPTORS_A_WORKER: RawFd = 8;
/// The standard streams, the output and the event descriptors need no more than this.
const DESCRIPTORS_OF_OUR_OWN: RawFd = 16;

pub struct Reader {
    config: Arc<Config>,
    listing: Listing,
    verbs: VerbsDevices,
    bus: Bus,
    pool: Option<WorkerPool<DeviceTask>>,
    /// Files are kept open only below this descriptor number, so that reads never run out of descriptors.
    keep_below: RawFd,
    max_workers: usize,
    sample: Sample,
}

impl Reader {
    pub fn new(config: Config) -> Self {
        let limit = process::descriptor_limit();
        let reserve = (limit / 3).max(DESCRIPTORS_OF_OUR_OWN + 4 * DESCRIPTORS_A_WORKER).min(limit);
        Self {
            listing: Listing::new(config.sysfs),
            verbs: VerbsDevices::new(config.sysfs),
            bus: Bus::new(config.sysfs),
            config: Arc::new(config),
            pool: None,
            keep_below: limit - reserve,
            max_workers: ((reserve - DESCRIPTORS_OF_OUR_OWN) / DESCRIPTORS_A_WORKER).max(1)
                as usize,
            // `answers` is only for saved output. A live query that fails is recorded in its port.
            sample: Sample { answers: Coverage::Complete, ..Sample::default() },
        }
    }

    pub fn name(&self) -> Message {
        message!("{}", Lossy(&self.listing.path))
    }

    /// Makes each later sample say what has become of this PCI function, if it has no RDMA device then.
    pub fn watch(&mut self, pci_address: &[u8]) {
        self.bus.watch(pci_address);
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// `--peer` takes effect only with `asks_peers`.
    pub fn read(&mut self, asks_peers: bool, deadline: Deadline, report: &mut Report) -> &Sample {
        self.empty_sample();
        self.take_back_tasks();
        let asks_peers = asks_peers && self.config.peer;
        self.sample.has_asked_peers = asks_peers;
        let hang_time = deadline.remaining() / 2;
        let result =
            self.list(deadline, report).and_then(|()| self.read_devices(asks_peers, deadline));
        if let Err(error) = result
            .and_then(|()| self.gather(hang_time, report).map_err(|error| error.at(&self.name())))
        {
            report.fail(&error);
            self.empty_sample();
        }
        &self.sample
    }

    /// Call this just before exiting, so that the next run does not get stuck in the same place.
    pub fn mark_stuck_threads(&self) {
        self.listing
            .entries
            .iter()
            .flat_map(|entry| &entry.slot)
            .for_each(|slot| slot.mark_stuck_threads());
    }

    fn list(&mut self, deadline: Deadline, report: &mut Report) -> Result<()> {
        let last_version = self.listing.version();
        self.listing.refresh(&self.config, deadline)?;
        let version = self.listing.version();
        if version != last_version {
            self.sample.listed = self.listing.devices();
        }
        if self.config.wanted.evidence {
            self.bus.read(version, &self.config.memory, &mut self.sample, report);
        }
        Ok(())
    }

    /// Returns each `Device` to its task for reuse, so that a steady cycle allocates nothing.
    fn empty_sample(&mut self) {
        self.sample.device_list = Coverage::Partial;
        self.sample.bare_functions.clear();
        for device in self.sample.devices.drain(..) {
            if let Some(slot) = self.listing.slot(&device.name) {
                slot.take_back_device(device);
            }
        }
    }

    fn take_back_tasks(&mut self) {
        let Some(pool) = &self.pool else { return };
        pool.take_back(|task| {
            let slot = self.listing.slot(&lock(&task.progress).device.name);
            if let Some(slot) = slot {
                slot.take_back(task);
            }
        });
    }

    fn read_devices(&mut self, asks_peers: bool, deadline: Deadline) -> Result<()> {
        let pool = match &self.pool {
            Some(pool) => pool,
            None => self.pool.insert(WorkerPool::new(self.max_workers)?),
        };
        let listing_version = self.listing.version();
        for turn in Turn::ALL {
            let entries = self.listing.entries.iter_mut().filter(|entry| !entry.is_ambiguous);
            for slot in entries.flat_map(|entry| &mut entry.slot).filter(|it| it.turn() == turn) {
                let mut task = slot.start(&self.config, self.keep_below, asks_peers, deadline);
                task.listing_version = listing_version;
                pool.add(task);
            }
        }
        let result = pool.run(deadline);
        self.take_back_tasks();
        result
    }

    fn gather(&mut self, hang_time: Duration, report: &mut Report) -> Result<()> {
        // The kernel adds an adapter just before its verbs device, so list the verbs devices last.
        self.verbs.refresh(self.listing.version());
        let class = Lossy(&self.listing.path);
        let (mut ambiguous, mut dangling, mut out_of_time) = (0, 0, 0);
        for entry in &mut self.listing.entries {
            let (Some(slot), name) = (&mut entry.slot, Lossy(&entry.name)) else { continue };
            if entry.is_ambiguous {
                ambiguous += 1;
                put!(
                    report.skip_values(1),
                    "{}/{}: has the same label as another device; rename it",
                    class,
                    name
                );
                continue;
            }
            let (device, outcome) = slot.gather(hang_time, report);
            if let Some(mut device) = device {
                device.has_verbs_device = self.verbs.serves(&device.name);
                self.sample.devices.push(device);
            }
            match outcome {
                Outcome::Done(presence) => dangling += u64::from(presence == Presence::Dangling),
                Outcome::OutOfTime => out_of_time += 1,
                Outcome::Hung(stage) => {
                    report.errors += 1;
                    report.fail(&hang(stage).at(&message!("{}/{}", class, name)));
                }
            }
        }
        if out_of_time > 0 {
            report.errors += out_of_time;
            let error =
                error!("{}: the reads are too slow to end by the --timeout deadline", class);
            let remedy = "raise it, or read less with --skip-vfs or --no-hw-counters";
            report.fail(&error.remedy(remedy).with_cause(Cause::TimedOut));
        }
        if dangling > 0 && self.sample.devices.is_empty() {
            return Err(error!(
                "its symbolic links are broken; mount the host's whole /sys, and give it to --sysfs"
            ));
        } else if dangling > 0 {
            put!(
                report.skip_values(dangling),
                "{}: a device's symbolic link is broken; left out",
                class
            );
        }
        self.sample.find_switchdev_functions();
        self.sample.device_list = Coverage::complete_if(ambiguous + dangling == 0);
        self.sample.unread_devices = ambiguous + dangling;
        let entries = &self.listing.entries;
        if !entries.is_empty() && entries.iter().all(|entry| entry.slot.is_none()) {
            put!(report.warn(), "{}: {}", class, NameFilter::ADMITS_NONE);
        }
        self.warn_if_no_counters(report);
        limits::PORTS.allow(self.sample.ports().count())
    }

    fn warn_if_no_counters(&self, report: &mut Report) {
        let mut ports = self.sample.ports().peekable();
        if ports.peek().is_some()
            && ports.all(|(_, port)| matches!(port.counters, Counters::Absent))
            && !self.config.wanted.counters.is_empty()
        {
            let remedy = match self.config.source {
                SourceFlag::Auto | SourceFlag::Sysfs => {
                    "in a container, mount the host's /sys and give it to --sysfs"
                }
                SourceFlag::Perfquery | SourceFlag::Mad => {
                    "this --source can ask only InfiniBand ports that have a LID"
                }
            };
            put!(report.warn(), "{}: no port has counters; {}", Lossy(&self.listing.path), remedy);
        }
    }
}

fn hang(stage: Stage) -> Error {
    let (part, remedy) = match stage {
        Stage::Peers => (" for its peers", "leave out --peer"),
        Stage::HwCounters => (" for its hw_counters", "use --no-hw-counters"),
        Stage::Counters => (" for its counters", "use --device-exclude"),
        _ => ("", "use --device-exclude"),
    };
    error!(
        "no answer{} by the --timeout deadline; its driver or firmware hangs: see dmesg, or {}",
        part, remedy
    )
    .with_cause(Cause::TimedOut)
}
