//! A fake node with two ports. It keeps in memory what the real hook keeps in files.

use std::collections::BTreeMap;

use crate::drain::rules::faults::{Health, Occasion, Reading};
use crate::drain::rules::jobs::Jobs;
use crate::drain::rules::memory::Memory;
use crate::drain::rules::options::Options;
use crate::ib::baseline::Baseline;
use crate::ib::verdict::Finding;
use crate::ib::verdict::tests::node::{Node, set};
use crate::uptime::Uptime;

pub const MINUTE: u64 = 60_000;

pub const UP: &str = "ib400";
pub const SLOW: &str = "ib200";
pub const INIT: &str = "ib-init";
pub const DEAD: &str = "ib-died";
/// A port that has had no link since the boot looks like a spare one.
pub const DARK: &str = "ib-disabled";
pub const HUNG: &str = "ib-unreadable";

#[derive(Clone, Copy)]
pub struct Cable {
    pub link: &'static str,
    pub downs: u64,
    pub errors: u64,
}

#[derive(Clone)]
pub struct Host {
    pub cables: [Cable; 2],
    pub memory: Memory,
    pub node: Node,
    /// The job of the next Prolog or Epilog.
    pub job: Option<u64>,
    booted_at: u64,
    latest: Option<Baseline>,
    jobs: BTreeMap<u64, Baseline>,
}

impl Host {
    /// It expects two ports.
    pub fn new() -> Self {
        let mut node = Node::default();
        node.expected.ports = Some(2);
        Self {
            cables: [Cable { link: UP, downs: 0, errors: 0 }; 2],
            memory: Memory::default(),
            node,
            job: None,
            booted_at: 0,
            latest: None,
            jobs: BTreeMap::new(),
        }
    }

    /// Its next run is at `now`, a minute after the boot.
    pub fn reboot(&mut self, now: u64) {
        let links = self.cables.map(|cable| if cable.link == DEAD { DARK } else { cable.link });
        *self = Self {
            cables: links.map(|link| Cable { link, downs: 0, errors: 0 }),
            node: Node { expected: self.node.expected, ..Node::default() },
            booted_at: now - MINUTE,
            ..Self::new()
        };
    }

    pub fn read(&mut self, now: u64) {
        self.node.change_to(&format!("A:{} A:{}", self.cables[0].link, self.cables[1].link));
        for (device, cable) in self.node.sample.devices.iter_mut().zip(&self.cables) {
            set(&mut device.ports[0], "link_downed", cable.downs);
            set(&mut device.ports[0], "symbol_error", cable.errors);
        }
        self.node.now = Uptime::from_millis(now - self.booted_at);
        self.node.read();
    }

    /// Does the part of a run that comes before Slurm is asked.
    pub fn check(&mut self, options: &Options, now: u64) -> Health {
        let stored = self.memory.write(b"boot");
        assert_eq!(Memory::parse(&stored, b"boot").unwrap().as_ref(), Some(&self.memory));

        self.read(now);
        let run = if self.latest.is_none() { Occasion::FirstOfBoot } else { Occasion::Usual };
        let mut latest = self.latest.take().unwrap_or_default();
        let since_last_run = self.since(&mut latest);
        for record in &mut latest.records {
            record.tally.forget_rises();
        }
        self.latest = Some(latest);
        let ending = self.jobs(options).ending();
        let of_job = ending.map(|job| self.since(&mut self.jobs[&job].clone()));
        self.judge(options, run, &since_last_run, &of_job.unwrap_or_default())
    }

    pub fn forgive(&mut self, options: &Options) -> Health {
        self.node.history.forgive(self.node.now);
        self.judge(options, Occasion::AfterResume, &[], &[])
    }

    /// Does the part of a run that comes after Slurm is asked.
    pub fn end_run(&mut self, options: &Options, health: &Health) {
        let changes = self.jobs(options).changes(health.news, true);
        self.jobs.retain(|job, _| !changes.forget.contains(job));
        for job in changes.advance.into_iter().chain(changes.start) {
            self.jobs.insert(job, self.latest.clone().unwrap());
        }
    }

    fn jobs(&self, options: &Options) -> Jobs {
        Jobs { running: self.jobs.keys().copied().collect(), role: options.role, own: self.job }
    }

    fn since(&self, baseline: &mut Baseline) -> Vec<Finding> {
        baseline.advance(&self.node.sample);
        self.node.assess(Some(baseline)).findings
    }

    fn judge(
        &mut self,
        options: &Options,
        run: Occasion,
        since_last_run: &[Finding],
        of_job: &[Finding],
    ) -> Health {
        let jobs = self.jobs(options);
        let reading = Reading {
            sample: &self.node.sample,
            stated: self.node.stated(),
            past: self.node.past(),
            verdict: &self.node.assess(None),
            since_last_run,
            of_job,
            suspects: jobs.suspects(),
            run,
        };
        Health::of(&reading, &mut self.memory, options)
    }
}
