//! The `ib` command: it shows each reading in one of the formats.

use super::formats::{Format, View};
use super::inspector::{Inspector, Setup};
use super::rates::RateTracker;
use super::verdict::Assessment;
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out, put};

pub struct Infiniband {
    inspector: Inspector,
    assessment: Assessment,
    format: Box<dyn Format>,
    /// `None` if the format shows no rates, or if the input is a saved file, whose age is unknown.
    rates: Option<RateTracker>,
    /// Alerts depend on the history, so it is an error if that cannot be saved.
    needs_history: bool,
}

impl Infiniband {
    pub fn new(setup: Setup, format: Box<dyn Format>, needs_history: bool) -> Self {
        let rates = (setup.config.wanted.rates && setup.input.is_none()).then(RateTracker::default);
        Self {
            inspector: Inspector::new(setup),
            assessment: Assessment::default(),
            format,
            rates,
            needs_history,
        }
    }
}

impl Collector for Infiniband {
    fn input_name(&self) -> Message {
        self.inspector.input_name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.inspector.read(deadline, report);
        self.inspector.assess(None, &[], &mut self.assessment);
        let store = self.inspector.store();
        if !store.is_saved() && (self.needs_history || !store.lacks_rights()) {
            store.explain(report.skip_values(self.needs_history.into()));
        }
        let plan = self.inspector.stated().plan;
        if let Some(error) = plan.and_then(|plan| plan.error.as_ref()) {
            put!(report.skip_values(1), "{}", error.text());
        }
        if let Some(rates) = &mut self.rates {
            rates.advance(self.inspector.sample());
        }
        self.format.prepare(self.inspector.sample());
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        let view = View {
            sample: self.inspector.sample(),
            assessment: &self.assessment,
            past: self.inspector.past(),
            filter: self.inspector.stated().filter,
            rates: self.rates.as_ref(),
            cycle,
        };
        self.format.render(&view, out);
    }

    fn finish(&mut self) {
        self.inspector.mark_stuck_threads();
    }
}
