//! The health check: one line, and the exit code of a monitoring plugin.

mod history;
mod line;

use std::time::Duration;

use self::history::Stored;
use super::config::{Config, Stats, Wanted};
use super::counters::Set;
use super::reader::Reader;
use super::verdict::{Allowance, Assessment, Effect, Expectations, History, Status, assess};
use crate::error::Error;
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report, Reporter};
use crate::text::{Message, Out, put};

/// The ports must be read this long before the deadline, if their counters are then to be saved.
const TIME_TO_SAVE: Duration = Duration::from_millis(500);

pub struct Criteria {
    pub expectations: Expectations,
    /// The paths of `--since` and `--save`.
    pub since: Option<&'static str>,
    pub save: Option<&'static str>,
    pub allowance: Allowance,
}

pub struct Check {
    reader: Reader,
    criteria: Criteria,
    assessment: Assessment,
}

/// Reports as a monitoring plugin does: in its one line, and with UNKNOWN for its own failures.
pub struct Plugin;

impl Criteria {
    pub fn wanted(&self) -> Wanted {
        let wanted = self.expectations.wanted();
        if self.since.is_some() || self.save.is_some() {
            return Wanted { guid: true, counters: Set::errors(), stats: Stats::Errors, ..wanted };
        }
        wanted
    }
}

impl Check {
    pub fn new(config: Config, criteria: Criteria) -> Self {
        Self { reader: Reader::new(config), criteria, assessment: Assessment::default() }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.reader.name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Criteria { expectations, since, save, allowance } = &self.criteria;
        let mut stored = Stored::load(*since, *save, deadline.share(4));
        let margin = if save.is_some() {
            TIME_TO_SAVE.min(deadline.remaining() / 4)
        } else {
            Duration::ZERO
        };
        let sample = self.reader.read(deadline.earlier_by(margin), report);
        // A run that is stopped prints nothing, so it must not use up any errors. Once the save has
        // begun, it is seen through and the line is printed.
        if let Err(stop) = Deadline::after(Duration::ZERO).sleep() {
            return report.fail(&stop.into());
        }
        stored.save(sample, Deadline::grace(deadline.remaining()));
        report.messages().iter().for_each(|message| stored.note(Effect::Remark, message));
        let history = History {
            is_kept: since.or(*save).is_some(),
            baseline: stored.baseline_to_compare(),
            allowance: *allowance,
            notes: &stored.notes,
        };
        assess(sample, expectations, &history, &mut self.assessment);
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        let has_expected_ports = self.criteria.expectations.ports.is_some();
        let line = line::line(self.reader.sample(), &self.assessment, has_expected_ports);
        write_line(self.assessment.status, &line, out);
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.assessment.status as u8)
    }

    fn finish(&mut self) {
        self.reader.mark_stuck_threads();
    }
}

impl Plugin {
    /// Monitoring systems show standard output alone, so wrong usage is said there.
    pub fn refuse(error: &Error, out: &mut Out) {
        write_line(Status::Unknown, error.text(), out);
    }
}

impl Reporter for Plugin {
    fn render_alone(&self, cycle: &Cycle, out: &mut Out) {
        write_line(Status::Unknown, cycle.report.messages().first().map_or("", |text| text), out);
    }

    fn failure_code(&self) -> u8 {
        Status::Unknown as u8
    }

    fn logs_messages(&self) -> bool {
        false
    }
}

fn write_line(status: Status, text: &str, out: &mut Out) {
    put!(out, "{}: ", status.name());
    // After a bar, Nagios would read performance data.
    text.bytes().for_each(|byte| out.bytes(&[if byte == b'|' { b'/' } else { byte }]));
    out.text("\n");
}
