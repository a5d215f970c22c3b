//! The reader's record of one device, and the hand-over of its task to a worker and back.
//!
//! ```text
//!            start            take_back
//!   Idle  --------->  InFlight  --------->  Idle
//!                        |
//!                        | still in flight at the next start
//!                        v
//!                     a Hang, and a new task that leaves out the stage that hangs
//! ```
//!
//! So if a device's counters hang, we lose one thread but still read its link state. Once two threads are
//! stuck, the device is not read until one of them returns.

use std::os::fd::RawFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::marker::{MAX_STUCK, Marker};
use super::task::{DeviceTask, PortStates, Presence};
use crate::ib::config::Config;
use crate::ib::sample::{Device, Function};
use crate::ib::source::context::{Progress, Stage};
use crate::os::deadline::Deadline;
use crate::os::thread::lock;
use crate::run::Report;

pub struct Slot {
    /// What is known of the device without calling its driver.
    outline: Device,
    path: Vec<u8>,
    inode: u64,
    /// Another RDMA device is on the same function.
    pub has_sibling: bool,
    /// It held a worker past a deadline, and has not been read whole since.
    is_laggard: bool,
    state: State,
    hangs: Vec<Hang>,
    port_states: Arc<Mutex<PortStates>>,
    /// The task's `Device` has been moved into the sample, and must be returned before the next `start`.
    is_device_in_sample: bool,
}

enum State {
    Unused,
    Idle(Box<DeviceTask>),
    InFlight(Arc<Mutex<Progress>>),
}

/// A read of this device that has not returned.
enum Hang {
    Own(Arc<Mutex<Progress>>),
    OfEarlierRun(Marker, Stage),
}

/// When a device is read. Physical functions go first, so that if time runs out, only the others are left
/// out. Devices that were late go behind their like, so that they cannot take all workers in every cycle.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Physical,
    PhysicalLaggard,
    Shared,
    SharedLaggard,
}

impl Turn {
    pub const ALL: [Self; 4] =
        [Self::Physical, Self::PhysicalLaggard, Self::Shared, Self::SharedLaggard];
}

/// How a device's part of a cycle ended.
pub enum Outcome {
    Done(Presence),
    /// A read in this stage is stuck.
    Hung(Stage),
    /// The reads return, but there was no time for all of them.
    OutOfTime,
}

impl Slot {
    pub fn new(outline: Device, path: Vec<u8>, inode: u64) -> Self {
        let marked = |marker: Marker| marker.stage().map(|stage| Hang::OfEarlierRun(marker, stage));
        let hangs: Vec<Hang> =
            Marker::all(&outline.name, inode).into_iter().filter_map(marked).collect();
        Self {
            outline,
            path,
            inode,
            has_sibling: false,
            is_laggard: !hangs.is_empty(),
            state: State::Unused,
            hangs,
            port_states: Arc::default(),
            is_device_in_sample: false,
        }
    }

    pub fn turn(&self) -> Turn {
        match (self.outline.function == Function::Physical, self.is_laggard) {
            (true, false) => Turn::Physical,
            (true, true) => Turn::PhysicalLaggard,
            (false, false) => Turn::Shared,
            (false, true) => Turn::SharedLaggard,
        }
    }

    /// Returns the task for this cycle.
    pub fn start(
        &mut self,
        config: &Arc<Config>,
        keep_below: RawFd,
        asks_peers: bool,
        deadline: Deadline,
    ) -> Box<DeviceTask> {
        let new_task = || {
            DeviceTask::new(
                self.outline.bare(),
                self.path.clone(),
                Arc::clone(config),
                keep_below,
                Arc::clone(&self.port_states),
            )
        };
        let mut task = match std::mem::replace(&mut self.state, State::Unused) {
            State::Idle(task) => task,
            State::Unused => Box::new(new_task()),
            State::InFlight(progress) => {
                self.hangs.push(Hang::Own(progress));
                Box::new(new_task())
            }
        };
        self.hangs.retain(Hang::lasts);
        let first_stuck = self.hangs.iter().map(Hang::stage).min();
        task.prepare(
            deadline,
            if self.hangs.len() < MAX_STUCK { first_stuck } else { Some(Stage::Discovery) },
            self.has_sibling,
        );
        task.asks_peers = asks_peers;
        self.state = State::InFlight(Arc::clone(&task.progress));
        task
    }

    /// Takes a task back from the pool. If a new task has replaced it in the meantime, it is dropped.
    pub fn take_back(&mut self, task: Box<DeviceTask>) {
        if matches!(&self.state, State::InFlight(progress) if Arc::ptr_eq(progress, &task.progress))
        {
            self.state = State::Idle(task);
        }
    }

    pub fn take_back_device(&mut self, device: Device) {
        if let (true, State::Idle(task)) =
            (std::mem::take(&mut self.is_device_in_sample), &self.state)
        {
            lock(&task.progress).device = device;
        }
    }

    /// Returns what was read. A read that has lasted for `hang_time` counts as hung.
    pub fn gather(
        &mut self,
        hang_time: Duration,
        report: &mut Report,
    ) -> (Option<Device>, Outcome) {
        let (progress, presence) = match &self.state {
            State::Idle(task) => (&task.progress, Some(task.presence)),
            State::InFlight(progress) => (progress, None),
            State::Unused => return (None, Outcome::OutOfTime),
        };
        let mut progress = lock(progress);
        report.absorb(&progress.report);
        if let (Stage::Done, Some(presence)) = (progress.stage, presence) {
            self.is_laggard = false;
            self.is_device_in_sample = presence == Presence::Present;
            let device = self.is_device_in_sample.then(|| std::mem::take(&mut progress.device));
            return (device, Outcome::Done(presence));
        }
        self.is_laggard |= progress.stage != Stage::Waiting;
        // The worker may still be writing to the device, so take a copy.
        let mut device = progress.device.clone();
        if progress.stage <= Stage::States {
            device.ports.retain(|port| port.link.state.is_some());
        }
        let own_hang = hung_stage(&progress, hang_time);
        drop(progress);
        let hung =
            self.hangs.iter().filter_map(|hang| hang.hung_stage(hang_time)).chain(own_hang).min();
        (Some(device), hung.map_or(Outcome::OutOfTime, Outcome::Hung))
    }

    /// Leaves a marker for each of our threads that is still busy with the device.
    pub fn mark_stuck_threads(&self) {
        let earlier = self.hangs.iter().filter_map(|hang| match hang {
            Hang::Own(progress) => Some(progress),
            Hang::OfEarlierRun(..) => None,
        });
        let current = match &self.state {
            State::InFlight(progress) => Some(progress),
            State::Unused | State::Idle(_) => None,
        };
        for progress in earlier.chain(current) {
            if let Progress { thread: Some(thread), stage, .. } = *lock(progress) {
                let markers = Marker::all(&self.outline.name, self.inode);
                let _ = markers.iter().find(|marker| marker.leave(stage, thread).is_ok());
            }
        }
    }
}

impl Hang {
    fn lasts(&self) -> bool {
        match self {
            Self::Own(progress) => lock(progress).thread.is_some(),
            Self::OfEarlierRun(marker, _) => marker.stage().is_some(),
        }
    }

    fn stage(&self) -> Stage {
        match self {
            Self::Own(progress) => lock(progress).stage,
            Self::OfEarlierRun(_, stage) => *stage,
        }
    }

    fn hung_stage(&self, hang_time: Duration) -> Option<Stage> {
        match self {
            Self::Own(progress) => hung_stage(&lock(progress), hang_time),
            Self::OfEarlierRun(_, stage) => Some(*stage),
        }
    }
}

fn hung_stage(progress: &Progress, hang_time: Duration) -> Option<Stage> {
    (progress.thread.is_some() && progress.last_step.elapsed() >= hang_time)
        .then_some(progress.stage)
}
