//! `hpc-textfile drain`, which Slurm runs as HealthCheckProgram, Prolog and Epilog.
//!
//! `rules` decides, and `io` gives it files and scontrol. This file enforces the timeouts and reports the
//! outcome.

mod io;
mod rules;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

pub use self::io::directory::Directory;
pub use self::io::hook::Site;
use self::io::hook::{Access, Hook, Outcome, TIME_AFTER_WAITS};
use self::io::metrics;
use self::io::syslog::{Log, Priority};
pub use self::rules::options::{Limit, Options, Role};
use crate::error::{Cause, Error, Result};
use crate::ib::history::boot_id;
use crate::ib::inspector::Setup;
use crate::os::deadline::Deadline;
use crate::os::{blocking, guard, output};
use crate::run::{FAILURE, Report, SUCCESS};
use crate::text::put;

/// Slurm kills a health check after 60 s. These are the timeouts of the work, its logging, and the parent.
const TIME_TO_WORK: Duration = Duration::from_secs(52);
const TIME_TO_REPORT: Duration = Duration::from_millis(53_500);
const TIME_TO_RETURN: Duration = Duration::from_secs(54);
/// The parent's timeout for each of its four steps of reporting that the child process did not finish.
const LAST_STEP: Duration = Duration::from_millis(200);
const TIME_FOR_A_REPORT: Duration = Duration::from_secs(2);

pub struct Drain {
    /// Reads the settings by the deadline. That starts a thread, so it must wait until after the fork.
    pub configure: Box<dyn Fn(Deadline) -> Configuration>,
    pub directory: Directory,
    /// Slurm started us. A failing hook drains the node and holds the job, so only runs by hand exit with errors.
    pub is_hook: bool,
    /// `--dry-run` is on the command line, so no file may change.
    pub is_manual_dry_run: bool,
}

pub struct Configuration {
    /// The error is that of wrong settings.
    pub site: Result<(Site, Setup)>,
    pub metrics_file: &'static str,
}

impl Drain {
    /// Returns the exit code.
    pub fn run(self) -> u8 {
        let start = Instant::now();
        #[allow(unsafe_code)]
        // SAFETY: only the flags have been read so far, which starts no thread.
        let result =
            unsafe { guard::run(Deadline::after(TIME_TO_RETURN), &mut || self.work(start)) };
        result.unwrap_or_else(|error| {
            let directory = self.directory;
            if error.cause() == Cause::TimedOut && !self.is_manual_dry_run {
                let break_lock = Box::new(move || directory.break_lock());
                let _ = blocking::run(Deadline::grace(LAST_STEP), break_lock);
            }
            let metrics_file = (self.configure)(Deadline::grace(LAST_STEP)).metrics_file;
            self.report_failure(&error, metrics_file, start, LAST_STEP)
        })
    }

    fn work(&self, start: Instant) -> u8 {
        let end = Deadline::after(TIME_TO_WORK);
        let end_of_report = Deadline::grace(TIME_TO_REPORT);
        let Configuration { site, metrics_file } = (self.configure)(end);
        let (site, setup) = match site {
            Ok(parts) => parts,
            Err(error) => {
                let error = error.remedy("the node was not checked");
                return self.report_failure(&error, metrics_file, start, TIME_FOR_A_REPORT);
            }
        };
        let directory = self.directory;
        let mut log = Log::default();
        let mut report = Report::default();
        let access = if self.is_manual_dry_run { Access::ReadOnly } else { Access::Locked };
        let mut hook =
            Hook { site: &site, directory, access, end, log: &mut log, report: &mut report };
        let lock =
            (access == Access::Locked).then(|| directory.lock(end.earlier_by(TIME_AFTER_WAITS)));
        let (lock, outcome) = match lock.transpose() {
            Ok(lock) => (lock, hook.run(setup)),
            // A dead port must drain its node even if the directory is read-only.
            Err(error) if matches!(error.cause(), Cause::System(_)) => {
                hook.fail(&error);
                hook.access = Access::Broken;
                (None, hook.run(setup))
            }
            Err(error) => (None, Err(error)),
        };
        // Forget the job even after a failure, so that a job that has ended is not blamed for later errors.
        if let (Some(job), Role::Epilog) = (site.job, site.options.role)
            && (outcome.is_err() || hook.access == Access::Broken)
            && !self.is_manual_dry_run
        {
            directory.forget(job);
        }
        if let Some(error) = &site.setting_error {
            hook.fail(error);
        }
        let outcome =
            outcome.map_err(|error| hook.fail(&error.remedy("the node was not checked"))).ok();
        let code = match outcome {
            Some(Outcome { fails_prolog: true, .. }) => {
                log.add(Priority::Warning, "the Prolog fails, so that the job does not start");
                FAILURE
            }
            _ if report.failure.is_some() => self.failure_code(),
            _ => SUCCESS,
        };
        // Publish while holding the lock, so that an older run cannot overwrite our metrics. After a
        // failure, publish the last saved state, so that an alert on that state keeps firing.
        let last_state = || directory.load_memory(&boot_id().ok()?, end_of_report).ok()?;
        let memory = outcome.as_ref().map(|outcome| outcome.memory.clone()).or_else(last_state);
        let deadline = end_of_report.earlier_by(2 * LAST_STEP).within(TIME_FOR_A_REPORT);
        if !self.is_manual_dry_run
            && let Err(error) =
                metrics::publish(metrics_file, memory, report, start.elapsed(), deadline)
        {
            log.add(Priority::Error, error.text());
        }
        drop(lock);
        log.send(end_of_report);
        if let Some(outcome) = outcome {
            output::print(&|out| put!(out, "{}\n", outcome.summary));
        }
        code
    }

    /// Each step of the report may take `span`.
    fn report_failure(
        &self,
        error: &Error,
        path: &'static str,
        start: Instant,
        span: Duration,
    ) -> u8 {
        if !self.is_manual_dry_run {
            let report = Report::failed(error);
            let _ = metrics::publish(path, None, report, start.elapsed(), Deadline::grace(span));
        }
        let mut log = Log::default();
        log.add(Priority::Error, error.text());
        log.send(Deadline::grace(span));
        self.failure_code()
    }

    fn failure_code(&self) -> u8 {
        if self.is_hook { SUCCESS } else { FAILURE }
    }
}
