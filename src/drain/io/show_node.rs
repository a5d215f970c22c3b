//! Scans `scontrol show node` for the state of this node, and counts the other nodes that we have drained.

use crate::drain::rules::node::{ClusterView, Holder, Node, Partition};
use crate::error::{Result, error};
use crate::limits;
use crate::scan::cursor::{Cursor, number, split_last};
use crate::scan::lines::Lines;
use crate::scan::window::Window;
use crate::slurm::nodes::state::States;
use crate::slurm::nodes::{REASON_INDENT, reason::signed};

#[derive(Default)]
struct Record {
    is_own: bool,
    node: Node,
    has_state: bool,
    partitions: Vec<u8>,
    /// A reason or a comment has begun, so the lines to come may imitate any field.
    is_in_free_text: bool,
}

pub fn scan(window: &mut Window, name: &[u8]) -> Result<ClusterView> {
    let mut lines = Lines::new(window);
    let mut record = None::<Record>;
    let mut own = None::<Record>;
    let mut others_held = 0;
    let mut partitions: Vec<(Vec<u8>, Partition)> = Vec::new();
    loop {
        let line = lines.next()?.map(|line| line.text);
        let mut start = Cursor::new(line.unwrap_or_default());
        if let Some(line) = line
            && !start.eat("NodeName=")
        {
            if let Some(record) = &mut record {
                record.add(line);
            }
            continue;
        }
        let next = Record { is_own: start.word() == Some(name), ..Record::default() };
        if let Some(ended) = record.replace(next).filter(|ended| ended.has_state) {
            let held = u64::from(!ended.is_own && ended.node.holder() == Holder::Us);
            others_held += held;
            for name in ended.partitions() {
                let index = partitions.iter().position(|(known, _)| known == name);
                let index = index.unwrap_or_else(|| {
                    partitions.push((name.to_vec(), Partition::default()));
                    partitions.len() - 1
                });
                partitions[index].1.size += 1;
                partitions[index].1.others_held += held;
            }
            limits::PARTITIONS.allow(partitions.len())?;
            if ended.is_own {
                own.get_or_insert(ended);
            }
        }
        if line.is_none() {
            break;
        }
    }
    let own = own.ok_or_else(|| error!("this node is not in the output"))?;
    partitions.retain(|(name, _)| own.partitions().any(|partition| partition == name));
    let partitions = partitions.into_iter().map(|(_, partition)| partition).collect();
    Ok(ClusterView { node: own.node, others_held, partitions })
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
            self.node.reason_time =
                split_last(text, "@").and_then(|(_, time)| number(time.strip_suffix(b"]")?));
        } else if cursor.eat("Comment=") || cursor.eat("Extra=") {
            self.is_in_free_text = true;
        } else if cursor.eat("State=") {
            let mut states = States::default();
            self.has_state = cursor.word().is_some_and(|words| states.add(words));
            self.node.states = states.mask;
        } else if cursor.eat("NextState=") {
            self.node.next_state = cursor.word().unwrap_or_default().into();
        } else if cursor.eat("BootTime=") {
            self.node.boot_time = cursor.word().and_then(number);
        } else if cursor.eat("Partitions=") {
            self.partitions = cursor.word().unwrap_or_default().into();
        }
    }

    fn partitions(&self) -> impl Iterator<Item = &[u8]> {
        self.partitions.split(|&byte| byte == b',')
    }
}
