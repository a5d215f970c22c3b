//! When a command runs, and where its output goes.

use std::time::Duration;

use super::collector::Reporter;
use crate::exposition::Label;
use crate::os::output::Output;

pub struct RunConfig {
    pub output: Output,
    /// Whether a stop signal removes the output file.
    pub removes_on_stop: bool,
    pub labels: Vec<Label>,
    pub timeout: Duration,
    /// Without an interval there is one cycle.
    pub interval: Option<Duration>,
    pub count: Option<u64>,
    /// An extra reading is taken this long before the first cycle, so that the cycle has rates.
    pub window: Option<Duration>,
    /// Delays the first cycle, and so shifts all later ones.
    pub delay: Option<Duration>,
    pub reporter: Box<dyn Reporter>,
    /// Whether `q` on the terminal stops the process.
    pub quits_on_key: bool,
}

impl RunConfig {
    /// One cycle, written to standard output.
    pub fn once(timeout: Duration, reporter: Box<dyn Reporter>) -> Self {
        let output = Output::Stdout;
        let labels = Vec::new();
        Self {
            output,
            removes_on_stop: false,
            labels,
            timeout,
            interval: None,
            count: None,
            window: None,
            delay: None,
            reporter,
            quits_on_key: false,
        }
    }
}
