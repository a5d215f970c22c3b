//! `hpc-textfile drain`, which Slurm runs as HealthCheckProgram, Prolog and Epilog.
//!
//! ```text
//! assessment + memory -> health -> decision -> action -> scontrol
//! ```
//!
//! `hook` performs one run, and reads and writes its files. `health`, `decision` and `action` hold
//! all the rules, and do no I/O. This file enforces the timeouts and reports the outcome.

mod action;
mod decision;
mod directory;
mod health;
mod hook;
mod job_log;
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
use crate::ib::history::boot_id;
use crate::ib::inspector::Setup;
use crate::os::deadline::Deadline;
use crate::os::{blocking, guard, output};
use crate::run::{FAILURE, Report, SUCCESS};
use crate::text::{message, put};

/// Slurm kills a health check after 60 s. These are the timeouts of the work, its logging, and the parent.
const TIME_TO_WORK: Duration = Duration::from_secs(52);
const TIME_TO_REPORT: Duration = Duration::from_millis(53_500);
const TIME_TO_RETURN: Duration = Duration::from_secs(54);
/// The parent's timeout for each step of reporting that the child process did not finish.
const LAST_STEP: Duration = Duration::from_millis(250);

pub struct Drain {
    /// The configuration, or the error if the settings are invalid.
    pub site: Result<(Site, Setup)>,
    pub directory: Directory,
    pub metrics_file: &'static str,
    /// Slurm started us. A failing hook drains the node and holds the job,
    /// so only manual runs exit with errors.
    pub is_hook: bool,
}

impl Drain {
    /// Returns the exit code.
    pub fn run(self) -> u8 {
        let Self { site, directory, metrics_file, is_hook } = self;
        let (start, mut site) = (Instant::now(), Some(site));
        let failure_code = if is_hook { SUCCESS } else { FAILURE };
        let mut work = || match site.take() {
            Some(Ok((site, setup))) => {
                work(&site, setup, directory, metrics_file, start, failure_code)
            }
            Some(Err(error)) => {
                report_failure(
                    &error.remedy("the node was not checked"),
                    metrics_file,
                    start,
                    8 * LAST_STEP,
                );
                failure_code
            }
            None => failure_code,
        };
        #[allow(unsafe_code)]
        // SAFETY: only the flags and the settings have been read so far, which starts no thread.
        let result = unsafe { guard::run(Deadline::after(TIME_TO_RETURN), &mut work) };
        result.unwrap_or_else(|error| {
            if error.cause() == Cause::TimedOut {
                let break_lock = Box::new(move || directory.break_lock());
                let _ = blocking::run(Deadline::grace(LAST_STEP), break_lock);
            }
            report_failure(&error, metrics_file, start, LAST_STEP);
            failure_code
        })
    }
}

fn work(
    site: &Site,
    setup: Setup,
    directory: Directory,
    metrics_file: &'static str,
    start: Instant,
    failure_code: u8,
) -> u8 {
    let (end, report_deadline) = (Deadline::after(TIME_TO_WORK), Deadline::grace(TIME_TO_REPORT));
    let (mut log, mut report) = (Log::default(), Report::default());
    let mut hook = Hook { site, directory, end, log: &mut log, report: &mut report };
    let lock = (!site.is_manual_dry_run)
        .then(|| directory.lock(end.earlier_by(TIME_AFTER_WAITS)))
        .transpose();
    let (lock, outcome) = match lock {
        Ok(lock) => (lock, hook.run(setup)),
        Err(error) => (None, Err(error)),
    };
    // Forget the job even after a failure, so that a job that has ended is not blamed for later errors.
    if outcome.is_err() && site.options.role == Role::Epilog && !site.is_manual_dry_run {
        site.job.inspect(|&job| directory.forget(job));
    }
    site.setting_error.iter().for_each(|error| hook.fail(error));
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
    // Publish while holding the lock, so that an older run cannot overwrite our metrics. After a
    // failure, publish the last saved state, so that an alert on that state keeps firing.
    let last_state = || directory.load_memory(&boot_id().ok()?, report_deadline).ok()?;
    let memory: Option<Memory> =
        outcome.as_ref().map(|outcome| outcome.memory.clone()).or_else(last_state);
    let deadline = report_deadline.earlier_by(2 * LAST_STEP).within(8 * LAST_STEP);
    if let Err(error) = metrics::publish(metrics_file, memory, report, start.elapsed(), deadline) {
        log.add(Priority::Error, message!("{}", error.text()));
    }
    drop(lock);
    log.send(report_deadline);
    if let Some(Outcome { memory, line, .. }) = outcome {
        output::print(&|out| put!(out, "{}: {}\n", memory.state.name(), line));
    }
    code
}

fn report_failure(error: &Error, metrics_file: &'static str, start: Instant, span: Duration) {
    let _ = metrics::publish(
        metrics_file,
        None,
        Report::failed(error),
        start.elapsed(),
        Deadline::grace(span),
    );
    Log(vec![(Priority::Error, message!("{}", error.text()))]).send(Deadline::grace(span));
}
