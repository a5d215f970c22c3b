//! Enforces deadlines even when a system call hangs, as any call on a dead network mount does.
//!
//! The main thread does three things. It starts a new runner if the old one misses a deadline. It
//! exits on SIGTERM. After a crash it writes a file with `collect_success 0`. Until then it touches
//! no file, so nothing can block it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::collector::{Collector, Cycle};
use super::config::RunConfig;
use super::report::Report;
use super::runner::{Runner, Shared};
use super::watch::{End, STOP_GRACE, Step, Watch};
use crate::error::{Error, Result};
use crate::os::blocking;
use crate::os::crash::{self, Crash};
use crate::os::deadline::Deadline;
use crate::os::output;
use crate::os::quit_key::QuitKey;
use crate::os::thread;
use crate::text::message;

/// Returns the exit code.
pub fn run(collector: Box<dyn Collector>, config: RunConfig) -> u8 {
    // Allocate these now, because there may be no memory left after a crash.
    let out_of_memory = Report::failed(&Error::new(Crash::OutOfMemory.text()));
    let bug = Report::failed(&Error::new(Crash::Bug.text()));
    let _quit_key = config.quits_on_key.then(QuitKey::listen);
    let shared = Arc::new(Shared::new(collector, config));
    // Never drop the collector. Exiting the process closes its file descriptors faster.
    std::mem::forget(Arc::clone(&shared));
    let mut stuck = None;
    loop {
        match start_runner(&shared, stuck).map(|watch| watch.supervise()) {
            Ok(End::Finished | End::Stuck(Step::Finish)) => return finish(&shared),
            Ok(End::Stuck(step)) => stuck = Some(step),
            Ok(End::Crashed(Crash::OutOfMemory)) => return give_up(&shared.config, &out_of_memory),
            Ok(End::Crashed(Crash::Bug)) => return give_up(&shared.config, &bug),
            Err(error) => return give_up(&shared.config, &Report::failed(&error)),
        }
    }
}

fn start_runner(shared: &Arc<Shared>, stuck: Option<Step>) -> Result<Watch> {
    let watch = Watch::new(shared.config.timeout)?;
    let shared = Arc::clone(shared);
    let theirs = watch.clone();
    thread::start(Box::new(move || Runner::run(shared, theirs, stuck)))?;
    Ok(watch)
}

/// Removes the output file for `--remove-on-exit`, and returns the exit code.
fn finish(Shared { config, exit_code, .. }: &Shared) -> u8 {
    if config.removes_on_stop && Deadline::after(Duration::ZERO).sleep().is_err() {
        // Use a timeout, because the process must exit even if the directory is on a dead mount.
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

/// Publishes a fatal error, so that node_exporter does not keep serving the old values.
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
