//! The sums over the nodes of the cluster, of a partition, or with a type of GPU.

use super::inventory::Amounts;
use super::record::{Cpus, Resource};
use super::state::{STATE_GAUGES, STATUSES, States};

#[derive(Default)]
pub struct Totals {
    pub nodes: u64,
    pub by_state: [u64; STATE_GAUGES.len()],
    pub by_status: [u64; STATUSES.len()],
    pub cpus: Pool,
    /// The CPUs that a job could be given now.
    pub cpus_available: u64,
    pub gpus: Pool,
}

#[derive(Default)]
pub struct Pool {
    pub total: u64,
    pub allocated: u64,
    pub idle: u64,
    /// Not allocated, but on a node that is down or drained.
    pub other: u64,
    /// Some node does not show what is allocated, so only `total` is valid.
    pub use_unknown: bool,
}

/// The GPUs of one type. Each is counted once.
#[derive(Default)]
pub struct Gpus {
    allocated: u64,
    shared: u64,
    available: u64,
    unavailable: u64,
    /// Some node does not show which of its GPUs are in use.
    use_unknown: bool,
}

impl Totals {
    /// `is_down` decides whether the node's spare CPUs and GPUs count as `other`.
    pub fn add(&mut self, states: &States, cpus: Cpus, gpus: Resource, is_down: bool) {
        self.nodes += 1;
        for (count, (mask, ..)) in self.by_state.iter_mut().zip(&STATE_GAUGES) {
            *count += u64::from(states.mask & mask != 0);
        }
        self.by_status[states.status()] += 1;
        self.cpus.add(Resource { total: cpus.total, allocated: Some(cpus.allocated) }, is_down);
        self.gpus.add(gpus, is_down);
        if states.takes_jobs() {
            self.cpus_available += cpus.effective.saturating_sub(cpus.allocated);
        }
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

impl Gpus {
    pub fn add(&mut self, amounts: &Amounts, takes_jobs: bool) {
        let Some((used, shared)) = amounts.used.zip(amounts.shared) else {
            self.use_unknown = true;
            return;
        };
        let allocated = used.min(amounts.total);
        let shared = shared.min(amounts.total - allocated);
        self.allocated += allocated;
        self.shared += shared;
        *(if takes_jobs { &mut self.available } else { &mut self.unavailable }) +=
            amounts.total - allocated - shared;
    }

    /// Each status with its count, unless the counts are unknown.
    pub fn by_status(&self) -> Option<[(&'static str, u64); 4]> {
        (!self.use_unknown).then_some([
            ("allocated", self.allocated),
            ("shared", self.shared),
            ("available", self.available),
            ("unavailable", self.unavailable),
        ])
    }
}
