//! Collects one node's fields from a parser, validates them, and adds the node to the totals.

use super::cluster::Cluster;
use super::features::FeatureFilter;
use super::record::{Field, Record};
use crate::error::{Error, Result, error};
use crate::limits;
use crate::slurm::collector::Context;
use crate::text::{Lossy, Message, message, put};

const LONGEST_NAME_SHOWN: usize = 64;

pub struct ClusterBuilder<'a, 'c> {
    cluster: &'a mut Cluster,
    features: &'a mut FeatureFilter,
    context: &'a mut Context<'c>,
    record: Record,
    records: usize,
}

impl<'a, 'c> ClusterBuilder<'a, 'c> {
    /// Empties the cluster.
    pub fn new(
        cluster: &'a mut Cluster,
        features: &'a mut FeatureFilter,
        context: &'a mut Context<'c>,
    ) -> Self {
        cluster.clear();
        features.clear();
        Self { cluster, features, context, record: Record::default(), records: 0 }
    }

    pub fn record(&mut self) -> &mut Record {
        &mut self.record
    }

    pub fn set(&mut self, field: Field, text: &[u8]) -> Result<()> {
        let record = &mut self.record;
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
        if self.record.is_too_long {
            return Err(self.about_node(limits::TEXT.exceeded()));
        }
        let fault = match self.record.cpus() {
            None => Some("is incomplete or garbled; left out"),
            Some(cpus) if !self.cluster.add(&self.record, cpus)? => {
                Some("is listed twice; left out")
            }
            Some(_) if self.cluster.detail.resources && self.record.memory().is_none() => {
                Some("does not show its memory")
            }
            Some(_) => None,
        };
        if let Some(fault) = fault {
            self.count_fault(fault);
        }
        self.record.clear();
        Ok(())
    }

    /// Puts the name of the node that is being scanned in front of an error.
    pub fn about_node(&self, error: Error) -> Error {
        error.at(&self.current_node())
    }

    /// Warns if the last node is down or drained but has no reason, which hardly ever happens. That
    /// is the only sign of saved text that was truncated just before the reason.
    pub fn warn_if_reason_missing(&mut self) {
        let record = &self.record;
        if record.states.is_down() && !record.has(Field::Reason) {
            self.count_fault("lacks its reason; is the text cut off?");
        }
    }

    pub fn finish(self) -> Result<()> {
        let totals = &self.cluster.totals;
        // Fail if every record was invalid, because totals of zero would look like an empty cluster.
        if totals.nodes == 0 && self.records > 0 {
            return Err(error!(
                "no node's record is complete; JSON must be of API v0.0.37 or later"
            ));
        }
        if totals.gpus.use_unknown {
            let remedy = "use scontrol -d show nodes";
            put!(self.context.skip_values(1), "the GPUs in use are not shown; {}", remedy);
        }
        Ok(())
    }

    fn count_fault(&mut self, fault: &str) {
        let node = self.current_node();
        put!(self.context.skip_values(1), "{} {}", node, fault);
    }

    /// Names the record that is being scanned, for a message.
    fn current_node(&self) -> Message {
        let (words, name) = match (&self.record.name[..], self.cluster.last_name()) {
            ([], None) => return message!("a record without a name"),
            ([], Some(previous)) => ("the record after node", previous),
            (name, _) => ("node", name),
        };
        message!("{} {}", words, Lossy(&name[..name.len().min(LONGEST_NAME_SHOWN)]))
    }
}
