//! What the run loop asks of a command.

use std::time::{Duration, Instant, SystemTime};

use super::report::Report;
use crate::exposition::Label;
use crate::os::deadline::Deadline;
use crate::text::{Message, Out, since_epoch};

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;

pub trait Collector: Send {
    /// Names the file, tool or URL that it reads, for a message about a read that never returns.
    fn input_name(&self) -> Message;

    /// Replaces what it holds with a new reading.
    fn collect(&mut self, deadline: Deadline, report: &mut Report);

    /// Writes that reading, and makes no system call of its own.
    fn render(&self, cycle: &Cycle, out: &mut Out);

    /// The exit code for that reading, where it is not simply success or failure.
    fn exit_code(&self) -> Option<u8> {
        None
    }

    /// Runs once, just before the process exits.
    fn finish(&mut self) {}
}

/// Tells a command's readers how a cycle went. It is apart from the collector, so that it can still
/// speak when the collector is stuck.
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

    /// False if the output itself holds the cycle's messages.
    fn logs_messages(&self) -> bool {
        true
    }
}

/// The reporter of formats that have no place for a status: it leaves that to standard error.
pub struct LogOnly;

impl Reporter for LogOnly {}

/// The circumstances of a reading.
pub struct Cycle<'a> {
    pub report: &'a Report,
    pub labels: &'a [Label],
    pub duration: Duration,
    /// When the reading ended. The next field is the same moment on the other clock.
    pub ended: Instant,
    ended_in_unix_time: Duration,
}

impl<'a> Cycle<'a> {
    pub fn ending_now(report: &'a Report, labels: &'a [Label], duration: Duration) -> Self {
        let ended_in_unix_time = since_epoch(SystemTime::now());
        Self { report, labels, duration, ended: Instant::now(), ended_in_unix_time }
    }

    /// How long after 1970 a moment of this cycle was.
    pub fn unix_time(&self, moment: Instant) -> Duration {
        self.ended_in_unix_time.saturating_sub(self.ended.saturating_duration_since(moment))
    }
}
