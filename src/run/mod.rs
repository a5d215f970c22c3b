//! Runs a collector once or every interval, publishes its output, and picks the exit code.
//! This module does not depend on any particular collector.
//!
//! The cycles run on a `runner` thread.
//! The main thread is its `watchdog`, and follows it through a `watch`.

mod collector;
mod config;
#[cfg(feature = "fuzzing")]
pub mod fuzz_target;
mod report;
mod runner;
mod schedule;
pub mod status;
mod watch;
mod watchdog;

pub use self::collector::{Collector, Cycle, FAILURE, LogOnly, Reporter, SUCCESS};
pub use self::config::RunConfig;
pub use self::report::Report;
pub use self::watchdog::run;
