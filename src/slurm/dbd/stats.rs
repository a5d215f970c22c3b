//! The snapshot of slurmdbd's statistics. Times are in microseconds.

use crate::slurm::names::Names;
use crate::slurm::rpc::RpcStats;

#[derive(Default)]
pub struct Stats {
    /// When the counters were last reset, in Unix time.
    pub(super) since: Option<u64>,
    pub(super) clusters: Names,
    pub(super) rollups: Vec<Rollup>,
    pub(super) rpcs: RpcStats,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Internal,
    User,
    /// The number is an index into the clusters.
    Cluster(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Hour,
    Day,
    Month,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Last,
    Max,
    Mean,
    Total,
    Cycles,
    /// A Unix time in seconds, unlike the others.
    LastRun,
}

/// slurmdbd's timings for one kind of rollup, which sums job usage by hour, day or month.
pub struct Rollup {
    pub scope: Scope,
    pub period: Option<Period>,
    figures: Figures,
}

#[derive(Clone, Copy, Default)]
struct Figures {
    last: Option<u64>,
    max: Option<u64>,
    mean: Option<u64>,
    total: Option<u64>,
    cycles: Option<u64>,
    last_run: Option<u64>,
}

impl Stats {
    pub(super) fn clear(&mut self) {
        self.since = None;
        self.clusters.clear();
        self.rollups.clear();
        self.rpcs.clear();
    }
}

impl Rollup {
    pub fn new(scope: Scope, period: Option<Period>) -> Self {
        Self { scope, period, figures: Figures::default() }
    }

    /// Returns false, and keeps the first value, if the figure is there already.
    pub fn set(&mut self, figure: Figure, value: u64) -> bool {
        let place = match figure {
            Figure::Last => &mut self.figures.last,
            Figure::Max => &mut self.figures.max,
            Figure::Mean => &mut self.figures.mean,
            Figure::Total => &mut self.figures.total,
            Figure::Cycles => &mut self.figures.cycles,
            Figure::LastRun => &mut self.figures.last_run,
        };
        let is_new = place.is_none();
        place.get_or_insert(value);
        is_new
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        let Figures { last, max, mean, total, cycles, last_run } = self.figures;
        // Slurm does not count a cluster's first rollup, and prints zeros and a false mean for it.
        let is_counted = cycles.is_some_and(|cycles| cycles > 0);
        match figure {
            Figure::Last => last.filter(|_| is_counted),
            Figure::Max => max.filter(|_| is_counted),
            Figure::Mean => mean.filter(|_| is_counted),
            Figure::Total => total,
            Figure::Cycles => cycles,
            Figure::LastRun => last_run.filter(|&time| time > 0),
        }
    }
}
