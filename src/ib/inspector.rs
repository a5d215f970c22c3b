//! Reads the ports and the plan, keeps the node's history, and assesses them. `ib`, `check` and `drain` all
//! get their verdict here.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::baseline::Baseline;
use super::config::Config;
use super::history::{Fault, History, Record, Store, Timing};
use super::plan::{Plan, PlanSource};
use super::reader::Reader;
use super::sample::Sample;
use super::source::perfquery::Saved;
use super::verdict::{Assessment, Effect, Expectations, Flaps, Past, Stated, assess};
use crate::os::deadline::Deadline;
use crate::os::thread::lock;
use crate::run::Report;
use crate::text::Message;
use crate::uptime::Uptime;

const WAIT_INTERVAL: Duration = Duration::from_secs(1);
/// Links train, and drivers and switches settle, in the first minutes of a boot.
const BOOT_TIME: Duration = Duration::from_secs(300);

/// What the flags say about the node.
pub struct Setup {
    pub config: Config,
    /// A file of saved perfquery output, which is read in place of the node's devices.
    pub input: Option<&'static str>,
    pub expectations: Expectations,
    pub plan: Option<Box<dyn PlanSource>>,
    pub state_dir: Option<&'static str>,
    /// The ports are this machine's own, so its boot is theirs.
    pub is_this_node: bool,
}

pub struct Inspector {
    ports: Ports,
    expectations: Expectations,
    plan_source: Option<Box<dyn PlanSource>>,
    plan: Option<Arc<Plan>>,
    store: Store,
    end_of_boot: Uptime,
    /// When the last reading was taken into the history.
    now: Uptime,
}

#[allow(clippy::large_enum_variant)] // A process has only one.
enum Ports {
    Live(Reader),
    Saved(Saved),
}

impl Inspector {
    pub fn new(
        Setup { config, input, expectations, plan, state_dir, is_this_node }: Setup,
    ) -> Self {
        Self {
            ports: match input {
                Some(path) => Ports::Saved(Saved::new(path, config)),
                None => Ports::Live(Reader::new(config)),
            },
            expectations,
            plan_source: plan,
            plan: None,
            store: Store::new(state_dir),
            end_of_boot: Uptime::BOOT.after(if is_this_node { BOOT_TIME } else { Duration::ZERO }),
            now: Uptime::BOOT,
        }
    }

    pub fn input_name(&self) -> Message {
        match &self.ports {
            Ports::Live(reader) => reader.name(),
            Ports::Saved(saved) => saved.name(),
        }
    }

    pub fn sample(&self) -> &Sample {
        self.ports.sample()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The history is still read, but this process never writes its file.
    pub fn leave_history_unsaved(&mut self) {
        self.store.is_read_only = true;
    }

    pub fn stated(&self) -> Stated<'_> {
        Stated {
            expectations: &self.expectations,
            plan: self.plan.as_deref().map(|plan| plan.for_node(self.sample())),
            filter: self.ports.config(),
        }
    }

    pub fn past(&self) -> Past<'_> {
        Past {
            history: &self.store.history,
            baseline: None,
            now: self.now,
            end_of_boot: self.end_of_boot,
            is_history_lost: matches!(
                self.store.fault,
                Some(Fault::Damaged | Fault::Unreadable(_))
            ),
            notes: &[],
        }
    }

    pub fn read(&mut self, deadline: Deadline, report: &mut Report) {
        self.read_once(true, deadline, report);
    }

    /// Reads about once a second, until `is_done` accepts a reading or the wait ends. `is_done` sees every
    /// reading. The report covers only the last. Peers are queried only in that one, because each query loads
    /// their switch.
    pub fn read_until(
        &mut self,
        end_of_wait: Deadline,
        next_deadline: &dyn Fn() -> Deadline,
        report: &mut Report,
        is_done: &mut dyn FnMut(&Self) -> bool,
    ) {
        while !end_of_wait.has_passed() {
            let next_reading = end_of_wait.within(WAIT_INTERVAL);
            self.read_once(false, next_deadline(), report);
            let is_done = is_done(self);
            if !self.ports.config().peer && (is_done || end_of_wait.has_passed()) {
                return;
            }
            report.clear();
            if is_done || next_reading.sleep().is_err() {
                break;
            }
        }
        self.read(next_deadline(), report);
        is_done(self);
    }

    fn read_once(&mut self, asks_peers: bool, deadline: Deadline, report: &mut Report) {
        self.plan = self.plan_source.as_mut().map(|source| source.current(deadline.share(3)));
        let keeps_history = self.ports.config().wanted.evidence;
        if keeps_history {
            self.recall();
        }
        let started = Uptime::now();
        match &mut self.ports {
            Ports::Live(reader) => reader.read(asks_peers, deadline, report),
            Ports::Saved(saved) => saved.read(deadline, report),
        };
        if keeps_history {
            self.record(started);
        }
    }

    /// Tells the reader what earlier runs have found out.
    fn recall(&mut self) {
        self.store.refresh();
        let history = &self.store.history;
        let mut memory = lock(&self.ports.config().memory);
        if *memory != history.of_reader {
            memory.clone_from(&history.of_reader);
        }
        drop(memory);
        if let Ports::Live(reader) = &mut self.ports {
            for record in history.records.iter().filter(|record| !record.id.pci_address.is_empty())
            {
                reader.watch(&record.id.pci_address);
            }
        }
    }

    fn record(&mut self, started: Uptime) {
        let Self { ports, store, now, expectations, end_of_boot, .. } = self;
        let window = expectations.limits.flaps.unwrap_or(Flaps::DEFAULT).window;
        // The time between two readings matters only beside the window of `--flaps`.
        let slack = window.min(Flaps::DEFAULT.window) / 12;
        store.change(&mut |history| {
            *now = Uptime::now();
            let has_learnt = history.of_reader.merge(&lock(&ports.config().memory));
            let timing = Timing { started, now: *now, slack };
            let has_changed = history.update(ports.sample(), ports.config(), timing);
            (*now < *end_of_boot && history.accept_setup(ports.sample()))
                || has_changed
                || has_learnt
        });
    }

    /// Changes the history for all runs. Returns false if the change could not be stored.
    pub fn amend_history(&mut self, amend: &dyn Fn(&mut History, &Sample, Uptime)) -> bool {
        let Self { ports, store, now, .. } = self;
        store.change(&mut |history| {
            *now = Uptime::now();
            history.locate(ports.sample(), ports.config());
            amend(history, ports.sample(), *now);
            true
        });
        store.is_saved()
    }

    /// With `baseline`, errors are judged since that. `notes` are added to the findings.
    pub fn assess(
        &self,
        baseline: Option<&Baseline>,
        notes: &[(Effect, Message)],
        assessment: &mut Assessment,
    ) {
        let past = Past { history: &self.history(baseline), baseline, notes, ..self.past() };
        assess(self.sample(), &self.stated(), &past, assessment);
    }

    /// The ports that have been active in this boot, by the history or the baseline.
    pub fn active_ports(&self, baseline: Option<&Baseline>) -> Vec<Record> {
        self.history(baseline).active_ports(self.now)
    }

    fn history(&self, baseline: Option<&Baseline>) -> Cow<'_, History> {
        let own = &self.store.history;
        let baseline = baseline.filter(|baseline| !baseline.active_ports.is_empty());
        baseline.map_or(Cow::Borrowed(own), |baseline| {
            Cow::Owned(own.with(&baseline.active_ports, self.sample(), self.ports.config()))
        })
    }

    /// Call this just before exiting, so that the next run does not get stuck in the same place.
    pub fn mark_stuck_threads(&self) {
        if let Ports::Live(reader) = &self.ports {
            reader.mark_stuck_threads();
        }
    }
}

impl Ports {
    fn sample(&self) -> &Sample {
        match self {
            Self::Live(reader) => reader.sample(),
            Self::Saved(saved) => saved.sample(),
        }
    }

    fn config(&self) -> &Config {
        match self {
            Self::Live(reader) => reader.config(),
            Self::Saved(saved) => saved.config(),
        }
    }
}
