//! Reads the plan, and reads it again when the file has changed.
//!
//! One plan serves a whole cluster, so it is often on a network mount. A separate thread reads it, so that a
//! dead mount blocks only the plan. The thread is reused, so that a cycle allocates nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::fs::FileType;
use rustix::io;

use super::{Plan, PlanConfig, PlanSource, own};
use crate::error::{Cause, Error, Result};
use crate::os::deadline::Deadline;
use crate::os::event_fd::EventFd;
use crate::os::fs::{self, CWD, Stamp};
use crate::os::input::Input;
use crate::os::thread::{self, lock};

const LONG_TIME: Duration = Duration::from_secs(3600);

pub struct PlanFile {
    config: PlanConfig,
    shared: Option<Arc<Shared>>,
    /// The thread has not answered the last request yet.
    is_busy: bool,
}

struct Shared {
    asked: EventFd,
    answered: EventFd,
    plan: Mutex<Arc<Plan>>,
}

impl PlanSource for PlanFile {
    fn current(&mut self, deadline: Deadline) -> Arc<Plan> {
        self.ask(deadline).unwrap_or_else(|error| Arc::new(failed(error.at(self.config.path))))
    }
}

impl PlanFile {
    pub fn new(config: PlanConfig) -> Self {
        Self { config, shared: None, is_busy: false }
    }

    fn ask(&mut self, deadline: Deadline) -> Result<Arc<Plan>> {
        let shared = match &self.shared {
            Some(shared) => shared,
            None => self.shared.insert(start(self.config.clone())?),
        };
        if !std::mem::replace(&mut self.is_busy, true) {
            shared.asked.notify();
        }
        shared.answered.wait(deadline).inspect_err(|_| thread::note_left_behind())?;
        self.is_busy = false;
        Ok(Arc::clone(&lock(&shared.plan)))
    }
}

fn start(config: PlanConfig) -> Result<Arc<Shared>> {
    let shared = Arc::new(Shared {
        asked: EventFd::new()?,
        answered: EventFd::new()?,
        plan: Mutex::default(),
    });
    let theirs = Arc::clone(&shared);
    thread::start(Box::new(move || {
        let mut known: Option<io::Result<Stamp>> = None;
        loop {
            while theirs.asked.wait(Deadline::grace(LONG_TIME)).is_err() {}
            let stamp = stamp(config.path);
            if known.replace(stamp) != Some(stamp) {
                let mut plan = load(&config).unwrap_or_else(failed);
                plan.error = plan.error.map(|error| error.at(config.path));
                // An I/O error may go away although the file is unchanged, so try again next time.
                if stamp.is_ok() && plan.error.as_ref().is_some_and(|it| it.cause() != Cause::Other)
                {
                    known = None;
                }
                *lock(&theirs.plan) = Arc::new(plan);
            }
            theirs.answered.notify();
        }
    }))?;
    Ok(shared)
}

/// It is constant for a pipe, which can be read only once.
fn stamp(path: &str) -> io::Result<Stamp> {
    let status = fs::status(CWD, path.as_bytes())?;
    Ok(match fs::file_type(&status) {
        FileType::RegularFile => Stamp::of(status),
        _ => Stamp::default(),
    })
}

fn load(config: &PlanConfig) -> Result<Plan> {
    let mut input = Input::file(config.path, Deadline::after(LONG_TIME))?;
    Ok(own::read(&mut |buffer| input.read(buffer), config))
}

fn failed(error: Error) -> Plan {
    Plan { error: Some(error), ..Plan::default() }
}
