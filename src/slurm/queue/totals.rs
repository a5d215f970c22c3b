//! The snapshot of the queue: its jobs added up for the cluster, and by partition, user and account.

use super::Privacy;
use super::job::{Job, Obstacle};
use crate::error::Result;
use crate::limits;
use crate::slurm::names::Table;

/// Existing dashboards have a gauge for each of these states.
#[rustfmt::skip]
pub const MAIN_STATES: [&str; 11] = [
    "pending", "running", "suspended", "cancelled", "completing", "completed", "configuring",
    "failed", "timeout", "preempted", "node_fail",
];

/// The indexes of these states in `MAIN_STATES`, and so in `Queue::by_state`.
const PENDING: usize = 0;
const RUNNING: usize = 1;
const SUSPENDED: usize = 2;

/// These states are also written when their count is zero, so that their series do not come and go.
#[rustfmt::skip]
const OTHER_STATES: [&str; 13] = [
    "boot_fail", "deadline", "out_of_memory", "requeued", "requeue_fed", "requeue_hold", "resizing",
    "resv_del_hold", "revoked", "signaling", "special_exit", "stage_out", "stopped",
];

#[derive(Default)]
pub struct Queue {
    pub(super) wants_owners: bool,
    /// Present if the rows may be only some of the jobs.
    pub(super) privacy: Option<Privacy>,
    /// Some job lists GPUs. Slurm lists them only if the site tracks them,
    /// so otherwise zero would be wrong.
    pub(super) tracks_gpus: bool,
    pub(super) cluster: Totals,
    pub(super) by_partition: Table<Totals>,
    pub(super) by_user: Table<Totals>,
    pub(super) by_account: Table<Totals>,
    pub(super) by_state: Table<u64>,
    pub(super) pending_by_reason: Table<u64>,
    pub(super) pending_by_partition_and_reason: Table<u64>,
    /// One entry for each of `pending_by_reason`.
    /// Classifying the reason of every row would double the run time.
    obstacles: Vec<Obstacle>,
    rows: u64,
}

#[derive(Default)]
pub struct Totals {
    pub pending: Demand,
    pub running: Demand,
    pub suspended: u64,
    /// The earliest time since which a job could have started, among those that still can.
    pub oldest_eligible: Option<u64>,
    /// The number of the last row added, so that a job that lists a partition twice counts once.
    last_row: u64,
}

#[derive(Default)]
pub struct Demand {
    pub jobs: u64,
    pub cpus: u128,
    pub gpus: u128,
}

/// What a row adds to each of the totals that it belongs to.
struct Share<'a> {
    job: &'a Job<'a>,
    state: usize,
    row: u64,
    waits_since: Option<u64>,
}

impl Queue {
    pub fn new(wants_owners: bool) -> Self {
        Self { wants_owners, ..Self::default() }
    }

    pub fn with_privacy(self, privacy: Option<Privacy>) -> Self {
        Self { privacy, ..self }
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        self.tracks_gpus = false;
        self.cluster = Totals::default();
        self.rows = 0;
        self.by_partition.clear();
        self.by_user.clear();
        self.by_account.clear();
        self.by_state.clear();
        self.pending_by_reason.clear();
        self.obstacles.clear();
        self.pending_by_partition_and_reason.clear();
        for state in MAIN_STATES.iter().chain(&OTHER_STATES) {
            self.by_state.entry(&[state.as_bytes()], &limits::JOB_STATES)?;
        }
        Ok(())
    }

    /// `now` is the Unix time.
    pub(super) fn add(&mut self, job: &Job, now: u64) -> Result<()> {
        self.rows += 1;
        self.tracks_gpus |= job.gpus > 0;
        let (state, jobs) = self.by_state.numbered_entry(&[job.state], &limits::JOB_STATES)?;
        *jobs += job.tasks;
        let reason = (state == PENDING).then(|| job.reason_name());
        let mut could_start = false;
        if let Some(reason) = reason {
            let (index, jobs) =
                self.pending_by_reason.numbered_entry(&[reason], &limits::REASONS)?;
            *jobs += job.tasks;
            if index == self.obstacles.len() {
                self.obstacles.push(Obstacle::of(reason));
            }
            could_start = !job.cannot_start(self.obstacles[index]);
        }
        let waits_since = job.eligible_since.filter(|time| could_start && (1..=now).contains(time));
        let share = Share { job, state, row: self.rows, waits_since };
        self.cluster.add(&share);
        for name in job.partitions.split(|&byte| byte == b',').filter(|name| !name.is_empty()) {
            let is_first_mention =
                self.by_partition.entry(&[name], &limits::PARTITIONS)?.add(&share);
            if let Some(reason) = reason.filter(|_| is_first_mention) {
                let pairs = &mut self.pending_by_partition_and_reason;
                *pairs.entry(&[name, reason], &limits::PAIRS)? += job.tasks;
            }
        }
        if let Some(owner) = job.owner.filter(|_| self.wants_owners) {
            self.by_user.entry(&[owner.user], &limits::USERS)?.add(&share);
            self.by_account.entry(&[owner.account], &limits::ACCOUNTS)?.add(&share);
        }
        Ok(())
    }
}

impl Totals {
    /// Returns false, and adds nothing, if this row was already added.
    fn add(&mut self, &Share { job, state, row, waits_since }: &Share) -> bool {
        if std::mem::replace(&mut self.last_row, row) == row {
            return false;
        }
        match state {
            PENDING => self.pending.add(job),
            RUNNING => self.running.add(job),
            SUSPENDED => self.suspended += job.tasks,
            _ => {}
        }
        if let Some(time) = waits_since {
            self.oldest_eligible = Some(self.oldest_eligible.unwrap_or(time).min(time));
        }
        true
    }
}

impl Demand {
    fn add(&mut self, job: &Job) {
        self.jobs += job.tasks;
        self.cpus += u128::from(job.tasks * job.cpus);
        self.gpus += u128::from(job.tasks * job.gpus);
    }
}
