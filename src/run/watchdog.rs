//! Keeps the deadlines that a system call can outlast, as any call on a dead network mount does.
//!
//! The main thread touches no file, so it always sees a deadline, a request to stop or a crash. A
//! runner that overstays a step is left behind, and a new one goes on from there.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::PollFlags;

use super::collector::{Collector, Cycle};
use super::config::RunConfig;
use super::report::Report;
use super::runner::{Runner, Shared};
use crate::error::{Error, Result};
use crate::os::blocking;
use crate::os::crash::{self, Crash};
use crate::os::deadline::{Deadline, Halt};
use crate::os::event_fd::EventFd;
use crate::os::output;
use crate::os::quit_key::QuitKey;
use crate::os::thread::{self, lock};
use crate::text::message;

/// A step that met its own deadline has this long to end its tools and return.
const GRACE: Duration = Duration::from_millis(500);
/// After a request to stop, the runner has this long to do the same.
const STOP_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Collect,
    Publish,
    Log,
    Sleep,
    Finish,
}

/// A runner's line to the watchdog. Each runner has its own.
#[derive(Clone)]
pub struct Watch(Arc<Line>);

struct Line {
    /// The runner's step and its deadline, or `None` once the runner has been given up.
    step: Mutex<Option<(Step, Deadline)>>,
    finished: EventFd,
}

/// Tells a runner that another has taken its place, so that it must write nothing more.
pub struct Replaced;

/// Why the watchdog is done with a runner.
enum End {
    Finished,
    Stuck(Step),
    Crashed(Crash),
}

/// Returns the exit code.
pub fn run(collector: Box<dyn Collector>, config: RunConfig) -> u8 {
    // These are made now, since there may be no memory left when one is needed.
    let crash_reports = Crash::ALL.map(|crash| Report::failed(&Error::new(crash.text())));
    let _quit_key = (cfg!(feature = "formats") && config.quits_on_key).then(QuitKey::listen);
    let shared = Arc::new(Shared::new(collector, config));
    // The exit closes the collector's descriptors faster than dropping it would.
    std::mem::forget(Arc::clone(&shared));
    let mut stuck = None;
    loop {
        match start_runner(&shared, stuck).map(|watch| watch.supervise()) {
            Ok(End::Finished | End::Stuck(Step::Finish)) => return finish(&shared),
            Ok(End::Stuck(step)) => stuck = Some(step),
            Ok(End::Crashed(crash)) => {
                return give_up(&shared.config, &crash_reports[crash as usize]);
            }
            Err(error) => return give_up(&shared.config, &Report::failed(&error)),
        }
    }
}

fn start_runner(shared: &Arc<Shared>, stuck: Option<Step>) -> Result<Watch> {
    let step = Mutex::new(Some((Step::Sleep, Deadline::after(shared.config.timeout))));
    let watch = Watch(Arc::new(Line { step, finished: EventFd::new()? }));
    let (shared, theirs) = (Arc::clone(shared), watch.clone());
    thread::start(Box::new(move || Runner::run(shared, theirs, stuck)))?;
    Ok(watch)
}

/// Does what is left once the last runner has ended, and returns the exit code.
fn finish(Shared { config, exit_code, .. }: &Shared) -> u8 {
    if config.removes_on_stop && Deadline::after(Duration::ZERO).sleep().is_err() {
        // The directory may be on a dead mount, and a stop must still end the process.
        let output = config.output;
        let removal = blocking::run(Deadline::grace(STOP_GRACE), Box::new(move || output.remove()));
        if let Err(error) = removal {
            output::log_error(&message!(
                "cannot remove {}: {}",
                config.output.name(),
                error.text()
            ));
            return config.reporter.failure_code();
        }
    }
    exit_code.load(Relaxed)
}

/// Publishes a failure after which nothing can go on, so that old values are not served for ever.
fn give_up(config: &RunConfig, report: &Report) -> u8 {
    crash::limit_remaining_life(config.timeout);
    let cycle = Cycle::ending_now(report, &config.labels, Duration::ZERO);
    for message in report.messages().iter().filter(|_| config.reporter.logs_messages()) {
        output::log_error(message);
    }
    let next_write = || Deadline::after(config.timeout);
    if let Err(error) =
        config.output.publish(&next_write, &|out| config.reporter.render_alone(&cycle, out))
    {
        output::log_error(error.text());
    }
    config.reporter.failure_code()
}

impl Watch {
    /// Announces a step that must end within `span`, and returns its deadline.
    pub fn enter(&self, step: Step, span: Duration) -> std::result::Result<Deadline, Replaced> {
        let deadline = Deadline::after(span);
        *lock(&self.0.step).as_mut().ok_or(Replaced)? = (step, deadline);
        Ok(deadline)
    }

    pub fn finish(&self) {
        self.0.finished.notify();
    }

    /// Deadlines only move forward, so this sleeps through most steps and costs them nothing.
    fn supervise(&self) -> End {
        let events = [Some(self.0.finished.descriptor()), crash::notice()];
        // The grace starts when we notice, since the whole process may have been suspended.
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
