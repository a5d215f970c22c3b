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
use self::stored::Stored;
#[cfg(feature = "full")]
pub use self::stored::read_baseline;
use super::history::History;
use super::inspector::{Inspector, Setup};
use super::verdict::{Assessment, Effect};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out, message};

/// With `--save`, reading must end this long before the deadline, to leave time for saving.
const TIME_TO_SAVE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Options {
    /// The paths of `--since` and `--save`.
    pub since: Option<&'static str>,
    pub save: Option<&'static str>,
    /// The time for one reading.
    pub timeout: Duration,
    /// How long to keep reading while waiting may still help.
    pub wait: Duration,
    pub forgets: bool,
    pub format: &'static dyn CheckFormat,
}

pub struct Check {
    inspector: Inspector,
    options: Options,
    stored: Stored,
    assessment: Assessment,
    /// The file of `--save` must not pass the new errors before they have been printed.
    saves_after_output: bool,
}

impl Options {
    /// The longest that a whole check can take. One reading may begin just before the wait ends, and a final
    /// one, which queries the peers, may follow it.
    pub fn longest_run(&self) -> Duration {
        if self.wait.is_zero() { self.timeout } else { self.wait + 2 * self.timeout }
    }
}

impl Check {
    pub fn new(setup: Setup, options: Options) -> Self {
        Self {
            inspector: Inspector::new(setup),
            options,
            stored: Stored::default(),
            assessment: Assessment::default(),
            saves_after_output: false,
        }
    }
}

impl Collector for Check {
    fn input_name(&self) -> Message {
        self.inspector.input_name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let Self { inspector, options, stored, assessment, saves_after_output } = self;
        let Options { since, save, timeout, wait, .. } = *options;
        let end_of_wait = Deadline::after(wait);
        *stored = Stored::load(since, save, deadline.within(timeout / 4));
        let as_loaded = stored.baseline().clone();
        let margin = if save.is_some() { TIME_TO_SAVE.min(timeout / 4) } else { Duration::ZERO };
        let next_deadline = &|| deadline.within(timeout).earlier_by(margin);
        inspector.read_until(end_of_wait, next_deadline, report, &mut |inspector| {
            stored.advance(inspector.sample());
            wait.is_zero() || {
                stored.assess(inspector, assessment);
                !assessment.may_mend()
                    && inspector.stated().plan.is_none_or(|plan| plan.error.is_none())
            }
        });
        // A run that is stopped by a signal prints nothing, and so changes nothing.
        if let Err(stop) = Deadline::after(Duration::ZERO).sleep() {
            return report.fail(&stop.into());
        }
        if options.forgets && !inspector.amend_history(&History::forget) {
            let mut cause = Message::default();
            inspector.store().explain(&mut cause);
            stored.note(Effect::HidesAnything, &message!("nothing is forgotten: {}", cause));
        } else {
            stored.note_history(inspector);
        }
        stored.note_active_ports(inspector);
        // The old baseline is written again meanwhile, so that the line can still tell of a save that fails.
        *saves_after_output = since == save && stored.baseline().has_risen();
        let baseline = if *saves_after_output { &as_loaded } else { stored.baseline() };
        let time_to_save = Deadline::grace(deadline.within(timeout).remaining());
        if let Err(error) = stored.save(baseline, inspector.sample(), time_to_save) {
            stored.note(Effect::MayHideWarning, error.text());
            *saves_after_output = false;
        }
        for message in report.messages() {
            stored.note(Effect::Remark, message);
        }
        stored.assess(inspector, assessment);
    }

    fn render(&self, _: &Cycle, out: &mut Out) {
        let outcome = Outcome {
            sample: self.inspector.sample(),
            assessment: &self.assessment,
            has_baseline: self.options.since.map(|_| self.stored.is_compared()),
        };
        self.options.format.write(&outcome, out);
    }

    fn published(&mut self, report: &mut Report) {
        let Self { stored, inspector, .. } = self;
        let deadline = Deadline::grace(self.options.timeout);
        if self.saves_after_output
            && let Err(error) = stored.save(stored.baseline(), inspector.sample(), deadline)
        {
            report.fail(&error);
        }
    }

    fn exit_code(&self) -> Option<u8> {
        Some(self.assessment.status as u8)
    }

    fn finish(&mut self) {
        self.inspector.mark_stuck_threads();
    }
}
