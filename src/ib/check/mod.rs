//! The health check: it reads the ports, assesses them, and exits as a monitoring plugin does.

mod format;
#[cfg(feature = "full")]
pub mod json;
pub mod line;
#[cfg(feature = "full")]
pub mod nagios;
mod stored;

use std::time::Duration;

pub use self::format::CheckFormat;
use self::format::Outcome;
pub use self::line::Line;
pub use self::stored::{Stored, boot_id};
use super::config::{HwCounterSet, Wanted};
use super::counters::Set;
use super::inspector::{Inspector, Setup};
use super::verdict::{Allowance, Assessment, Effect, Expectations, History, Status};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out};

/// With `--save`, reading must end this long before the deadline, to leave time for saving.
const TIME_TO_SAVE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Criteria {
    /// The error counters are compared with a baseline, or saved as one.
    pub keeps_baseline: bool,
    pub allowance: Allowance,
    /// The time for one reading.
    pub timeout: Duration,
    /// How long to keep retrying while the status is not OK.
    pub wait: Duration,
}

/// The paths of `--since` and `--save`.
#[derive(Clone, Copy)]
pub struct BaselineFiles {
    pub since: Option<&'static str>,
    pub save: Option<&'static str>,
}

pub struct Check {
    inspector: Inspector,
    criteria: Criteria,
    files: BaselineFiles,
    format: &'static dyn CheckFormat,
    stored: Stored,
    assessment: Assessment,
}

impl Criteria {
    pub fn wanted(&self, expectations: &Expectations) -> Wanted {
        let wanted = expectations.wanted();
        if self.keeps_baseline {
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

    pub fn assess(&self, inspector: &Inspector, stored: &Stored, assessment: &mut Assessment) {
        let history = History {
            is_kept: self.keeps_baseline,
            baseline: stored.baseline_to_compare(),
            allowance: self.allowance,
            notes: &stored.notes,
        };
        inspector.assess(&history, assessment);
    }
}

impl Check {
    pub fn new(
        setup: Setup,
        criteria: Criteria,
        files: BaselineFiles,
        format: &'static dyn CheckFormat,
    ) -> Self {
        Self {
            inspector: Inspector::new(setup),
            criteria,
            files,
            format,
            stored: Stored::default(),
            assessment: Assessment::default(),
        }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.inspector.input_name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Self { inspector, criteria, files, stored, assessment, .. } = self;
        let Criteria { timeout, wait, .. } = *criteria;
        let BaselineFiles { since, save } = *files;
        let end_of_wait = Deadline::after(wait);
        *stored = Stored::load(since, save, deadline.within(timeout / 4));
        let margin = if save.is_some() { TIME_TO_SAVE.min(timeout / 4) } else { Duration::ZERO };
        let next_deadline = &|| deadline.within(timeout).earlier_by(margin);
        inspector.read_until(end_of_wait, next_deadline, report, &mut |inspector| {
            criteria.assess(inspector, stored, assessment);
            assessment.status == Status::Ok
        });
        // A run that is stopped by a signal prints nothing, so it must not save: the new errors would never
        // be reported. Once the save has begun, we finish it and print the line.
        if let Err(stop) = Deadline::after(Duration::ZERO).sleep() {
            return report.fail(&stop.into());
        }
        let time_to_save = Deadline::grace(deadline.within(timeout).remaining());
        if let Err(error) = stored.save(inspector.sample(), time_to_save) {
            stored.note(Effect::MayHideWarning, error.text());
        }
        for message in report.messages() {
            stored.note(Effect::Remark, message);
        }
        criteria.assess(inspector, stored, assessment);
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        let outcome = Outcome {
            sample: self.inspector.sample(),
            assessment: &self.assessment,
            has_baseline: self.files.since.map(|_| self.stored.baseline_to_compare().is_some()),
        };
        self.format.write(&outcome, out);
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.assessment.status as u8)
    }

    fn finish(&mut self) {
        self.inspector.mark_stuck_threads();
    }
}
