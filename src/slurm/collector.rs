//! The collector for a Slurm tool. It parses the input into a snapshot, and renders that only on success.

use std::time::SystemTime;

use super::Source;
use crate::error::Result;
use crate::exposition::Label;
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::scan::window::{Buffer, Window};
use crate::text::{Message, Out, put, since_epoch};

/// The data that a command has parsed from its input.
pub trait Snapshot: Send {
    /// Parses a whole input, replacing the previous data.
    fn scan(&mut self, window: &mut Window, context: &mut Context) -> Result<()>;

    fn render(&self, labels: &[Label], out: &mut Out);
}

/// What a scanner needs beside its input.
pub struct Context<'a> {
    /// The name of the input, for messages.
    pub input_name: &'a str,
    pub deadline: Deadline,
    /// The Unix time at which the cycle began.
    pub now: u64,
    pub report: &'a mut Report,
}

impl Context<'_> {
    /// Counts values that are omitted from the output.
    /// The caller appends the reason to the returned message.
    pub fn skip_values(&mut self, values: u64) -> &mut Message {
        let message = self.report.skip_values(values);
        put!(message, "{}: ", self.input_name);
        message
    }
}

pub struct SourceCollector {
    source: Source,
    buffer: Buffer,
    snapshot: Box<dyn Snapshot>,
    is_complete: bool,
}

impl SourceCollector {
    pub fn new(source: Source, snapshot: Box<dyn Snapshot>) -> Self {
        Self { source, buffer: Buffer::default(), snapshot, is_complete: false }
    }
}

impl Collector for SourceCollector {
    fn input_name(&self) -> Message {
        match &self.source {
            Source::Rest(rest) => rest.inputs(),
            other => other.name(),
        }
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let now = since_epoch(SystemTime::now()).as_secs();
        let context = &mut Context { input_name: &self.source.name(), deadline, now, report };
        let scan = &mut |window: &mut Window| self.snapshot.scan(window, context);
        let result = self.source.read(deadline, &mut self.buffer, scan);
        self.is_complete = result.map_err(|error| report.fail(&error)).is_ok();
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        if self.is_complete {
            self.snapshot.render(cycle.labels, out);
        }
    }
}
