//! Runs a collector once or every interval, publishes its output, and picks the exit code.
//! It knows no collector.

mod collector;
mod config;
mod report;
pub mod status;

use std::time::{Duration, Instant, SystemTime};

pub use self::collector::{Collector, Cycle, FAILURE, LogOnly, Reporter, SUCCESS};
pub use self::config::RunConfig;
use self::report::Failure;
pub use self::report::Report;
use crate::os::deadline::Deadline;
use crate::os::output;
use crate::text::Out;

pub fn run(collector: Box<dyn Collector>, config: RunConfig) -> u8 {
    // The exit closes its descriptors faster than dropping it would.
    cycles(Box::leak(collector), &config)
}

fn cycles(collector: &mut dyn Collector, config: &RunConfig) -> u8 {
    let (mut report, mut previous) = (Report::default(), Report::default());
    let failure_code = config.reporter.failure_code();
    // Stopping a resident process is its normal end; a single run that is stopped has failed.
    let mut code = if config.interval.is_some() { SUCCESS } else { failure_code };
    if let Some(window) = config.window {
        collector.collect(Deadline::after(config.timeout), &mut report);
        if Deadline::after(window).sleep().is_err() {
            return code;
        }
    }
    let first_tick = Instant::now();
    for number in 1.. {
        report.clear();
        cycle(collector, config, &mut report);
        if report.failure == Some(Failure::Stopped) {
            break;
        }
        code = collector.exit_code().unwrap_or(if report.failure.is_none() {
            SUCCESS
        } else {
            failure_code
        });
        for message in report.messages() {
            if !previous.messages().contains(message) && !output::log_error(message) {
                break;
            }
        }
        let Some(interval) = config.interval else { break };
        if config.count == Some(number)
            || report.failure == Some(Failure::Disconnected)
            || next_tick(first_tick, interval).sleep().is_err()
        {
            break;
        }
        std::mem::swap(&mut report, &mut previous);
    }
    code
}

fn cycle(collector: &mut dyn Collector, config: &RunConfig, report: &mut Report) {
    let start = Instant::now();
    collector.collect(Deadline::after(config.timeout), report);
    if report.failure == Some(Failure::Stopped) {
        return;
    }
    let duration = start.elapsed();
    let cycle = Cycle { report, labels: &config.labels, ended: SystemTime::now(), duration };
    let render = |out: &mut Out| {
        collector.render(&cycle, out);
        config.reporter.render(&cycle, out);
    };
    let result = config.output.publish(config.timeout, &render);
    if !config.reporter.logs_messages() {
        report.clear();
    }
    if let Err(error) = result {
        report.fail(&error);
    }
}

/// Ticks are counted from the first, so they do not drift, and those already past are skipped.
fn next_tick(first_tick: Instant, interval: Duration) -> Deadline {
    let into_tick = first_tick.elapsed().as_nanos() % interval.as_nanos();
    Deadline::after(interval - Duration::from_nanos(into_tick as u64))
}
