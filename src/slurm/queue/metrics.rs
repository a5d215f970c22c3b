//! The metrics of the queue.

use super::totals::{MAIN_STATES, Queue, Totals};
use crate::exposition::{Label, Page, Type};
use crate::slurm::names::{Table, labels};
use crate::text::{Fixed, Out};

#[derive(Clone, Copy)]
enum Figure {
    JobsPending,
    JobsRunning,
    JobsSuspended,
    CpusPending,
    CpusRunning,
    GpusPending,
    GpusRunning,
    OldestEligible,
}

/// Each name follows `slurm_queue_`.
const OF_CLUSTER: &[(&str, Figure)] = &[
    ("cpus_pending", Figure::CpusPending),
    ("gpus_pending", Figure::GpusPending),
    ("oldest_eligible_timestamp_seconds", Figure::OldestEligible),
];

/// Each name follows `slurm_partition_`.
const OF_PARTITION: &[(&str, Figure)] = &[
    ("jobs_pending", Figure::JobsPending),
    ("jobs_running", Figure::JobsRunning),
    ("jobs_suspended", Figure::JobsSuspended),
    ("cpus_pending", Figure::CpusPending),
    ("cpus_running", Figure::CpusRunning),
    ("gpus_pending", Figure::GpusPending),
    ("gpus_running", Figure::GpusRunning),
    ("jobs_oldest_eligible_timestamp_seconds", Figure::OldestEligible),
];

/// Each name follows `slurm_user_`, and `slurm_account_`.
const OF_OWNER: &[(&str, Figure)] = &[
    ("jobs_pending", Figure::JobsPending),
    ("jobs_running", Figure::JobsRunning),
    ("jobs_suspended", Figure::JobsSuspended),
    ("cpus_running", Figure::CpusRunning),
    ("gpus_running", Figure::GpusRunning),
];

const BY_REASON: &str = "Pending jobs by reason.";

impl Figure {
    fn help(self) -> &'static str {
        match self {
            Self::JobsPending => "Pending jobs.",
            Self::JobsRunning => "Running jobs.",
            Self::JobsSuspended => "Suspended jobs.",
            Self::CpusPending => "CPUs that pending jobs ask for.",
            Self::CpusRunning => "CPUs of running jobs.",
            Self::GpusPending => "GPUs that pending jobs ask for.",
            Self::GpusRunning => "GPUs of running jobs.",
            Self::OldestEligible => "Since when the longest-waiting job could have started.",
        }
    }

    fn value(self, totals: &Totals, tracks_gpus: bool) -> Option<Fixed> {
        Some(Fixed::whole(match self {
            Self::GpusPending | Self::GpusRunning if !tracks_gpus => return None,
            Self::JobsPending => totals.pending.jobs.into(),
            Self::JobsRunning => totals.running.jobs.into(),
            Self::JobsSuspended => totals.suspended.into(),
            Self::CpusPending => totals.pending.cpus,
            Self::CpusRunning => totals.running.cpus,
            Self::GpusPending => totals.pending.gpus,
            Self::GpusRunning => totals.running.gpus,
            Self::OldestEligible => totals.oldest_eligible?.into(),
        }))
    }
}

pub fn render(queue: &Queue, labels: &[Label], out: &mut Out) {
    whole_cluster(queue, &mut Page::new(out, "slurm_queue_", labels));
    let by_reason = &queue.pending_by_partition_and_reason;
    let page = &mut Page::new(out, "slurm_partition_", labels);
    counts(by_reason, "jobs_pending_reason", BY_REASON, &["partition", "reason"], page);
    for (prefix, label, table, figures) in [
        ("slurm_partition_", "partition", &queue.by_partition, OF_PARTITION),
        ("slurm_user_", "user", &queue.by_user, OF_OWNER),
        ("slurm_account_", "account", &queue.by_account, OF_OWNER),
    ] {
        let mut page = Page::new(out, prefix, labels);
        for (name, figure) in figures {
            let mut family = page.family(Type::Gauge, name, figure.help());
            for (key, totals) in table.iter() {
                if let Some(value) = figure.value(totals, queue.tracks_gpus) {
                    family.sample(&[(label, key)], value);
                }
            }
        }
    }
}

fn whole_cluster(queue: &Queue, page: &mut Page) {
    let total = queue.by_state.iter().map(|(_, jobs)| jobs).sum();
    page.gauge("total", "Jobs in any state; each task of an array is one.", Some(total));
    for state in MAIN_STATES {
        page.gauge(state, "Jobs in this state.", Some(count_of(&queue.by_state, state)));
    }
    let dependent = count_of(&queue.pending_by_reason, "Dependency");
    page.gauge("pending_dependency", "Pending jobs that wait for another job.", Some(dependent));
    counts(&queue.by_state, "jobs", "Jobs by state; each counts once.", &["state"], page);
    counts(&queue.pending_by_reason, "pending_reason", BY_REASON, &["reason"], page);
    for (name, figure) in OF_CLUSTER {
        if let Some(value) = figure.value(&queue.cluster, queue.tracks_gpus) {
            page.family(Type::Gauge, name, figure.help()).sample(&[], value);
        }
    }
}

fn count_of(table: &Table<u64>, wanted: &str) -> u64 {
    table.iter().find(|(key, _)| *key == wanted.as_bytes()).map_or(0, |(_, &count)| count)
}

fn counts(table: &Table<u64>, name: &str, help: &str, label_names: &[&str], page: &mut Page) {
    let mut family = page.family(Type::Gauge, name, help);
    for (key, &count) in table.iter() {
        family.sample(&labels(label_names, key), Fixed::whole(count));
    }
}
