//! `hpc-textfile drain`, which Slurm runs as HealthCheckProgram, Prolog and Epilog.
//!
//! ```text
//! assessment + memory -> health -> decision -> action -> scontrol
//! ```
//!
//! `hook` does one run with its files. `health`, `decision` and `action` hold all the rules, and
//! touch nothing. This file keeps the run within its time, and tells how it went.

mod action;
mod decision;
mod directory;
mod health;
mod hook;
mod log;
mod memory;
mod metrics;
mod node;
pub mod options;
mod reason;
mod scontrol;
mod state_file;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

pub use self::directory::Directory;
pub use self::hook::Site;
use self::hook::{Hook, Outcome, TIME_AFTER_WAITS};
use self::log::{Log, Priority};
use self::memory::Memory;
use self::options::Role;
use crate::error::{Cause, Error, Result};
use crate::ib::check::boot_id;
use crate::ib::config::Config;
use crate::os::deadline::Deadline;
use crate::os::{blocking, guard, output};
use crate::run::{FAILURE, Report, SUCCESS};
use crate::text::{message, put};

/// Slurm kills a health check after 60 s. The work ends first, then its logging, then the guard's wait.
const TIME_TO_WORK: Duration = Duration::from_secs(52);
const TIME_TO_TELL: Duration = Duration::from_millis(53_500);
const TIME_TO_RETURN: Duration = Duration::from_secs(54);
/// The guard has this long for each step of telling that the work did not return.
const LAST_STEP: Duration = Duration::from_millis(250);

pub struct Drain {
    /// The error is that of wrong settings.
    pub site: Result<(Site, Config)>,
    pub directory: Directory,
    pub metrics_file: &'static str,
    /// Slurm drains the node and holds the job if a hook fails, so only a run by hand shows a failure.
    pub is_hook: bool,
}

impl Drain {
    /// Returns the exit code.
    pub fn run(self) -> u8 {
        let Self { site, directory, metrics_file, is_hook } = self;
        let (start, mut site) = (Instant::now(), Some(site));
        let failure_code = if is_hook { SUCCESS } else { FAILURE };
        let mut work = || match site.take() {
            Some(Ok((site, config))) => {
                work(&site, config, directory, metrics_file, start, failure_code)
            }
            Some(Err(error)) => {
                tell_failure(
                    &error.remedy("the node was not checked"),
                    metrics_file,
                    start,
                    8 * LAST_STEP,
                );
                failure_code
            }
            None => failure_code,
        };
        guard::run(Deadline::after(TIME_TO_RETURN), &mut work).unwrap_or_else(|error| {
            if error.cause() == Cause::TimedOut {
                let break_lock = Box::new(move || directory.break_lock());
                let _ = blocking::run(Deadline::grace(LAST_STEP), break_lock);
            }
            tell_failure(&error, metrics_file, start, LAST_STEP);
            failure_code
        })
    }
}

fn work(
    site: &Site,
    config: Config,
    directory: Directory,
    metrics_file: &'static str,
    start: Instant,
    failure_code: u8,
) -> u8 {
    let (end, time_to_tell) = (Deadline::after(TIME_TO_WORK), Deadline::grace(TIME_TO_TELL));
    let (mut log, mut report) = (Log::default(), Report::default());
    let mut hook = Hook { site, directory, end, log: &mut log, report: &mut report };
    let lock =
        (!site.is_trial).then(|| directory.lock(end.earlier_by(TIME_AFTER_WAITS))).transpose();
    let (lock, outcome) = match lock {
        Ok(lock) => (lock, hook.run(config)),
        Err(error) => (None, Err(error)),
    };
    // A job that has ended must not be suspected of later errors, whatever went wrong here.
    if outcome.is_err() && site.options.role == Role::Epilog && !site.is_trial {
        site.job.inspect(|&job| directory.forget(job));
    }
    site.complaint.iter().for_each(|error| hook.fail(error));
    let outcome =
        outcome.map_err(|error| hook.fail(&error.remedy("the node was not checked"))).ok();
    let code = match outcome {
        Some(Outcome { fails_prolog: true, .. }) => {
            log.add(
                Priority::Warning,
                message!("the Prolog fails, so that the job does not start"),
            );
            FAILURE
        }
        _ if report.failure.is_some() => failure_code,
        _ => SUCCESS,
    };
    // The lock is still held, so that an older run's file cannot replace this one.
    // After a failure the last state still holds, and an alert on it must not end.
    let last_state = || directory.load_memory(&boot_id().ok()?, time_to_tell).ok()?;
    let memory: Option<Memory> =
        outcome.as_ref().map(|outcome| outcome.memory.clone()).or_else(last_state);
    let deadline = time_to_tell.earlier_by(2 * LAST_STEP).within(8 * LAST_STEP);
    if let Err(error) = metrics::publish(metrics_file, memory, report, start.elapsed(), deadline) {
        log.add(Priority::Error, message!("{}", error.text()));
    }
    drop(lock);
    log.send(time_to_tell);
    if let Some(Outcome { memory, line, .. }) = outcome {
        output::print(&|out| put!(out, "{}: {}\n", memory.state.name(), line));
    }
    code
}

fn tell_failure(error: &Error, metrics_file: &'static str, start: Instant, span: Duration) {
    let _ = metrics::publish(
        metrics_file,
        None,
        Report::failed(error),
        start.elapsed(),
        Deadline::grace(span),
    );
    Log(vec![(Priority::Error, message!("{}", error.text()))]).send(Deadline::grace(span));
}
