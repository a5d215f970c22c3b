//! A fake slurmctld, and a way to interleave the calls of many hooks to it.

use std::ops::Range;

use super::host::Host;
use crate::drain::rules::faults::Health;
use crate::drain::rules::limit::{Change, Controller, Run};
use crate::drain::rules::memory::Memory;
use crate::drain::rules::node::{ClusterView, Node, Partition};
use crate::drain::rules::options::Options;
use crate::error::{Result, error};
use crate::slurm::nodes::state::{DOWN, DRAIN, FAIL, POWERING_UP, REBOOT_ISSUED, REBOOT_REQUESTED};

pub struct Slurm {
    pub nodes: Vec<Node>,
    pub partitions: Vec<Range<usize>>,
    /// A resume leaves the reason, as in Slurm 23.11 to 25.11 without slurmdbd.
    pub keeps_reasons: bool,
    /// `ReturnToService=2`
    pub forgives_crashes: bool,
}

/// Whether a call to Slurm succeeds, or loses its request or its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Answered,
    RequestLost,
    ReplyLost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Look,
    Count,
    Configuration,
    Resume,
    Update,
}

/// A hook that is partway through its calls to Slurm. Each step reruns the hook from the start,
/// replays the replies that it has already had, and lets only its next call reach Slurm.
pub struct PendingHook {
    pub node: usize,
    pub calls: Vec<Call>,
    health: Health,
    options: Options,
    replies: Vec<Option<ClusterView>>,
}

struct Replay<'a> {
    slurm: &'a mut Slurm,
    hook: &'a mut PendingHook,
    known: usize,
    calls: usize,
    delivery: Delivery,
}

/// Whether the hook drained the node. This check is independent of the checksum code under test.
pub fn is_ours(node: &Node) -> bool {
    node.has(DRAIN)
        && String::from_utf8_lossy(&node.reason).split(" : ").next().unwrap().ends_with(']')
}

impl Slurm {
    pub fn of(count: usize) -> Self {
        let partitions = std::iter::once(0..count).collect();
        let nodes = vec![Node::default(); count];
        Self { nodes, partitions, keeps_reasons: false, forgives_crashes: false }
    }

    pub fn update(&mut self, index: usize, change: Change) {
        let node = &mut self.nodes[index];
        match change {
            Change::Drain(reason) | Change::Undo(Some(reason)) => {
                node.states |= DRAIN;
                node.reason = reason.into();
            }
            Change::Resume => {
                node.states &= POWERING_UP;
                node.next_state.clear();
            }
            Change::Undo(None) => node.states &= !DRAIN,
            Change::Relabel(reason) => node.reason = reason.into(),
        }
        if !node.has(DOWN | DRAIN | FAIL) && !self.keeps_reasons {
            node.reason.clear();
        }
    }

    /// With a next state, this is `scontrol reboot ASAP`.
    pub fn issue_reboot(&mut self, index: usize, next_state: &str) {
        let node = &mut self.nodes[index];
        if node.reason.is_empty() {
            node.reason = b"reboot requested".into();
        }
        node.reason.extend(b" : reboot issued");
        node.states = node.states & !REBOOT_REQUESTED | DOWN | REBOOT_ISSUED;
        node.states |= if next_state.is_empty() { 0 } else { DRAIN };
        node.next_state = next_state.into();
    }

    /// A drain hides an unexpected reboot from Slurm.
    pub fn register(&mut self, index: usize, boot_time: u64, has_crashed: bool) {
        let node = &mut self.nodes[index];
        node.boot_time = Some(boot_time);
        node.states &= !POWERING_UP;
        if node.has(REBOOT_ISSUED) {
            node.states &= !(DOWN | REBOOT_ISSUED);
            if !node.next_state.is_empty() || !node.has(DRAIN) {
                self.update(index, Change::Resume);
            }
        } else if has_crashed && !node.has(DRAIN) && !self.forgives_crashes {
            node.states |= DOWN;
            node.reason = b"Node unexpectedly rebooted".into();
        }
    }

    fn view(&self, index: usize, with_others: bool) -> ClusterView {
        let is_shown = |other: &usize| with_others || *other == index;
        let count = |nodes: Range<usize>| Partition {
            size: nodes.clone().filter(is_shown).count() as u64,
            others_held: nodes
                .filter(|&other| with_others && other != index && is_ours(&self.nodes[other]))
                .count() as u64,
        };
        let own = self.partitions.iter().filter(|nodes| nodes.contains(&index));
        ClusterView {
            node: self.nodes[index].clone(),
            others_held: count(0..self.nodes.len()).others_held,
            partitions: own.cloned().map(count).collect(),
        }
    }
}

impl PendingHook {
    pub fn start(node: usize, host: &mut Host, options: &Options, now: u64) -> Self {
        let health = host.check(options, now);
        Self { node, calls: Vec::new(), health, options: *options, replies: Vec::new() }
    }

    /// Once the hook has ended, this updates `host` and returns whether the run succeeded.
    pub fn step(&mut self, host: &mut Host, slurm: &mut Slurm, delivery: Delivery) -> Option<bool> {
        let (options, known) = (self.options, self.replies.len());
        let mut memory = host.memory.clone();
        let mut forgiven = None;
        let mut forgive = |memory: &mut Memory| {
            let host: &mut Host = forgiven.insert(host.clone());
            host.memory.clone_from(memory);
            let health = host.forgive(&options);
            memory.clone_from(&host.memory);
            health
        };
        let health = self.health.clone();
        let mut replay = Replay { slurm, hook: self, known, calls: 0, delivery };
        let mut run = Run {
            health,
            memory: &mut memory,
            options: &options,
            slurm: &mut replay,
            forgive: &mut forgive,
            events: Vec::new(),
            reason: Vec::new(),
        };
        let result = run.settle();
        let health = run.health;
        if replay.calls > known + 1 {
            return None;
        }
        if let Some(forgiven) = forgiven {
            *host = forgiven;
        }
        host.memory = memory;
        host.end_run(&options, &health);
        Some(result.is_ok())
    }

    pub fn finish(mut self, host: &mut Host, slurm: &mut Slurm) -> Vec<Call> {
        while self.step(host, slurm, Delivery::Answered).is_none() {}
        self.calls
    }
}

impl Replay<'_> {
    fn call(&mut self, call: Call, change: Option<Change>) -> Result<ClusterView> {
        let PendingHook { node, calls, replies, .. } = self.hook;
        if self.calls == self.known {
            if let Some(change) = change.filter(|_| self.delivery != Delivery::RequestLost) {
                self.slurm.update(*node, change);
            }
            let is_answered = self.delivery == Delivery::Answered;
            calls.push(call);
            replies.push(is_answered.then(|| self.slurm.view(*node, call == Call::Count)));
        }
        self.calls += 1;
        replies.get(self.calls - 1).cloned().flatten().ok_or_else(|| error!("no reply"))
    }
}

impl Controller for Replay<'_> {
    fn show(&mut self, with_others: bool) -> Result<ClusterView> {
        self.call(if with_others { Call::Count } else { Call::Look }, None)
    }

    fn update(&mut self, change: Change) -> Result<()> {
        let call = if matches!(change, Change::Resume) { Call::Resume } else { Call::Update };
        self.call(call, Some(change)).map(drop)
    }

    fn forgives_crashes(&mut self) -> Result<bool> {
        self.call(Call::Configuration, None).map(|_| self.slurm.forgives_crashes)
    }

    fn pause(&mut self) {}

    fn has_time(&self) -> bool {
        true
    }
}
