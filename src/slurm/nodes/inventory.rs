//! The generic resources of one node, by name and type, and how much of each is in use.

use super::record::Record;
use crate::error::Result;
use crate::limits;
use crate::slurm::gres::{self, GPU};
use crate::slurm::names::{Table, split_key};

#[derive(Default)]
pub struct Inventory {
    /// The key is a name and a type, such as `gpu` and `a100`.
    by_type: Table<Amounts>,
}

/// The amounts of one resource. An amount is `None` if the input does not show it.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub total: u64,
    pub used: Option<u64>,
    /// The number of GPUs that have shards or MPS in use.
    pub shared: Option<u64>,
}

impl Default for Amounts {
    fn default() -> Self {
        Self { total: 0, used: Some(0), shared: Some(0) }
    }
}

/// Selects one field of `Amounts`.
type Figure = fn(&mut Amounts) -> &mut Option<u64>;
const USED: Figure = |amounts| &mut amounts.used;
const SHARED: Figure = |amounts| &mut amounts.shared;

impl Inventory {
    /// Replaces the contents with the resources of a valid record.
    pub fn read(&mut self, record: &Record) -> Result<()> {
        self.by_type.clear();
        let mut has_shares = false;
        for entry in gres::entries(&record.gres) {
            has_shares |= entry.is_share_of_gpu();
            if let Some(count) = entry.count.filter(|&count| count > 0) {
                let amounts = self.by_type.entry(&[entry.name, entry.kind], &limits::INPUT)?;
                amounts.total = amounts.total.saturating_add(count);
            }
        }
        let gpus = record.gpus();
        let is_only_in_tres = gpus.total > 0 && self.iter().all(|(name, ..)| name != GPU);
        if is_only_in_tres {
            self.by_type.entry(&[GPU, b""], &limits::INPUT)?.total = gpus.total;
        }
        match record.gres_in_use().filter(|_| !is_only_in_tres) {
            Some(list) => {
                for entry in gres::entries(list).filter(|entry| entry.count != Some(0)) {
                    self.add_in_use(entry.name, entry.kind, USED, entry.units_in_use());
                    if entry.is_share_of_gpu() {
                        self.add_in_use(GPU, entry.kind, SHARED, entry.gpus_in_use());
                    }
                }
            }
            // Fall back to TRES, which may show how many GPUs are allocated, but not of which type.
            None => {
                for (key, amounts) in self.by_type.iter_mut() {
                    amounts.used = Some(0).filter(|_| split_key(key).0 == GPU);
                    amounts.shared = Some(0).filter(|_| !has_shares);
                }
                if gpus.allocated != Some(0) {
                    self.add_in_use(GPU, b"", USED, gpus.allocated);
                }
            }
        }
        Ok(())
    }

    /// Each name and type, with its amounts.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8], &Amounts)> {
        self.by_type.iter().map(|(key, amounts)| {
            let (name, kind) = split_key(key);
            (name, kind, amounts)
        })
    }

    /// Adds an amount in use to the resource with this name and type.
    ///
    /// Slurm may give a type in one of its lists and not in the other. That does no harm if the
    /// node has only one type. If it has several, the amount is unknown for all of them.
    fn add_in_use(&mut self, name: &[u8], kind: &[u8], figure: Figure, amount: Option<u64>) {
        let mut types = 0;
        let mut is_listed = false;
        for (_, own_kind, _) in self.iter().filter(|(own_name, ..)| *own_name == name) {
            types += 1;
            is_listed |= own_kind == kind;
        }
        for (key, amounts) in self.by_type.iter_mut() {
            let (own_name, own_kind) = split_key(key);
            let figure = figure(amounts);
            if own_name == name && (own_kind == kind || types == 1) {
                *figure = figure.zip(amount).and_then(|(sum, amount)| sum.checked_add(amount));
            } else if own_name == name && !is_listed {
                *figure = None;
            }
        }
    }
}
