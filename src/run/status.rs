//! The status series, such as `hpc_textfile_collect_success`, which say whether a collection succeeded.
//!
//! Never reword their HELP texts. node_exporter drops a family whose HELP differs between two
//! files, and those files may come from two versions of this program.

use super::collector::{Cycle, Reporter};
use super::report::Failure;
use crate::exposition::{Page, Type};
use crate::text::{Fixed, Out};

pub const LABELS: &[&str] = &["collector", "version"];

#[derive(Clone, Copy)]
pub struct StatusSeries {
    pub collector: &'static str,
    /// Whether to add the two gauges that existing Slurm dashboards watch.
    pub slurm_exporter: bool,
}

impl Reporter for StatusSeries {
    fn render(&self, cycle: &Cycle, out: &mut Out) {
        let collector = ("collector", self.collector.as_bytes());
        let failure = cycle.report.failure;
        let timed_out = failure == Some(Failure::TimedOut);
        let mut page = Page::new(out, "", cycle.labels);
        let mut gauge = |name: &str, help: &str, value: Fixed| {
            page.family(Type::Gauge, name, help).sample(&[collector], value);
        };
        gauge(
            "hpc_textfile_collect_success",
            "1 if the collection succeeded, else 0.",
            Fixed::whole(failure.is_none()),
        );
        gauge(
            "hpc_textfile_collect_errors",
            "Values or rows that exist but could not be read.",
            Fixed::whole(cycle.report.errors),
        );
        gauge(
            "hpc_textfile_collect_duration_seconds",
            "How long the collection took.",
            Fixed::seconds(cycle.duration, 6),
        );
        gauge(
            "hpc_textfile_collect_timestamp_seconds",
            "When the collection ended, in Unix time.",
            Fixed::seconds(cycle.unix_time(cycle.ended), 3),
        );
        if self.slurm_exporter {
            gauge(
                "slurm_exporter_collect_error",
                "1 if the collection failed, other than by running out of time.",
                Fixed::whole(failure.is_some() && !timed_out),
            );
            gauge(
                "slurm_exporter_collect_timeout",
                "1 if the collection ran out of time.",
                Fixed::whole(timed_out),
            );
        }
        page.family(Type::Gauge, "hpc_textfile_build_info", "The version that wrote this file.")
            .info(&[collector, ("version", env!("CARGO_PKG_VERSION").as_bytes())]);
    }
}
