//! The runner announces each step and its deadline here, so that the watchdog can detect a missed deadline.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::PollFlags;

use crate::error::Result;
use crate::os::crash::{self, Crash};
use crate::os::deadline::{Deadline, Halt};
use crate::os::event_fd::EventFd;
use crate::os::thread::{self, lock};

/// After its deadline, a step has this long to kill its tools and return before it counts as stuck.
const GRACE: Duration = Duration::from_millis(500);
/// After a stop signal, the runner has this long to kill its tools and return.
pub const STOP_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Collect,
    Publish,
    Log,
    Sleep,
    Finish,
}

/// The progress of one runner, shared with the watchdog. A replacement runner gets a new `Watch`.
#[derive(Clone)]
pub struct Watch(Arc<Progress>);

struct Progress {
    /// The runner's step and its deadline, or `None` once the watchdog has abandoned the runner.
    step: Mutex<Option<(Step, Deadline)>>,
    finished: EventFd,
}

/// Tells a runner that another has taken its place, so that it must write nothing more.
pub struct Replaced;

/// Why the watchdog stopped supervising a runner.
pub enum End {
    Finished,
    Stuck(Step),
    Crashed(Crash),
}

impl Watch {
    /// The runner must announce its first step within `span`.
    pub fn new(span: Duration) -> Result<Self> {
        let step = Mutex::new(Some((Step::Sleep, Deadline::after(span))));
        Ok(Self(Arc::new(Progress { step, finished: EventFd::new()? })))
    }

    /// Announces a step that must end within `span`, and returns its deadline.
    pub fn enter(&self, step: Step, span: Duration) -> std::result::Result<Deadline, Replaced> {
        let deadline = Deadline::after(span);
        *lock(&self.0.step).as_mut().ok_or(Replaced)? = (step, deadline);
        Ok(deadline)
    }

    pub fn finish(&self) {
        self.0.finished.notify();
    }

    /// Waits until the runner finishes, hangs or crashes. Deadlines only move forward, so the
    /// runner need not wake the watchdog for each step.
    pub fn supervise(&self) -> End {
        let events = [Some(self.0.finished.descriptor()), crash::notice()];
        // The grace period starts when we see the missed deadline,
        // since the process may have been suspended.
        let mut suspected = None;
        let end = loop {
            let mut current = lock(&self.0.step);
            let Some((step, deadline)) = *current else { break End::Finished };
            if suspected == Some(deadline) && step != Step::Sleep {
                *current = None;
                break End::Stuck(step);
            }
            drop(current);
            suspected = deadline.has_passed().then_some(deadline);
            let until = if suspected.is_some() { Deadline::after(GRACE) } else { deadline };
            let mut wait = until.wait_any(events, PollFlags::IN);
            if wait == Err(Halt::Stopped) {
                wait =
                    Deadline::grace(STOP_GRACE).wait_any(events, PollFlags::IN).or(Ok([false; 2]));
            }
            match (crash::happened(), wait) {
                (Some(crash), _) => break End::Crashed(crash),
                (None, Ok([true, _])) => return End::Finished,
                (None, Ok(_)) => break End::Finished,
                (None, Err(_)) => {}
            }
        };
        *lock(&self.0.step) = None;
        thread::note_left_behind();
        end
    }
}
