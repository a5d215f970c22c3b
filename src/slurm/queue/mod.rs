//! The `queue` collector: counts the pending and running jobs with one call of squeue.

mod job;
mod metrics;
mod privacy;
mod scanner;
mod tasks;
mod totals;

pub use self::privacy::Privacy;
pub use self::totals::Queue;
use super::collector::Context;
use super::{Program, Snapshot};
use crate::error::Result;
use crate::exposition::Label;
use crate::os::tool::Environment;
use crate::scan::window::Window;
use crate::text::Out;

pub const LABELS: &[&str] = &["state", "partition", "reason", "user", "account"];

const ACCESS_HINT: &str = "run as root or an operator, or use --sudo";

/// Builds the squeue command, with `$columns` added to its format.
///
/// Free text has a fixed width, since it may hold `|` and newlines. `--array` is not used: it loses
/// the last task of a stepped array, and costs a row for each task.
macro_rules! squeue {
    ($columns:literal) => {
        Program {
            flag: "--squeue",
            arguments: &[
                b"--all",
                b"--local",
                b"--noheader",
                b"--states=all",
                b"--sort=i",
                concat!(
                    "--Format=JobID:0|,State:0|,Partition:0|,ArrayTaskID:0|,",
                    "SubmitTime:0|,EligibleTime:0|,tres-alloc:0|,Reason:40|",
                    $columns
                )
                .as_bytes(),
            ],
            environment: ENVIRONMENT,
            daemon: "slurmctld",
            access_hint: ACCESS_HINT,
        }
    };
}

pub const SQUEUE: Program = squeue!("");
pub const SQUEUE_WITH_OWNERS: Program = squeue!(",UserName:0|,Account:40|");

const ENVIRONMENT: Environment = Environment {
    // These ask for Unix times, and for task lists that are not truncated.
    set: &["SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"],
    // These variables would silently change which jobs squeue lists.
    remove: &["SQUEUE_", "SLURM_CLUSTERS="],
};

impl Snapshot for Queue {
    fn scan(&mut self, window: &mut Window, context: &mut Context) -> Result<()> {
        self.clear()?;
        let now = context.now;
        scanner::scan(window, self.wants_owners, context, &mut |job| self.add(job, now))?;
        self.privacy.as_mut().map_or(Ok(()), |privacy| privacy.require_all_jobs(context.deadline))
    }

    fn render(&self, labels: &[Label], out: &mut Out) {
        metrics::render(self, labels, out);
    }
}
