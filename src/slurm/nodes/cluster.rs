//! The snapshot of all nodes, and the builder through which each record enters it.

use super::features::FeatureFilter;
use super::record::{Field, Record, Resource};
use super::state::{self, Mask, STATUSES};
use crate::error::{Error, Result, error};
use crate::limits;
use crate::slurm::collector::Context;
use crate::slurm::names::{Names, Texts};
use crate::text::{Lossy, Message, message, put};

const LONGEST_NAME_SHOWN: usize = 64;

/// Each gauge counts the nodes that have one of its states, so the gauges overlap.
#[rustfmt::skip]
pub const STATE_GAUGES: [(Mask, &str, &str); 14] = {
    use state::*;
    [
        (ALLOCATED, "nodes_alloc", "Nodes that are ALLOCATED."),
        (COMPLETING, "nodes_comp", "Nodes that are COMPLETING."),
        (DOWN, "nodes_down", "Nodes that are DOWN."),
        (DRAIN, "nodes_drain", "Nodes that are drained or draining."),
        (ERROR, "nodes_err", "Nodes in ERROR."),
        (FAIL, "nodes_fail", "Nodes that are failed or failing."),
        (IDLE, "nodes_idle", "Nodes that are IDLE, drained ones too."),
        (INVALID | INVALID_REG, "nodes_invalid", "Nodes with an invalid registration."),
        (MAINTENANCE, "nodes_maint", "Nodes in MAINTENANCE."),
        (MIXED, "nodes_mix", "Nodes that are MIXED."),
        (PLANNED, "nodes_planned", "Nodes that are PLANNED."),
        (REBOOT_REQUESTED | REBOOT_ISSUED, "nodes_reboot", "Nodes with a reboot requested or issued."),
        (RESERVED, "nodes_resv", "Nodes that are RESERVED."),
        (UNKNOWN, "nodes_unknown", "Nodes whose base state is UNKNOWN."),
    ]
};

#[derive(Default)]
pub struct Cluster {
    pub totals: Totals,
    per_node: bool,
    names: Names,
    /// There is one for each name, unless only totals are wanted.
    details: Vec<Details>,
    texts: Texts,
    record: Record,
}

/// What the series of one node need. The first three are indexes into the cluster's texts.
struct Details {
    states: usize,
    reason: usize,
    features: usize,
    is_down: bool,
}

#[derive(Default)]
pub struct Totals {
    pub nodes: u64,
    pub by_state: [u64; STATE_GAUGES.len()],
    pub by_status: [u64; STATUSES.len()],
    pub cpus: Pool,
    pub gpus: Pool,
}

#[derive(Default)]
pub struct Pool {
    pub total: u64,
    pub allocated: u64,
    pub idle: u64,
    /// These are spare, but their node is down or drained.
    pub other: u64,
    /// If some node does not show what is allocated, only the total can be trusted.
    pub use_unknown: bool,
}

pub struct Node<'a> {
    pub name: &'a [u8],
    pub states: &'a [u8],
    pub reason: &'a [u8],
    pub features: &'a [u8],
    pub is_down: bool,
}

pub struct ClusterBuilder<'a, 'c> {
    cluster: &'a mut Cluster,
    features: &'a mut FeatureFilter,
    context: &'a mut Context<'c>,
    records: usize,
}

impl Cluster {
    pub fn new(per_node: bool) -> Self {
        Self { per_node, ..Self::default() }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.details.iter().enumerate().map(|(index, details)| Node {
            name: self.names.get(index),
            states: self.texts.get(details.states),
            reason: self.texts.get(details.reason),
            features: self.texts.get(details.features),
            is_down: details.is_down,
        })
    }

    /// Names the record that is being scanned, for a message.
    fn current_node(&self) -> Message {
        let (words, name) = match (&self.record.name[..], self.names.count()) {
            ([], 0) => return message!("a record without a name"),
            ([], count) => ("the record after node", self.names.get(count - 1)),
            (name, _) => ("node", name),
        };
        message!("{} {}", words, Lossy(&name[..name.len().min(LONGEST_NAME_SHOWN)]))
    }

    /// Takes in the record, or says what is wrong with it.
    fn add(&mut self) -> std::result::Result<(), &'static str> {
        let Self { record, totals, .. } = self;
        let cpus = record.cpus().ok_or("incomplete or garbled")?;
        if !self.names.insert(&[&record.name]).1 {
            return Err("listed twice");
        }
        let is_down = record.states.is_down();
        totals.nodes += 1;
        for (count, (states, ..)) in totals.by_state.iter_mut().zip(STATE_GAUGES) {
            *count += u64::from(record.states.mask & states != 0);
        }
        totals.by_status[record.states.status()] += 1;
        totals.cpus.add(cpus, is_down);
        totals.gpus.add(record.gpus(), is_down);
        if self.per_node {
            self.details.push(Details {
                states: self.texts.push(record.states.list()),
                reason: self.texts.push(&record.reason),
                features: self.texts.push(&record.features),
                is_down,
            });
        }
        Ok(())
    }
}

impl Pool {
    fn add(&mut self, resource: Resource, is_down: bool) {
        let allocated = resource.allocated.unwrap_or(0);
        self.use_unknown |= resource.allocated.is_none();
        self.total += resource.total;
        self.allocated += allocated;
        *(if is_down { &mut self.other } else { &mut self.idle }) +=
            resource.total.saturating_sub(allocated);
    }
}

impl<'a, 'c> ClusterBuilder<'a, 'c> {
    /// Empties the cluster.
    pub fn new(
        cluster: &'a mut Cluster,
        features: &'a mut FeatureFilter,
        context: &'a mut Context<'c>,
    ) -> Self {
        cluster.totals = Totals::default();
        cluster.names.clear();
        cluster.details.clear();
        cluster.texts.clear();
        cluster.record.clear();
        features.clear();
        Self { cluster, features, context, records: 0 }
    }

    pub fn record(&mut self) -> &mut Record {
        &mut self.cluster.record
    }

    pub fn set(&mut self, field: Field, text: &[u8]) -> Result<()> {
        let record = &mut self.cluster.record;
        // Only the start of a reason is kept, so a reason may have any length.
        record.is_too_long |= text.len() > limits::TEXT.max && field != Field::Reason;
        if field == Field::Features && !record.is_too_long {
            self.features.append(&mut record.features, text, self.context.deadline)?;
            record.is_too_long = record.features.len() > limits::TEXT.max;
        }
        record.set(field, text);
        Ok(())
    }

    pub fn end_record(&mut self) -> Result<()> {
        self.records += 1;
        limits::NODES.allow(self.records)?;
        if self.cluster.record.is_too_long {
            return Err(self.about_node(limits::TEXT.exceeded()));
        }
        if let Err(fault) = self.cluster.add() {
            let node = self.cluster.current_node();
            put!(self.context.skip_values(1), "{} is {}; left out", node, fault);
        }
        self.cluster.record.clear();
        Ok(())
    }

    /// Puts the name of the node that is being scanned in front of an error.
    pub fn about_node(&self, error: Error) -> Error {
        error.at(&self.cluster.current_node())
    }

    /// Saved text that is cut off just before the last node's reason looks whole, except that a
    /// node which is down or drained hardly ever lacks a reason.
    pub fn doubt_missing_reason(&mut self) {
        let record = &self.cluster.record;
        if record.states.is_down() && !record.has(Field::Reason) {
            let node = self.cluster.current_node();
            put!(self.context.skip_values(1), "{} lacks its reason; is the text cut off?", node);
        }
    }

    pub fn finish(self) -> Result<()> {
        let totals = &self.cluster.totals;
        // Totals of zero would pass for an empty cluster.
        if totals.nodes == 0 && self.records > 0 {
            return Err(error!("no record is a whole node; JSON must be of API v0.0.37 or later"));
        }
        if totals.gpus.use_unknown {
            let remedy = "use scontrol -d show nodes";
            put!(self.context.skip_values(1), "the GPUs in use are not shown; {}", remedy);
        }
        Ok(())
    }
}
