//! Parses `scontrol show node` for the state of this node, and counts the other nodes that we have drained.

use super::reason;
use crate::error::{Result, error};
use crate::limits;
use crate::scan::cursor::Cursor;
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::slurm::nodes::state::{
    DOWN, DRAIN, FAIL, Mask, POWERED_DOWN, REBOOT_ISSUED, REBOOT_REQUESTED, States,
};
use crate::slurm::nodes::{REASON_INDENT, reason::signed};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub states: Mask,
    /// The reason without Slurm's ` [user@time]`. Empty if the node has none.
    pub reason: Vec<u8>,
    /// The state that `scontrol reboot` will set after the reboot, such as `RESUME`. May be empty.
    pub next_state: Vec<u8>,
}

/// Who keeps a node out of service.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    /// The node is in service, or will be after its reboot.
    Nobody,
    Us,
    SomeoneElse,
}

/// The result of one query to Slurm: this node, and the counts that `--limit` needs.
#[derive(Clone, Default)]
pub struct ClusterView {
    pub node: Node,
    /// The number of other nodes that this tool keeps drained.
    pub others_held: u64,
    /// The size of this node's smallest partition, without the nodes that are powered down.
    pub partition_size: u64,
}

#[derive(Default)]
struct Record {
    is_own: bool,
    node: Node,
    has_state: bool,
    partitions: Vec<u8>,
    /// A reason or a comment has begun, so the lines to come may imitate any field.
    is_in_free_text: bool,
}

impl Node {
    pub fn has(&self, states: Mask) -> bool {
        self.states & states != 0
    }

    pub fn has_reboot(&self) -> bool {
        self.has(REBOOT_REQUESTED | REBOOT_ISSUED)
    }

    pub fn holder(&self) -> Holder {
        let is_sealed = reason::unsealed(&self.reason).is_some();
        if is_sealed && self.has(DRAIN) {
            Holder::Us
        } else if reason::is_of_reboot(&self.reason)
            || (is_sealed && self.has(REBOOT_ISSUED))
            || ((is_sealed || self.reason.is_empty()) && !self.has(DOWN | DRAIN | FAIL))
        {
            Holder::Nobody
        } else {
            Holder::SomeoneElse
        }
    }
}

impl ClusterView {
    pub fn scan(window: &mut Window, name: &[u8]) -> Result<Self> {
        let (mut lines, mut record) = (Lines::new(window), None::<Record>);
        let (mut own, mut others_held) = (None::<Record>, 0);
        let mut sizes: Vec<(Vec<u8>, u64)> = Vec::new();
        loop {
            let line = lines.next()?.map(|line| line.text);
            let mut start = Cursor::new(line.unwrap_or_default());
            if let Some(line) = line
                && !start.eat("NodeName=")
            {
                record.iter_mut().for_each(|record| record.add(line));
                continue;
            }
            let next = Record { is_own: start.word() == Some(name), ..Record::default() };
            if let Some(ended) = record.replace(next).filter(|ended| ended.has_state) {
                for partition in ended.partitions().filter(|_| !ended.node.has(POWERED_DOWN)) {
                    match sizes.iter_mut().find(|(known, _)| known == partition) {
                        Some((_, size)) => *size += 1,
                        None => sizes.push((partition.to_vec(), 1)),
                    }
                }
                limits::PARTITIONS.allow(sizes.len())?;
                if ended.is_own {
                    own.get_or_insert(ended);
                } else {
                    others_held += u64::from(ended.node.holder() == Holder::Us);
                }
            }
            if line.is_none() {
                break;
            }
        }
        let own = own.ok_or_else(|| error!("this node is not in the output"))?;
        sizes.retain(|(name, _)| own.partitions().any(|partition| partition == name));
        let partition_size = sizes.iter().map(|&(_, size)| size).min().unwrap_or(0);
        Ok(Self { node: own.node, others_held, partition_size })
    }
}

impl Record {
    fn add(&mut self, line: &[u8]) {
        let mut cursor = Cursor::new(line);
        let indent = cursor.take_while(|byte| byte == b' ').len();
        if self.is_in_free_text {
            // Someone has added a line to the reason. The newline breaks the checksum, so it is not ours.
            if indent >= REASON_INDENT && !self.node.reason.is_empty() {
                self.node.reason.push(b'\n');
            }
        } else if cursor.eat("Reason=") {
            let text = cursor.rest();
            (self.node.reason, self.is_in_free_text) =
                (signed(text, false).unwrap_or(text).into(), true);
        } else if cursor.eat("Comment=") || cursor.eat("Extra=") {
            self.is_in_free_text = true;
        } else if cursor.eat("State=") {
            let mut states = States::default();
            self.has_state = cursor.word().is_some_and(|words| states.add(words));
            self.node.states = states.mask;
        } else if cursor.eat("NextState=") {
            self.node.next_state = cursor.word().unwrap_or_default().into();
        } else if cursor.eat("Partitions=") {
            self.partitions = cursor.word().unwrap_or_default().into();
        }
    }

    fn partitions(&self) -> impl Iterator<Item = &[u8]> {
        self.partitions.split(|&byte| byte == b',')
    }
}
