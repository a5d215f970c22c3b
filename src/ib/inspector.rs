//! Reads the ports and the plan, and assesses them. `ib`, `check` and `drain` all get their verdict here.

use std::sync::Arc;
use std::time::Duration;

use super::config::Config;
use super::plan::{Plan, PlanSource};
use super::reader::Reader;
use super::sample::Sample;
use super::source::perfquery::Saved;
use super::verdict::{Assessment, Expectations, History, assess};
use crate::os::deadline::Deadline;
use crate::run::Report;
use crate::text::Message;

const WAIT_INTERVAL: Duration = Duration::from_secs(1);

/// What the flags say about the node.
pub struct Setup {
    pub config: Config,
    /// A file of saved perfquery output, which is read in place of the node's devices.
    pub input: Option<&'static str>,
    pub expectations: Expectations,
    pub plan: Option<Box<dyn PlanSource>>,
}

pub struct Inspector {
    ports: Ports,
    expectations: Expectations,
    plan_source: Option<Box<dyn PlanSource>>,
    plan: Option<Arc<Plan>>,
}

#[allow(clippy::large_enum_variant)] // A process has only one.
enum Ports {
    Live(Reader),
    Saved(Saved),
}

impl Inspector {
    pub fn new(Setup { config, input, expectations, plan }: Setup) -> Self {
        let ports = match input {
            Some(path) => Ports::Saved(Saved::new(path, config)),
            None => Ports::Live(Reader::new(config)),
        };
        Self { ports, expectations, plan_source: plan, plan: None }
    }

    pub fn input_name(&self) -> Message {
        match &self.ports {
            Ports::Live(reader) => reader.name(),
            Ports::Saved(saved) => saved.name(),
        }
    }

    pub fn sample(&self) -> &Sample {
        match &self.ports {
            Ports::Live(reader) => reader.sample(),
            Ports::Saved(saved) => saved.sample(),
        }
    }

    pub fn expectations(&self) -> &Expectations {
        &self.expectations
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_deref()
    }

    pub fn read(&mut self, deadline: Deadline, report: &mut Report) {
        self.read_once(true, deadline, report);
    }

    /// Reads about once a second, until `is_done` accepts a reading or the wait ends. The report covers only
    /// the last reading. Peers are queried only in that reading, because each query loads their switch.
    pub fn read_until(
        &mut self,
        end_of_wait: Deadline,
        next_deadline: &dyn Fn() -> Deadline,
        report: &mut Report,
        is_done: &mut dyn FnMut(&Self) -> bool,
    ) {
        let has_peers = matches!(&self.ports, Ports::Live(reader) if reader.can_ask_peers());
        while !end_of_wait.has_passed() {
            let next_reading = end_of_wait.within(WAIT_INTERVAL);
            self.read_once(false, next_deadline(), report);
            let is_done = is_done(self);
            if !has_peers && (is_done || end_of_wait.has_passed()) {
                return;
            }
            report.clear();
            if is_done || next_reading.sleep().is_err() {
                break;
            }
        }
        self.read(next_deadline(), report);
    }

    fn read_once(&mut self, asks_peers: bool, deadline: Deadline, report: &mut Report) {
        self.plan = self.plan_source.as_mut().map(|source| source.current(deadline.share(3)));
        match &mut self.ports {
            Ports::Live(reader) => reader.read(asks_peers, deadline, report),
            Ports::Saved(saved) => saved.read(deadline, report),
        };
    }

    pub fn assess(&self, history: &History, assessment: &mut Assessment) {
        assess(self.sample(), &self.expectations, self.plan(), history, assessment);
    }

    /// Call this just before exiting, so that the next run does not get stuck in the same place.
    pub fn mark_stuck_threads(&self) {
        if let Ports::Live(reader) = &self.ports {
            reader.mark_stuck_threads();
        }
    }
}
