//! Carries out a command: collects once or every interval, publishes, and picks the exit code.

use std::time::{Duration, Instant, SystemTime};

use crate::collector::{Collector, Cycle};
use crate::error::Error;
use crate::exposition::Label;
use crate::ib::check::{self, Check};
use crate::os::deadline::Deadline;
use crate::os::output::{self, Output};
use crate::report::{Failure, Report};
use crate::status::Status;
use crate::text::Out;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;

pub enum Command {
    Collect(Box<dyn Collector>, RunConfig),
    Check(Box<Check>),
    /// The help or the version.
    Print(String),
    Refuse(Error),
    /// Monitoring plugins have their own exit code for wrong usage.
    RefuseCheck(Error),
}

pub struct RunConfig {
    pub output: Output,
    pub labels: Vec<Label>,
    pub timeout: Duration,
    /// None runs one cycle.
    pub interval: Option<Duration>,
    pub count: Option<u64>,
    /// Take an extra reading this long before the first cycle, so that it has rates.
    pub window: Option<Duration>,
    /// None in formats that have no status series.
    pub status: Option<Status>,
}

pub fn execute(command: Command) -> u8 {
    match command {
        // Leaked: the exit closes its descriptors faster than dropping it would.
        Command::Collect(collector, job) => cycles(Box::leak(collector), &job),
        Command::Check(check) => check.run(),
        Command::Print(text) => {
            if output::print(&|out| out.text(&text)) {
                SUCCESS
            } else {
                FAILURE
            }
        }
        Command::Refuse(error) => {
            output::log_error(error.text());
            WRONG_USAGE
        }
        Command::RefuseCheck(error) => check::refuse(&error),
    }
}

fn cycles(collector: &mut dyn Collector, job: &RunConfig) -> u8 {
    let (mut report, mut previous) = (Report::default(), Report::default());
    // Stopping a resident process is its normal end; a single run that is stopped has failed.
    let mut code = if job.interval.is_some() { SUCCESS } else { FAILURE };
    if let Some(window) = job.window {
        collector.collect(Deadline::after(job.timeout), &mut report);
        if Deadline::after(window).sleep().is_err() {
            return code;
        }
    }
    let first_tick = Instant::now();
    for number in 1.. {
        report.clear();
        cycle(collector, job, &mut report);
        if report.failure == Some(Failure::Stopped) {
            break;
        }
        code = if report.failure.is_none() { SUCCESS } else { FAILURE };
        for message in report.messages() {
            if !previous.messages().contains(message) && !output::log_error(message) {
                break;
            }
        }
        let Some(interval) = job.interval else { break };
        if job.count == Some(number)
            || report.failure == Some(Failure::Disconnected)
            || next_tick(first_tick, interval).sleep().is_err()
        {
            break;
        }
        std::mem::swap(&mut report, &mut previous);
    }
    code
}

fn cycle(collector: &mut dyn Collector, job: &RunConfig, report: &mut Report) {
    let start = Instant::now();
    collector.collect(Deadline::after(job.timeout), report);
    if report.failure == Some(Failure::Stopped) {
        return;
    }
    let duration = start.elapsed();
    let cycle = Cycle { report, labels: &job.labels, unix_time: SystemTime::now(), duration };
    let render = |out: &mut Out| {
        collector.render(&cycle, out);
        if let Some(status) = job.status {
            status.render(&cycle, out);
        }
    };
    if let Err(error) = job.output.publish(job.timeout, &render) {
        report.fail(&error);
    }
}

/// Ticks are counted from the first, so they do not drift, and those already past are skipped.
fn next_tick(first_tick: Instant, interval: Duration) -> Deadline {
    let into_tick = first_tick.elapsed().as_nanos() % interval.as_nanos();
    Deadline::after(interval - Duration::from_nanos(into_tick as u64))
}
