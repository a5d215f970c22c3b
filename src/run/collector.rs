//! The traits that a command implements for the run loop.

use std::time::{Duration, Instant, SystemTime};

use super::report::Report;
use crate::exposition::Label;
use crate::os::deadline::Deadline;
use crate::text::{Message, Out, since_epoch};

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;

/// A new collector that reads one Slurm tool implements `slurm::Snapshot` instead, which gives it tools, saved
/// input and hints. Either way, declare its flags with `flags!` and `arguments!`, add its `Subcommand` to
/// `cli/mod.rs`, and give its scanner a target in the `fuzzing.rs` beside it.
pub trait Collector: Send {
    /// Names the file, tool or URL that the collector reads, for the error message if a read hangs.
    fn input_name(&self) -> Message;

    /// Takes a new reading, which replaces the previous one.
    fn collect(&mut self, deadline: Deadline, report: &mut Report);

    /// Writes the last reading. This must make no system call of its own.
    fn render(&self, cycle: &Cycle, out: &mut Out);

    /// Runs once the output of a reading has been written in full.
    fn published(&mut self, _report: &mut Report) {}

    /// The exit code for the last reading, if the command has more codes than success and failure.
    fn exit_code(&self) -> Option<u8> {
        None
    }

    /// Runs once, just before the process exits.
    fn finish(&mut self) {}
}

/// Writes the status of a cycle in the command's output format. A reporter is separate from the
/// collector, so that it can report a failure while the collector is stuck.
pub trait Reporter: Send + Sync {
    /// Writes what follows the collector's output.
    fn render(&self, _cycle: &Cycle, _out: &mut Out) {}

    /// Writes the whole output of a cycle whose collector is stuck or has crashed. It must not
    /// allocate, since memory may have run out.
    fn render_alone(&self, cycle: &Cycle, out: &mut Out) {
        self.render(cycle, out);
    }

    fn failure_code(&self) -> u8 {
        FAILURE
    }

    /// Whether to log the cycle's messages to standard error. False if the output already contains them.
    fn logs_messages(&self) -> bool {
        true
    }
}

/// The reporter for formats that cannot hold a status. Failures then show only on standard error.
pub struct LogOnly;

impl Reporter for LogOnly {}

/// What rendering needs to know about a cycle: its errors, the `--label`s and its timing.
pub struct Cycle<'a> {
    pub report: &'a Report,
    pub labels: &'a [Label],
    pub duration: Duration,
    /// When the reading ended, on the monotonic clock. The next field is the same moment in Unix time.
    pub ended: Instant,
    ended_in_unix_time: Duration,
}

impl<'a> Cycle<'a> {
    pub fn ending_now(report: &'a Report, labels: &'a [Label], duration: Duration) -> Self {
        let ended_in_unix_time = since_epoch(SystemTime::now());
        Self { report, labels, duration, ended: Instant::now(), ended_in_unix_time }
    }

    /// Converts a moment of this cycle to Unix time.
    pub fn unix_time(&self, moment: Instant) -> Duration {
        self.ended_in_unix_time.saturating_sub(self.ended.saturating_duration_since(moment))
    }
}
