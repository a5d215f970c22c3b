//! The `ib` command: it shows each reading in one of the formats.

use super::formats::{Format, View};
use super::inspector::{Inspector, Setup};
use super::rates::RateTracker;
use super::verdict::{Assessment, History};
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out, put};

pub struct Infiniband {
    inspector: Inspector,
    assessment: Assessment,
    format: Box<dyn Format>,
    /// `None` if the format shows no rates, or if the input is a saved file, whose age is unknown.
    rates: Option<RateTracker>,
}

impl Infiniband {
    pub fn new(setup: Setup, format: Box<dyn Format>) -> Self {
        let rates = (setup.config.wanted.rates && setup.input.is_none()).then(RateTracker::default);
        Self { inspector: Inspector::new(setup), assessment: Assessment::default(), format, rates }
    }
}

impl Collector for Infiniband {
    fn input_name(&self) -> Message {
        self.inspector.input_name()
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.inspector.read(deadline, report);
        self.inspector.assess(&History::default(), &mut self.assessment);
        let plan = self.inspector.plan();
        if let Some(error) = plan.and_then(|plan| plan.error.as_ref()) {
            put!(report.skip_values(1), "{}", error);
        } else if let Some(remark) = plan.and_then(|plan| plan.remark.as_ref()) {
            put!(report.warn(), "{}", remark);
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
            rates: self.rates.as_ref(),
            cycle,
        };
        self.format.render(&view, out);
    }

    fn finish(&mut self) {
        self.inspector.mark_stuck_threads();
    }
}
