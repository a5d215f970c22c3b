//! The generic resources of one node, by name and type, and how much of each is in use.

use super::record::Record;
use crate::error::Result;
use crate::limits;
use crate::slurm::gres::{self, GPU};
use crate::slurm::names::{Table, split_key};

#[derive(Default)]
pub struct Inventory {
    /// The key is a name and a type, such as `gpu` and `a100`.
    stocks: Table<Stock>,
}

/// A figure is `None` where the input does not tell it.
#[derive(Clone, Copy)]
pub struct Stock {
    pub total: u64,
    pub used: Option<u64>,
    /// The number of GPUs of which some shards or some MPS are in use.
    pub shared: Option<u64>,
}

impl Default for Stock {
    fn default() -> Self {
        Self { total: 0, used: Some(0), shared: Some(0) }
    }
}

/// Picks one figure of a stock.
type Figure = fn(&mut Stock) -> &mut Option<u64>;
const USED: Figure = |stock| &mut stock.used;
const SHARED: Figure = |stock| &mut stock.shared;

impl Inventory {
    /// Replaces the contents with the resources of a sound record.
    pub fn read(&mut self, record: &Record) -> Result<()> {
        self.stocks.clear();
        let mut has_shares = false;
        for entry in gres::entries(&record.gres) {
            has_shares |= entry.is_share_of_gpu();
            if let Some(count) = entry.count.filter(|&count| count > 0) {
                let stock = self.stocks.entry(&[entry.name, entry.kind], &limits::INPUT)?;
                stock.total = stock.total.saturating_add(count);
            }
        }
        let gpus = record.gpus();
        let is_only_in_tres = gpus.total > 0 && self.iter().all(|(name, ..)| name != GPU);
        if is_only_in_tres {
            self.stocks.entry(&[GPU, b""], &limits::INPUT)?.total = gpus.total;
        }
        match record.gres_in_use().filter(|_| !is_only_in_tres) {
            Some(list) => {
                for entry in gres::entries(list).filter(|entry| entry.count != Some(0)) {
                    self.credit(entry.name, entry.kind, USED, entry.units_in_use());
                    if entry.is_share_of_gpu() {
                        self.credit(GPU, entry.kind, SHARED, entry.gpus_in_use());
                    }
                }
            }
            // Only TRES is left. It may tell how many GPUs are allocated, but not which.
            None => {
                for (key, stock) in self.stocks.iter_mut() {
                    stock.used = Some(0).filter(|_| split_key(key).0 == GPU);
                    stock.shared = Some(0).filter(|_| !has_shares);
                }
                if gpus.allocated != Some(0) {
                    self.credit(GPU, b"", USED, gpus.allocated);
                }
            }
        }
        Ok(())
    }

    /// Each name and type, with its stock.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8], &Stock)> {
        self.stocks.iter().map(|(key, stock)| {
            let (name, kind) = split_key(key);
            (name, kind, stock)
        })
    }

    /// Adds an amount to the stock that it is about.
    ///
    /// Slurm may name a type in one of its lists and not in the other. That does no harm if the node
    /// has only one type. If it has several, the figure is unknown for all of them.
    fn credit(&mut self, name: &[u8], kind: &[u8], figure: Figure, amount: Option<u64>) {
        let (mut types, mut is_listed) = (0, false);
        for (_, own_kind, _) in self.iter().filter(|(own_name, ..)| *own_name == name) {
            types += 1;
            is_listed |= own_kind == kind;
        }
        for (key, stock) in self.stocks.iter_mut() {
            let ((own_name, own_kind), figure) = (split_key(key), figure(stock));
            if own_name == name && (own_kind == kind || types == 1) {
                *figure = figure.zip(amount).and_then(|(sum, amount)| sum.checked_add(amount));
            } else if own_name == name && !is_listed {
                *figure = None;
            }
        }
    }
}
