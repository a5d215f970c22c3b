//! The lines of sdiag that become metrics. A line that has two metrics has two rows.

use self::Section::{Backfill, General, Main};
use self::Unit::{Counter, Plain, Seconds, UnixTime};
use crate::exposition::Type;

/// Both schedulers use the same labels, so a line is identified by its section and its label.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// The lines before the first heading.
    General,
    Main,
    Backfill,
    /// These two say why cycles ended, and have no rows in [`LINES`].
    MainExits,
    BackfillExits,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// A gauge of the number as it is printed.
    Plain,
    Counter,
    /// sdiag prints microseconds, and the metric is in seconds.
    Seconds,
    /// The line has a date, which ends in its Unix time.
    UnixTime,
}

pub struct LineSpec {
    pub section: Section,
    pub label: &'static str,
    pub unit: Unit,
    /// The name follows `slurm_scheduler_`.
    pub metric: &'static str,
    pub help: &'static str,
}

impl Unit {
    pub fn metric_type(self) -> Type {
        if self == Counter { Type::Counter } else { Type::Gauge }
    }
}

const fn line(
    section: Section,
    label: &'static str,
    unit: Unit,
    metric: &'static str,
    help: &'static str,
) -> LineSpec {
    LineSpec { section, label, unit, metric, help }
}

#[rustfmt::skip]
pub static LINES: [LineSpec; 34] = [
    line(General, "Data since", UnixTime, "stats_since_timestamp_seconds", "When these statistics were reset."),
    line(General, "Server thread count:", Plain, "threads", "Threads that serve requests."),
    line(General, "Agent queue size:", Plain, "queue_size", "Outgoing messages that wait to be sent."),
    line(General, "Agent queue size:", Plain, "agent_queue_size", "Outgoing messages that wait to be sent."),
    line(General, "DBD Agent queue size:", Plain, "dbd_queue_size", "Messages that wait for slurmdbd."),
    line(General, "Jobs submitted:", Counter, "jobs_submitted_total", "Jobs submitted."),
    line(General, "Jobs started:", Counter, "jobs_started_total", "Jobs started."),
    line(General, "Jobs completed:", Counter, "jobs_completed_total", "Jobs completed."),
    line(General, "Jobs canceled:", Counter, "jobs_canceled_total", "Jobs cancelled."),
    line(General, "Jobs failed:", Counter, "jobs_failed_total", "Jobs that failed by a fault of Slurm or a node."),

    line(Main, "Last cycle:", Plain, "last_cycle", "Duration of the last cycle, in microseconds."),
    line(Main, "Last cycle:", Seconds, "last_cycle_seconds", "Duration of the last cycle."),
    line(Main, "Mean cycle:", Plain, "mean_cycle", "Mean duration of a cycle, in microseconds."),
    line(Main, "Mean cycle:", Seconds, "mean_cycle_seconds", "Mean duration of a cycle."),
    line(Main, "Max cycle:", Seconds, "max_cycle_seconds", "Duration of the longest cycle."),
    line(Main, "Cycles per minute:", Plain, "cycle_per_minute", "Cycles a minute."),
    line(Main, "Last queue length:", Plain, "last_queue_length", "Jobs in the queue of the last cycle."),

    line(Backfill, "Total backfilled jobs (since last slurm start):", Plain, "backfilled_jobs_since_start_total", "Jobs backfilled since slurmctld started."),
    line(Backfill, "Total backfilled jobs (since last stats cycle start):", Plain, "backfilled_jobs_since_cycle_total", "Jobs backfilled since the reset."),
    line(Backfill, "Total backfilled heterogeneous job components:", Plain, "backfilled_heterogeneous_total", "Components of heterogeneous jobs backfilled."),
    line(Backfill, "Last cycle when:", UnixTime, "backfill_last_run_timestamp_seconds", "When the last cycle ran."),
    line(Backfill, "Last cycle:", Plain, "backfill_last_cycle", "Duration of the last cycle, in microseconds."),
    line(Backfill, "Last cycle:", Seconds, "backfill_last_cycle_seconds", "Duration of the last cycle."),
    line(Backfill, "Mean cycle:", Plain, "backfill_mean_cycle", "Mean duration of a cycle, in microseconds."),
    line(Backfill, "Mean cycle:", Seconds, "backfill_mean_cycle_seconds", "Mean duration of a cycle."),
    line(Backfill, "Max cycle:", Seconds, "backfill_max_cycle_seconds", "Duration of the longest cycle."),
    line(Backfill, "Last depth cycle:", Plain, "backfill_last_depth_cycle", "Jobs looked at in the last cycle."),
    line(Backfill, "Last depth cycle (try sched):", Plain, "backfill_last_depth_cycle_try_sched", "Jobs tried in the last cycle."),
    line(Backfill, "Depth Mean:", Plain, "backfill_depth_mean", "Mean of the jobs looked at in a cycle."),
    line(Backfill, "Depth Mean (try depth):", Plain, "backfill_depth_mean_try_sched", "Mean of the jobs tried in a cycle."),
    line(Backfill, "Last queue length:", Plain, "backfill_last_queue_length", "Jobs in the queue of the last cycle."),
    line(Backfill, "Queue length mean:", Plain, "backfill_queue_length_mean", "Mean of the jobs in a cycle's queue."),
    line(Backfill, "Last table size:", Plain, "backfill_last_table_size", "Time slots planned in the last cycle."),
    line(Backfill, "Mean table size:", Plain, "backfill_mean_table_size", "Mean of the time slots planned in a cycle."),
];
