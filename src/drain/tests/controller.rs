//! A fake slurmctld, and a way to interleave the calls of many hooks to it.

use crate::drain::action::{Change, Controller, Run};
use crate::drain::health::Health;
use crate::drain::log::Log;
use crate::drain::memory::Memory;
use crate::drain::node::{ClusterView, Node};
use crate::drain::options::Options;
use crate::error::{Result, error};
use crate::slurm::nodes::state::{DOWN, DRAIN, FAIL, REBOOT_ISSUED, REBOOT_REQUESTED};

pub struct Slurm {
    pub nodes: Vec<Node>,
    pub calls: usize,
}

/// Whether a call to Slurm succeeds, or loses its request or its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Answered,
    RequestLost,
    ReplyLost,
}

/// A hook that is partway through its calls to Slurm. Each step reruns the hook from the start,
/// replays the replies that it has already had, and lets only its next call reach Slurm.
pub struct PendingHook {
    pub node: usize,
    health: Health,
    memory: Memory,
    options: Options,
    replies: Vec<Option<ClusterView>>,
}

struct Replay<'a> {
    slurm: &'a mut Slurm,
    node: usize,
    replies: &'a mut Vec<Option<ClusterView>>,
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
    pub fn of(nodes: usize) -> Self {
        Self { nodes: vec![Node::default(); nodes], calls: 0 }
    }

    pub fn held(&self) -> usize {
        self.nodes.iter().filter(|node| is_ours(node)).count()
    }

    pub fn update(&mut self, index: usize, change: Change) {
        let node = &mut self.nodes[index];
        match change {
            Change::Drain(reason) | Change::Undo(Some(reason)) => {
                (node.states, node.reason) = (node.states | DRAIN, reason.into());
            }
            Change::Resume => *node = Node::default(),
            Change::Undo(None) => node.states &= !DRAIN,
        }
        if !node.has(DOWN | DRAIN | FAIL) {
            node.reason.clear();
        }
    }

    pub fn issue_reboot(&mut self, index: usize, next_state: &str) {
        let node = &mut self.nodes[index];
        if node.reason.is_empty() {
            node.reason = b"reboot requested".into();
        }
        node.reason.extend(b" : reboot issued");
        (node.states, node.next_state) =
            (node.states & !REBOOT_REQUESTED | DOWN | REBOOT_ISSUED, next_state.into());
    }

    pub fn register(&mut self, index: usize) {
        let node = &mut self.nodes[index];
        if node.has(REBOOT_ISSUED) {
            node.states &= !(DOWN | REBOOT_ISSUED);
            if !std::mem::take(&mut node.next_state).is_empty() || !node.has(DRAIN) {
                *node = Node::default();
            }
        }
    }
}

impl PendingHook {
    pub fn new(node: usize, health: Health, memory: &Memory, options: &Options) -> Self {
        Self { node, health, memory: memory.clone(), options: *options, replies: Vec::new() }
    }

    /// Returns the memory once the hook has ended, and whether it succeeded.
    pub fn step(&mut self, slurm: &mut Slurm, delivery: Delivery) -> Option<(Memory, bool)> {
        let (mut health, mut memory, known) =
            (self.health.clone(), self.memory.clone(), self.replies.len());
        let mut replay = Replay {
            slurm,
            node: self.node,
            replies: &mut self.replies,
            known,
            calls: 0,
            delivery,
        };
        let (options, log) = (&self.options, &mut Log::default());
        let result =
            Run { health: &mut health, memory: &mut memory, options, slurm: &mut replay, log }
                .settle();
        (replay.calls <= known + 1).then_some((memory, result.is_ok()))
    }

    pub fn finish(mut self, slurm: &mut Slurm) -> Memory {
        std::iter::repeat_with(|| self.step(slurm, Delivery::Answered)).flatten().next().unwrap().0
    }
}

impl Replay<'_> {
    fn call(&mut self, serve: impl FnOnce(&mut Slurm) -> ClusterView) -> Result<ClusterView> {
        if self.calls == self.known {
            self.slurm.calls += 1;
            let reply = (self.delivery != Delivery::RequestLost).then(|| serve(self.slurm));
            self.replies.push(reply.filter(|_| self.delivery == Delivery::Answered));
        }
        self.calls += 1;
        self.replies.get(self.calls - 1).cloned().flatten().ok_or_else(|| error!("no reply"))
    }
}

impl Controller for Replay<'_> {
    fn show(&mut self, _: bool) -> Result<ClusterView> {
        let index = self.node;
        self.call(|slurm| {
            let node = slurm.nodes[index].clone();
            let others_held = (slurm.held() - usize::from(is_ours(&node))) as u64;
            ClusterView { node, others_held, partition_size: slurm.nodes.len() as u64 }
        })
    }

    fn update(&mut self, change: Change) -> Result<()> {
        let index = self.node;
        let serve = |slurm: &mut Slurm| {
            slurm.update(index, change);
            ClusterView::default()
        };
        self.call(serve).map(drop)
    }

    fn pause(&mut self) {}

    fn has_time(&self) -> bool {
        true
    }
}
