//! A made-up slurmctld, and a way to let many hooks talk to it at the same time.

use crate::drain::action::{Change, Controller, Run};
use crate::drain::health::Health;
use crate::drain::log::Log;
use crate::drain::memory::Memory;
use crate::drain::node::{Census, Node};
use crate::drain::options::Options;
use crate::error::{Result, error};
use crate::slurm::nodes::state::{DOWN, DRAIN, FAIL, REBOOT_ISSUED, REBOOT_REQUESTED};

pub struct Slurm {
    pub nodes: Vec<Node>,
    pub calls: usize,
}

/// What becomes of one call.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Answered,
    RequestLost,
    ReplyLost,
}

/// A hook that is in the middle of its talk with Slurm. Each step runs it again from its start,
/// gives it the replies that it has had, and lets only its next call reach Slurm.
pub struct Talk {
    pub node: usize,
    health: Health,
    memory: Memory,
    options: Options,
    replies: Vec<Option<Census>>,
}

struct Replay<'a> {
    slurm: &'a mut Slurm,
    node: usize,
    replies: &'a mut Vec<Option<Census>>,
    known: usize,
    calls: usize,
    fate: Fate,
}

/// This does not use the product's test of the seal.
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

impl Talk {
    pub fn new(node: usize, health: Health, memory: &Memory, options: &Options) -> Self {
        Self { node, health, memory: memory.clone(), options: *options, replies: Vec::new() }
    }

    /// Returns the memory once the hook has ended, and whether it succeeded.
    pub fn step(&mut self, slurm: &mut Slurm, fate: Fate) -> Option<(Memory, bool)> {
        let (mut health, mut memory, known) =
            (self.health.clone(), self.memory.clone(), self.replies.len());
        let mut replay =
            Replay { slurm, node: self.node, replies: &mut self.replies, known, calls: 0, fate };
        let (options, log) = (&self.options, &mut Log::default());
        let result =
            Run { health: &mut health, memory: &mut memory, options, slurm: &mut replay, log }
                .settle();
        (replay.calls <= known + 1).then_some((memory, result.is_ok()))
    }

    pub fn finish(mut self, slurm: &mut Slurm) -> Memory {
        std::iter::repeat_with(|| self.step(slurm, Fate::Answered)).flatten().next().unwrap().0
    }
}

impl Replay<'_> {
    fn call(&mut self, serve: impl FnOnce(&mut Slurm) -> Census) -> Result<Census> {
        if self.calls == self.known {
            self.slurm.calls += 1;
            let reply = (self.fate != Fate::RequestLost).then(|| serve(self.slurm));
            self.replies.push(reply.filter(|_| self.fate == Fate::Answered));
        }
        self.calls += 1;
        self.replies.get(self.calls - 1).cloned().flatten().ok_or_else(|| error!("no reply"))
    }
}

impl Controller for Replay<'_> {
    fn show(&mut self, _: bool) -> Result<Census> {
        let index = self.node;
        self.call(|slurm| {
            let node = slurm.nodes[index].clone();
            let others_held = (slurm.held() - usize::from(is_ours(&node))) as u64;
            Census { node, others_held, partition_size: slurm.nodes.len() as u64 }
        })
    }

    fn update(&mut self, change: Change) -> Result<()> {
        let index = self.node;
        let serve = |slurm: &mut Slurm| {
            slurm.update(index, change);
            Census::default()
        };
        self.call(serve).map(drop)
    }

    fn pause(&mut self) {}

    fn has_time(&self) -> bool {
        true
    }
}
