//! What the run loop asks of a collector.

use std::time::{Duration, SystemTime};

use crate::exposition::Label;
use crate::os::deadline::Deadline;
use crate::report::Report;
use crate::text::Out;

pub trait Collector {
    /// Replaces the snapshot with a new reading.
    fn collect(&mut self, deadline: Deadline, report: &mut Report);

    /// Writes the snapshot.
    fn render(&self, cycle: &Cycle, out: &mut Out);
}

/// The circumstances of a reading.
pub struct Cycle<'a> {
    pub report: &'a Report,
    pub labels: &'a [Label],
    pub unix_time: SystemTime,
    pub duration: Duration,
}
