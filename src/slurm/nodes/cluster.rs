//! The snapshot of all nodes.

use super::inventory::{Amounts, Inventory};
use super::record::{Cpus, Memory, Record};
use super::totals::{Gpus, Totals};
use crate::error::Result;
use crate::limits;
use crate::slurm::gres::GPU;
use crate::slurm::names::{Names, Table, Texts};

/// Which series are wanted for each node.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// The node's states, reason and features.
    pub states: bool,
    /// The node's CPUs, memory and generic resources.
    pub resources: bool,
}

#[derive(Default)]
pub struct Cluster {
    pub detail: Detail,
    pub totals: Totals,
    pub partitions: Table<Partition>,
    pub gpus_by_type: Table<Gpus>,
    pub gpus_by_partition_and_type: Table<Gpus>,
    /// The key is a node's name, and a resource such as `gpu:a100`.
    pub gres_by_node: Table<Amounts>,
    names: Names,
    /// `states` and `resources` each have one entry for each name, or are empty if `detail` omits them.
    states: Vec<NodeStates>,
    resources: Vec<NodeResources>,
    texts: Texts,
    /// Scratch space for the node that is being added, kept to reuse its buffers.
    inventory: Inventory,
    gres_type: Vec<u8>,
}

#[derive(Default)]
pub struct Partition {
    pub totals: Totals,
    /// The number of the last node added, so that a node that lists this partition twice counts once.
    last_node: u64,
}

/// The first three fields are indexes for [`Cluster::text`].
pub struct NodeStates {
    pub states: usize,
    pub reason: usize,
    pub features: usize,
    pub is_down: bool,
}

pub struct NodeResources {
    pub cpus: Cpus,
    pub memory: Option<Memory>,
}

impl Cluster {
    pub fn new(detail: Detail) -> Self {
        Self { detail, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.totals = Totals::default();
        self.partitions.clear();
        self.gpus_by_type.clear();
        self.gpus_by_partition_and_type.clear();
        self.gres_by_node.clear();
        self.names.clear();
        self.states.clear();
        self.resources.clear();
        self.texts.clear();
    }

    /// Each node's name with its states, if those are wanted.
    pub fn states(&self) -> impl Iterator<Item = (&[u8], &NodeStates)> {
        self.states.iter().enumerate().map(|(index, node)| (self.names.get(index), node))
    }

    /// Each node's name with its resources, if those are wanted.
    pub fn resources(&self) -> impl Iterator<Item = (&[u8], &NodeResources)> {
        self.resources.iter().enumerate().map(|(index, node)| (self.names.get(index), node))
    }

    pub fn text(&self, index: usize) -> &[u8] {
        self.texts.get(index)
    }

    pub fn last_name(&self) -> Option<&[u8]> {
        Some(self.names.get(self.names.count().checked_sub(1)?))
    }

    /// Adds a valid record. Returns false, and changes nothing, if the node was already added.
    pub fn add(&mut self, record: &Record, cpus: Cpus) -> Result<bool> {
        let (_, is_new) = self.names.insert(&[&record.name]);
        if !is_new {
            return Ok(false);
        }
        let states = &record.states;
        let gpus = record.gpus();
        self.totals.add(states, cpus, gpus, states.is_down());
        self.inventory.read(record)?;
        self.add_gpus(None, states.takes_jobs())?;
        for name in record.partitions() {
            let partition = self.partitions.entry(&[name], &limits::PARTITIONS)?;
            if std::mem::replace(&mut partition.last_node, self.totals.nodes) != self.totals.nodes {
                partition.totals.add(states, cpus, gpus, states.is_down_for_sinfo());
                self.add_gpus(Some(name), states.takes_jobs())?;
            }
        }
        if self.detail.states {
            self.states.push(NodeStates {
                states: self.texts.push(states.list()),
                reason: self.texts.push(&record.reason),
                features: self.texts.push(&record.features),
                is_down: states.is_down(),
            });
        }
        if self.detail.resources {
            self.resources.push(NodeResources { cpus, memory: record.memory() });
            self.add_gres(&record.name)?;
        }
        Ok(true)
    }

    /// Adds the inventory's GPUs to those of a partition, or else to those of the cluster.
    fn add_gpus(&mut self, partition: Option<&[u8]>, takes_jobs: bool) -> Result<()> {
        for (_, kind, amounts) in self.inventory.iter().filter(|(name, ..)| *name == GPU) {
            let gpus = match partition {
                Some(name) => self.gpus_by_partition_and_type.entry(&[name, kind], &limits::PAIRS),
                None => self.gpus_by_type.entry(&[kind], &limits::GPU_TYPES),
            };
            gpus?.add(amounts, takes_jobs);
        }
        Ok(())
    }

    fn add_gres(&mut self, node: &[u8]) -> Result<()> {
        for (name, kind, amounts) in self.inventory.iter() {
            name.clone_into(&mut self.gres_type);
            if !kind.is_empty() {
                self.gres_type.push(b':');
                self.gres_type.extend_from_slice(kind);
            }
            *self.gres_by_node.entry(&[node, &self.gres_type], &limits::INPUT)? = *amounts;
        }
        Ok(())
    }
}
