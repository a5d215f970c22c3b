//! Follows the devices in `class/infiniband`, has each read by the deadline, and gathers the results.

use std::cmp::Ordering;
use std::os::fd::{AsFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::OFlags;
use rustix::io::Errno;

use super::mount;
use super::task::{DeviceTask, Presence};
use crate::error::{Cause, Error, Result, error};
use crate::ib::config::Config;
use crate::ib::model::{Snapshot, Source};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD, Entry};
use crate::os::process;
use crate::os::worker_pool::WorkerPool;
use crate::run::Report;
use crate::text::{Lossy, look_alike, message, put};

/// Descriptors that are never spent on kept files: for the output, for tools, and to open per read.
const SPARE_DESCRIPTORS: RawFd = 48;
/// perfquery must end this long before the deadline, so that its port's link state is still in time.
const TOOL_MARGIN: Duration = Duration::from_millis(250);

pub struct Class {
    config: Arc<Config>,
    path: Vec<u8>,
    keep_below: RawFd,
    /// In natural order.
    slots: Vec<Slot>,
    pool: Option<WorkerPool<DeviceTask>>,
}

struct Slot {
    name: Vec<u8>,
    /// Of its entry. Another one is another device under the same name.
    inode: u64,
    /// In this cycle's listing.
    listed: bool,
    state: State,
}

enum State {
    /// Filtered out by its name.
    Unwanted,
    /// Its name would give the same label as another's.
    Ambiguous,
    /// With whether its device is this cycle's reading.
    Home(Box<DeviceTask>, bool),
    /// A worker holds its task, and no other is started for it.
    Away,
}

impl Class {
    pub fn new(config: Config) -> Self {
        let spare = |limit: RawFd| (limit - SPARE_DESCRIPTORS).max(1);
        Self {
            path: fs::join(&[config.sysfs.as_bytes(), b"/class/infiniband"]),
            keep_below: if config.repeats { spare(process::descriptor_limit()) } else { 0 },
            config: Arc::new(config),
            slots: Vec::new(),
            pool: None,
        }
    }

    pub fn collect(&mut self, snapshot: &mut Snapshot, deadline: Deadline, report: &mut Report) {
        self.take_back_devices(snapshot);
        self.take_back_tasks();
        let result = self.list().and_then(|()| self.read_devices(deadline));
        if let Err(error) = result.and_then(|()| self.gather(snapshot, report)) {
            report.fail(&error);
            self.take_back_devices(snapshot);
        }
    }

    /// Each device goes back to its task, to be filled again.
    fn take_back_devices(&mut self, snapshot: &mut Snapshot) {
        snapshot.complete = false;
        while let Some(device) = snapshot.devices.pop() {
            if let Ok(index) = find(&self.slots, &device.name)
                && let State::Home(task, _) = &mut self.slots[index].state
            {
                task.device = device;
            }
        }
    }

    fn take_back_tasks(&mut self) {
        let Some(pool) = &self.pool else { return };
        pool.take_back(|task, in_time| {
            if let Ok(index) = find(&self.slots, &task.device.name) {
                self.slots[index].state = State::Home(task, in_time);
            }
        });
    }

    /// Listing calls no driver, so it cannot hang.
    fn list(&mut self) -> Result<()> {
        self.slots.iter_mut().for_each(|slot| slot.listed = false);
        let mut wanted = 0;
        let listing = match fs::open(CWD, &self.path, OFlags::RDONLY | OFlags::DIRECTORY) {
            Ok(directory) => fs::list(directory.as_fd(), &mut |entry| {
                wanted += usize::from(self.note_listed(entry));
                wanted <= limits::PORTS.max
            }),
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(mount::check(&self.config.sysfs)?),
            Err(errno) => Err(errno),
        };
        self.slots.retain(|slot| slot.listed || matches!(slot.state, State::Away));
        listing.map_err(Error::from).and(limits::PORTS.allow(wanted)).map_err(|e| self.here(e))
    }

    /// Returns whether the device is to be read.
    fn note_listed(&mut self, Entry { name, inode, .. }: Entry) -> bool {
        let index = find(&self.slots, name).unwrap_or_else(|index| {
            let state = if !self.config.names.admits(name) {
                State::Unwanted
            } else if self.slots.iter().any(|slot| look_alike(&slot.name, name)) {
                State::Ambiguous
            } else {
                let task =
                    DeviceTask::new(&self.path, name, Arc::clone(&self.config), self.keep_below);
                State::Home(Box::new(task), false)
            };
            self.slots.insert(index, Slot { name: name.to_vec(), inode, listed: true, state });
            index
        });
        let slot = &mut self.slots[index];
        slot.listed = true;
        if let State::Home(task, _) = &mut slot.state
            && std::mem::replace(&mut slot.inode, inode) != inode
        {
            task.forget_files();
        }
        !matches!(slot.state, State::Unwanted)
    }

    fn read_devices(&mut self, deadline: Deadline) -> Result<()> {
        let pool = match &self.pool {
            Some(pool) => pool,
            None => self.pool.insert(WorkerPool::new()?),
        };
        let tool_deadline = deadline.earlier_by(TOOL_MARGIN.min(deadline.remaining() / 2));
        let tasks = self.slots.iter_mut().filter_map(|slot| {
            match std::mem::replace(&mut slot.state, State::Away) {
                State::Home(mut task, _) => {
                    task.deadline = tool_deadline;
                    return Some(task);
                }
                other => slot.state = other,
            }
            None
        });
        let result = pool.run(tasks, deadline);
        self.take_back_tasks();
        result
    }

    fn gather(&mut self, snapshot: &mut Snapshot, report: &mut Report) -> Result<()> {
        snapshot.complete = true;
        let mut dangling = 0;
        for slot in self.slots.iter_mut().filter(|slot| slot.listed) {
            let (class, name) = (Lossy(&self.path), Lossy(&slot.name));
            let presence = match &mut slot.state {
                State::Unwanted => continue,
                State::Ambiguous => {
                    put!(
                        report.skip_values(1),
                        "{}/{}: reads like another name; rename it",
                        class,
                        name
                    );
                    Presence::Partial
                }
                State::Away | State::Home(_, false) => {
                    let error = error!("{}/{}: no answer by the --timeout deadline", class, name);
                    let remedy = "its driver or firmware hangs: see dmesg, or use --device-exclude";
                    report.fail(&error.remedy(remedy).with_cause(Cause::TimedOut));
                    Presence::Partial
                }
                State::Home(task, true) => {
                    report.absorb(&task.report);
                    if matches!(task.presence, Presence::Whole | Presence::Partial) {
                        snapshot.devices.push(std::mem::take(&mut task.device));
                    }
                    task.presence
                }
            };
            snapshot.complete &= matches!(presence, Presence::Whole | Presence::Gone);
            dangling += u64::from(presence == Presence::Dangling);
        }
        self.judge(snapshot, dangling, report).map_err(|error| self.here(error))
    }

    /// Looks for what only the devices together show.
    fn judge(&self, snapshot: &Snapshot, dangling: u64, report: &mut Report) -> Result<()> {
        let class = Lossy(&self.path);
        if dangling > 0 && snapshot.devices.is_empty() {
            return Err(error!(
                "its links dangle; mount the host's whole /sys, and give it to --sysfs"
            ));
        } else if dangling > 0 {
            put!(report.skip_values(dangling), "{}: a device's link dangles; left out", class);
        }
        let ports = snapshot.ports().count();
        let is_bare = snapshot.ports().all(|(_, p)| !p.has_counters && p.source == Source::Sysfs);
        if ports > 0 && is_bare && !self.config.needs.counters.is_empty() {
            let remedy = "in a container, mount the host's /sys and give it to --sysfs";
            put!(report.warn(), "{}: no port has counters; {}", class, remedy);
        }
        limits::PORTS.allow(ports)
    }

    fn here(&self, error: Error) -> Error {
        error.at(&message!("{}", Lossy(&self.path)))
    }
}

#[inline(never)]
fn find(slots: &[Slot], name: &[u8]) -> std::result::Result<usize, usize> {
    slots.binary_search_by(|slot| natural_order(&slot.name, name))
}

/// `mlx5_9` comes before `mlx5_10`.
fn natural_order(left: &[u8], right: &[u8]) -> Ordering {
    fn stem(name: &[u8]) -> &[u8] {
        &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
    }
    stem(left).cmp(stem(right)).then(left.len().cmp(&right.len())).then_with(|| left.cmp(right))
}
