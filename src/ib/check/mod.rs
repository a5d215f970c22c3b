//! The health check: one line, and the exit code of a monitoring plugin.

mod baseline;
mod growth;
mod history;
mod line;

use std::time::Duration;

#[cfg(feature = "fuzzing")]
pub use self::baseline::Baseline;
pub use self::growth::Allowance;
use self::line::{Line, Rank};
use super::config::{Config, Stats, Wanted};
use super::counters::Set;
use super::reader::Reader;
use super::sample::Sample;
use super::verdict::{Expectations, Status, Verdict};
use crate::error::{Cause, Error, Result};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report, Reporter};
use crate::text::{Message, Out, message, put};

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
    status: Status,
    line: Message,
}

/// Reports as a monitoring plugin does: in its one line, and with UNKNOWN for its own failures.
pub struct Plugin;

impl Criteria {
    pub fn wanted(&self) -> Wanted {
        let wanted = self.expectations.wanted();
        if self.since.is_some() || self.save.is_some() {
            return Wanted { counters: Set::errors(), stats: Stats::Errors, ..wanted };
        }
        wanted
    }

    /// Compares with the loaded baseline and saves the new one. Returns the status after that.
    fn follow_errors(
        &self,
        verdict: &Verdict,
        sample: &Sample,
        loaded: Result<Option<baseline::Baseline>>,
        deadline: Deadline,
        line: &mut Line,
    ) -> Result<Status> {
        let (boot_id, mut status) = (history::boot_id()?, verdict.status);
        let mut now = growth::baseline_of(sample, boot_id);
        match (&self.since, loaded) {
            (None, _) => {}
            (Some(path), Ok(None)) => {
                line.add_alone(Rank::Remark, &message!("no baseline: {} does not exist", **path))
            }
            (Some(path), Ok(Some(before))) if before.boot_id != now.boot_id => {
                line.add_alone(
                    Rank::Remark,
                    &message!("no baseline: {} is from another boot", **path),
                );
            }
            (Some(_), Ok(Some(before))) => {
                status =
                    verdict.with_new_errors(growth::judge(sample, &before, self.allowance, line));
                // A counter that fails in one run must not lose what it gains until the next.
                now = now.fill_gaps_from(&before);
            }
            // Saving over it would destroy what a later release has stored.
            (Some(_), Err(error))
                if error.cause() == Cause::LaterVersion && self.save == self.since =>
            {
                return Err(error);
            }
            (Some(_), Err(error)) => status = undecided(status, &error, line),
        }
        // What is not in the baseline would go unjudged later.
        if self.save.is_some() && status == Status::Ok && !growth::is_complete(sample, line) {
            status = Status::Unknown;
        }
        if let Some(Err(error)) = self.save.as_ref().map(|path| history::save(now, path, deadline))
        {
            line.add_alone(Rank::Unreadable, error.text());
            status = if status == Status::Ok { Status::Unknown } else { status };
        }
        Ok(status)
    }
}

/// The status of a node whose errors cannot be judged.
fn undecided(status: Status, error: &Error, line: &mut Line) -> Status {
    line.add_alone(Rank::Unreadable, error.text());
    if status == Status::Critical { status } else { Status::Unknown }
}

impl Check {
    pub fn new(config: Config, criteria: Criteria) -> Self {
        Self {
            reader: Reader::new(config),
            criteria,
            status: Status::Unknown,
            line: Message::default(),
        }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.reader.name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Criteria { expectations, since, save, .. } = &self.criteria;
        let loaded = since.as_ref().map_or(Ok(None), |path| history::load(path, deadline.share(4)));
        let margin = if save.is_some() {
            TIME_TO_SAVE.min(deadline.remaining() / 4)
        } else {
            Duration::ZERO
        };
        let sample = self.reader.read(deadline.earlier_by(margin), report);

        let (verdict, mut line) = (expectations.judge(sample), Line::default());
        line.explain(sample, expectations, &verdict);
        self.status = verdict.status;
        if since.is_some() || save.is_some() {
            let result = self.criteria.follow_errors(&verdict, sample, loaded, deadline, &mut line);
            self.status =
                result.unwrap_or_else(|error| undecided(verdict.status, &error, &mut line));
        }
        report.messages().iter().for_each(|message| line.add_alone(Rank::Remark, message));
        self.line = line.finish(self.status, &line::counts(sample, expectations, &verdict));
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        write_line(self.status, &self.line, out);
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.status as u8)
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
