//! The `ib` collector: sources fill a snapshot, and a format shows it.

pub mod check;
pub mod config;
pub mod counters;
pub mod formats;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod health;
pub mod model;
pub mod perfquery;
mod rates;
pub mod sysfs;

use self::config::Config;
use self::formats::Format;
use self::model::Snapshot;
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::run::{Collector, Cycle};
use crate::text::{Message, Out, message};

pub struct Infiniband {
    source: Source,
    format: Box<dyn Format>,
    snapshot: Snapshot,
}

enum Source {
    Live(sysfs::Class),
    Saved(perfquery::Saved),
}

impl Infiniband {
    /// With `input`, a file of saved perfquery output is read in place of the node's devices.
    pub fn new(config: Config, input: Option<String>, format: Box<dyn Format>) -> Self {
        let source = match input {
            Some(path) => Source::Saved(perfquery::Saved::new(path, config)),
            None => Source::Live(sysfs::Class::new(config)),
        };
        Self { source, format, snapshot: Snapshot::default() }
    }
}

impl Collector for Infiniband {
    fn input_name(&self) -> Message {
        message!("sysfs")
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.format.prepare();
        match &mut self.source {
            Source::Live(class) => class.collect(&mut self.snapshot, deadline, report),
            Source::Saved(saved) => saved.collect(&mut self.snapshot, deadline, report),
        }
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        self.format.render(&self.snapshot, cycle, out);
    }
}
