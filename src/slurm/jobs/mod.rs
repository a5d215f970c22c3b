//! The `jobs` collector: finds the jobs on this node in its cgroups. It needs neither root nor a Slurm RPC.

mod cgroups;
mod directory;
mod processes;
mod search;
pub(super) mod values;

use self::cgroups::Walk;
use self::processes::Processes;
use super::names::Table;
use crate::error::Result;
use crate::exposition::{Page, Type};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::run::{Collector, Cycle, Report};
use crate::text::{Message, Out, decimal, message, put};

pub const LABELS: &[&str] = &["uid"];

pub struct Config {
    pub sysfs: &'static str,
    pub procfs: &'static str,
    /// The name of the label that holds a job's id.
    pub job_label: &'static str,
}

pub struct Jobs {
    config: Config,
    /// The key is the job's id. A job has several cgroups where one machine runs several slurmds.
    by_id: Table<Job>,
    /// The number of running jobs whose id is unknown.
    unnamed: u64,
    is_complete: bool,
}

/// What is known of a job beside its id.
#[derive(Clone, Copy, Default)]
struct Job {
    uid: Option<u64>,
    /// The Unix time at which its oldest running step started.
    started: Option<u64>,
}

impl Jobs {
    pub fn new(config: Config) -> Self {
        Self { config, by_id: Table::default(), unnamed: 0, is_complete: false }
    }

    fn read(&mut self, deadline: Deadline, report: &mut Report) -> Result<()> {
        let Self { config, by_id, unnamed, .. } = self;
        by_id.clear();
        *unnamed = 0;
        let mut processes = Processes::new(config.procfs);
        let each = &mut |id: Option<u64>, job: Job| {
            match id {
                Some(id) => {
                    by_id.entry(&[&decimal(id)], &limits::JOBS)?.merge(job);
                }
                None => *unnamed += 1,
            }
            limits::JOBS.allow(by_id.len() + *unnamed as usize)
        };
        Walk { processes: &mut processes, deadline, report, each }.mount(config.sysfs)?;
        if let Some(fault) = processes.fault() {
            put!(report.skip_values(1), "{}: {}", *config.procfs, fault.text());
        }
        if *unnamed > 0 {
            let message = report.skip_values(*unnamed);
            put!(message, "the id of a job is unknown, since no slurmstepd run by root shows it");
        }
        Ok(())
    }
}

impl Job {
    fn merge(&mut self, other: Self) {
        self.uid = self.uid.or(other.uid);
        self.started = self.started.into_iter().chain(other.started).min();
    }
}

impl Collector for Jobs {
    fn input_name(&self) -> Message {
        message!("{} or {}", *self.config.sysfs, *self.config.procfs)
    }

    fn collect(&mut self, deadline: Deadline, report: &mut Report) {
        self.is_complete = self.read(deadline, report).map_err(|error| report.fail(&error)).is_ok();
    }

    fn render(&self, cycle: &Cycle, out: &mut Out) {
        if !self.is_complete {
            return;
        }
        let mut page = Page::new(out, "slurm_node_", cycle.labels);
        page.gauge("jobs", "Jobs on this node.", Some(self.by_id.len() as u64 + self.unnamed));
        let job_label = self.config.job_label;
        let mut family = page.family(Type::Gauge, "job_info", "A job on this node, and its owner.");
        for (id, job) in self.by_id.iter() {
            let uid = job.uid.map(decimal).unwrap_or_default();
            family.info(&[(job_label, id), ("uid", &uid)]);
        }
        let help = "When the job's oldest running step started on this node.";
        let mut family = page.family(Type::Gauge, "job_start_timestamp_seconds", help);
        for (id, job) in self.by_id.iter() {
            family.sample_if_known(&[(job_label, id)], job.started);
        }
    }
}
