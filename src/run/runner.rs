//! Runs the cycles: collect, publish, log, and sleep until the next one is due.
//!
//! Each of the first three steps holds a lock. A runner that is stuck in a step keeps its lock, so the
//! replacement runner skips that step and does not get stuck too. That limits the number of threads.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::collector::{Collector, Cycle, SUCCESS};
use super::config::RunConfig;
use super::report::{Failure, Report};
use super::schedule::Schedule;
use super::watch::{Replaced, Step, Watch};
use crate::error::{Cause, Error, error};
use crate::os::deadline::Deadline;
use crate::os::output::{self, LOG_STALL};
use crate::os::thread::{lock, try_lock};
use crate::text::{Message, Out, message};

/// The state that passes from a stuck runner to its replacement.
pub struct Shared {
    pub config: RunConfig,
    /// The exit code of the last completed cycle.
    pub exit_code: AtomicU8,
    input_name: Message,
    collector: Mutex<Box<dyn Collector>>,
    publishing: Mutex<()>,
    /// The messages of the last cycle, which are not logged again.
    logged: Mutex<Report>,
    /// `None` until the first cycle, which starts after any `--window`.
    schedule: Mutex<Option<Schedule>>,
}

pub struct Runner {
    shared: Arc<Shared>,
    watch: Watch,
    report: Report,
}

impl Shared {
    pub fn new(collector: Box<dyn Collector>, config: RunConfig) -> Self {
        // With --interval, a stop signal is the normal way to end. A single run that is stopped has failed.
        let code = if config.interval.is_some() { SUCCESS } else { config.reporter.failure_code() };
        Self {
            config,
            exit_code: code.into(),
            input_name: collector.input_name(),
            collector: Mutex::new(collector),
            publishing: Mutex::new(()),
            logged: Mutex::default(),
            schedule: Mutex::new(None),
        }
    }
}

impl Runner {
    /// `stuck` is the step in which the previous runner hung, if this runner replaces one.
    pub fn run(shared: Arc<Shared>, watch: Watch, stuck: Option<Step>) {
        let mut runner = Self { shared, watch, report: Report::default() };
        if runner.cycles(stuck).is_ok() && runner.watch.enter(Step::Finish, LOG_STALL).is_ok() {
            if let Some(mut collector) = try_lock(&runner.shared.collector) {
                collector.finish();
            }
            runner.watch.finish();
        }
    }

    fn cycles(&mut self, mut stuck: Option<Step>) -> Result<(), Replaced> {
        if let (None, Some(delay)) = (stuck, self.shared.config.delay)
            && !self.sleep(delay)?
        {
            return Ok(());
        }
        if let (None, Some(window)) = (stuck, self.shared.config.window) {
            let deadline = self.watch.enter(Step::Collect, self.shared.config.timeout)?;
            lock(&self.shared.collector).collect(deadline, &mut self.report);
            if !self.sleep(window)? {
                return Ok(());
            }
        }
        lock(&self.shared.schedule).get_or_insert(Schedule::starting_at(Instant::now()));
        loop {
            self.report.clear();
            self.cycle(stuck.take())?;
            if self.report.failure >= Some(Failure::Disconnected) {
                return Ok(());
            }
            let advance =
                |schedule: &mut Schedule| schedule.advance(&self.shared.config, Instant::now());
            let pause = lock(&self.shared.schedule).as_mut().and_then(advance);
            if !pause.map_or(Ok(false), |pause| self.sleep(pause))? {
                return Ok(());
            }
        }
    }

    /// Runs one cycle. If the previous runner hung, this finishes its cycle and treats the step as failed.
    fn cycle(&mut self, stuck: Option<Step>) -> Result<(), Replaced> {
        let shared = Arc::clone(&self.shared);
        if stuck == Some(Step::Log) {
            return Ok(());
        }
        let is_output_stuck =
            stuck == Some(Step::Publish) || try_lock(&shared.publishing).is_none();
        let own_code = if is_output_stuck {
            self.report.fail(&no_answer(&message!("cannot write {}", shared.config.output.name())));
            None
        } else {
            self.collect_and_publish(stuck == Some(Step::Collect))?
        };
        let code = match self.report.failure {
            Some(Failure::Stopped) => return Ok(()),
            Some(_) => shared.config.reporter.failure_code(),
            None => SUCCESS,
        };
        self.watch.enter(Step::Log, shared.config.timeout.max(LOG_STALL))?;
        shared.exit_code.store(own_code.unwrap_or(code), Relaxed);
        self.log();
        Ok(())
    }

    /// Returns the collector's own exit code, if it has one.
    fn collect_and_publish(&mut self, was_stuck: bool) -> Result<Option<u8>, Replaced> {
        let Self { shared, watch, report } = self;
        let start = Instant::now();
        let Shared { config, .. } = &**shared;
        let mut collector = try_lock(&shared.collector).filter(|_| !was_stuck);
        match &mut collector {
            Some(collector) => {
                collector.collect(watch.enter(Step::Collect, config.timeout)?, report)
            }
            None => report.fail(&no_answer(&shared.input_name)),
        }
        if report.failure == Some(Failure::Stopped) {
            return Ok(None);
        }
        let duration = if was_stuck { config.timeout } else { start.elapsed() };
        let cycle = Cycle::ending_now(report, &config.labels, duration);
        let render = |out: &mut Out| match &collector {
            Some(collector) => {
                collector.render(&cycle, out);
                config.reporter.render(&cycle, out);
            }
            None => config.reporter.render_alone(&cycle, out),
        };
        watch.enter(Step::Publish, config.timeout)?;
        let _publishing = lock(&shared.publishing);
        let next_write = || {
            watch.enter(Step::Publish, config.timeout).unwrap_or(Deadline::after(Duration::ZERO))
        };
        let result = config.output.publish(&next_write, &render);
        if !config.reporter.logs_messages() {
            report.forget_messages();
        }
        match (result, &mut collector) {
            (Err(error), _) => report.fail(&error),
            (Ok(()), Some(collector)) => collector.published(report),
            (Ok(()), None) => {}
        }
        Ok(collector.and_then(|collector| collector.exit_code()))
    }

    fn log(&self) {
        let Some(mut logged) = try_lock(&self.shared.logged) else { return };
        for message in self.report.messages() {
            if !logged.messages().contains(message) && !output::log_error(message) {
                break;
            }
        }
        logged.clear();
        logged.absorb(&self.report);
    }

    /// Returns false if the process is asked to stop.
    fn sleep(&self, pause: Duration) -> Result<bool, Replaced> {
        self.watch.enter(Step::Sleep, pause + self.shared.config.timeout)?;
        Ok(Deadline::after(pause).sleep().is_ok())
    }
}

fn no_answer(place: &str) -> Error {
    error!("{}: timed out, and the call has not returned", place)
        .remedy("look for a network mount or a server that hangs")
        .with_cause(Cause::TimedOut)
}
