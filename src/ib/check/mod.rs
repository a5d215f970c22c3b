//! The health check: it reads the ports, assesses them, and exits as a monitoring plugin does.

mod format;
mod history;
#[cfg(feature = "full")]
mod json;
pub mod line;
#[cfg(feature = "full")]
mod performance;

use std::time::Duration;

pub use self::format::CheckFormat;
use self::format::Outcome;
pub use self::history::{Stored, boot_id};
use super::config::{Config, HwCounterSet, Wanted};
use super::counters::Set;
use super::reader::Reader;
use super::sample::Sample;
use super::verdict::{Allowance, Assessment, Effect, Expectations, History, Status, assess};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out};

/// With `--save`, reading must end this long before the deadline, to leave time for saving.
const TIME_TO_SAVE: Duration = Duration::from_millis(500);

pub struct Criteria {
    pub expectations: Expectations,
    /// The paths of `--since` and `--save`.
    pub since: Option<&'static str>,
    pub save: Option<&'static str>,
    pub allowance: Allowance,
    /// The time for one reading.
    pub timeout: Duration,
    /// How long to keep retrying while the status is not OK.
    pub wait: Duration,
}

pub struct Check {
    reader: Reader,
    criteria: Criteria,
    format: CheckFormat,
    stored: Stored,
    assessment: Assessment,
}

impl Criteria {
    pub fn wanted(&self) -> Wanted {
        let wanted = self.expectations.wanted();
        if self.keeps_history() {
            return Wanted {
                guid: true,
                counters: Set::errors(),
                stats: HwCounterSet::Errors,
                ..wanted
            };
        }
        wanted
    }

    /// The longest that a whole check can take. One reading may begin just before the wait ends, and a final
    /// one, which queries the peers, may follow it.
    pub fn longest_run(&self) -> Duration {
        if self.wait.is_zero() { self.timeout } else { self.wait + 2 * self.timeout }
    }

    fn keeps_history(&self) -> bool {
        self.since.or(self.save).is_some()
    }

    pub fn assess(&self, sample: &Sample, stored: &Stored, assessment: &mut Assessment) {
        let history = History {
            is_kept: self.keeps_history(),
            baseline: stored.baseline_to_compare(),
            allowance: self.allowance,
            notes: &stored.notes,
        };
        assess(sample, &self.expectations, &history, assessment);
    }
}

impl Check {
    pub fn new(config: Config, criteria: Criteria, format: CheckFormat) -> Self {
        let (stored, assessment) = Default::default();
        Self { reader: Reader::new(config), criteria, format, stored, assessment }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.reader.name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Self { reader, criteria, stored, assessment, .. } = self;
        let Criteria { since, save, timeout, wait, .. } = *criteria;
        let end_of_wait = Deadline::after(wait);
        *stored = Stored::load(since, save, deadline.within(timeout / 4));
        let margin = if save.is_some() { TIME_TO_SAVE.min(timeout / 4) } else { Duration::ZERO };
        let next_deadline = &|| deadline.within(timeout).earlier_by(margin);
        let sample = reader.read_until(end_of_wait, next_deadline, report, &mut |sample| {
            criteria.assess(sample, stored, assessment);
            assessment.status == Status::Ok
        });
        // A run that is stopped by a signal prints nothing, so it must not save: the new errors would never
        // be reported. Once the save has begun, we finish it and print the line.
        if let Err(stop) = Deadline::after(Duration::ZERO).sleep() {
            return report.fail(&stop.into());
        }
        let time_to_save = Deadline::grace(deadline.within(timeout).remaining());
        if let Err(error) = stored.save(sample, time_to_save) {
            stored.note(Effect::MayHideWarning, error.text());
        }
        report.messages().iter().for_each(|message| stored.note(Effect::Remark, message));
        criteria.assess(sample, stored, assessment);
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        let outcome = Outcome {
            sample: self.reader.sample(),
            assessment: &self.assessment,
            has_baseline: self.criteria.since.map(|_| self.stored.baseline_to_compare().is_some()),
        };
        self.format.write(&outcome, out);
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.assessment.status as u8)
    }

    fn finish(&mut self) {
        self.reader.mark_stuck_threads();
    }
}
