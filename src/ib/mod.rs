//! InfiniBand and RDMA ports.
//!
//! The `reader` reads each device from a `source` into a `sample`. The `ib` command prints the sample in one
//! of its `formats`, and `check` decides whether it is healthy.

pub mod baseline;
pub mod check;
pub mod config;
pub mod counters;
pub mod error_counters;
pub mod formats;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod link;
pub mod name_filter;
pub mod peer;
pub mod plan;
mod rates;
pub mod read_time;
pub mod reader;
pub mod sample;
mod source;
pub mod verdict;

use self::config::Config;
use self::formats::{Format, View};
use self::rates::RateTracker;
use self::reader::Reader;
use self::sample::Sample;
use self::source::perfquery::Saved;
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out, put};

pub struct Infiniband {
    origin: Origin,
    format: Box<dyn Format>,
    /// `None` if the format shows no rates, or if the input is a saved file, whose age is unknown.
    rates: Option<RateTracker>,
}

enum Origin {
    Live(Reader),
    Saved(Saved),
}

impl Infiniband {
    /// With `input`, a file of saved perfquery output is read in place of the node's devices.
    pub fn new(config: Config, input: Option<&'static str>, format: Box<dyn Format>) -> Self {
        let rates = (config.wanted.rates && input.is_none()).then(RateTracker::default);
        let origin = match input {
            Some(path) => Origin::Saved(Saved::new(path, config)),
            None => Origin::Live(Reader::new(config)),
        };
        Self { origin, format, rates }
    }

    fn sample(&self) -> &Sample {
        match &self.origin {
            Origin::Live(reader) => reader.sample(),
            Origin::Saved(saved) => saved.sample(),
        }
    }
}

impl Collector for Infiniband {
    fn input_name(&self) -> Message {
        match &self.origin {
            Origin::Live(reader) => reader.name(),
            Origin::Saved(saved) => saved.name(),
        }
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        let sample = match &mut self.origin {
            Origin::Live(reader) => reader.read(deadline, report),
            Origin::Saved(saved) => saved.read(deadline, report),
        };
        if let Some(error) = sample.plan().and_then(|plan| plan.error.as_ref()) {
            put!(report.skip_values(1), "{}", error);
        } else if let Some(remark) = sample.plan().and_then(|plan| plan.remark.as_ref()) {
            put!(report.warn(), "{}", remark);
        }
        #[cfg(feature = "full")]
        if let Some(rates) = &mut self.rates {
            rates.advance(sample);
        }
        self.format.prepare(sample);
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        self.format.render(&View { sample: self.sample(), rates: self.rates.as_ref(), cycle }, out);
    }

    fn finish(&mut self) {
        if let Origin::Live(reader) = &self.origin {
            reader.mark_stuck_threads();
        }
    }
}
