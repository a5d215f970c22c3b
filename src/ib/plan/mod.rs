//! What `--plan` says that this node should have.

#[cfg(feature = "full")]
pub mod csv;

use std::sync::Arc;

use super::link::LinkLayer;
use super::peer::{FarEnd, PeerName};
use super::sample::{PcieRate, Sample};
use crate::error::Error;
use crate::os::deadline::Deadline;

/// Gives the plan for each reading, since its file may change.
pub trait PlanSource: Send {
    fn current(&mut self, deadline: Deadline) -> Arc<Plan>;
}

#[derive(Default)]
pub struct Plan {
    /// Empty if the plan has an error.
    pub ports: Vec<PlannedPort>,
    pub error: Option<Error>,
    /// `None` if the plan does not tell: it has an error before any row that expects a port of this host, or
    /// it expects only ports of a link layer that a flag leaves out.
    pub needs_a_port: Option<bool>,
    /// The devices whose names look like a vendor's labels, and the plan for a node that has none of them.
    pub doubtful_names: Vec<PeerName>,
    pub without_them: Option<Box<Plan>>,
}

impl Plan {
    pub fn for_node(&self, sample: &Sample) -> &Self {
        let has = |name: &PeerName| sample.listed.iter().any(|it| *name == *it.name);
        self.without_them
            .as_deref()
            .filter(|_| !self.doubtful_names.iter().any(has))
            .unwrap_or(self)
    }
}

/// A value that is empty or zero is not checked.
#[derive(Clone, Default, PartialEq)]
pub struct PlannedPort {
    /// The number of its row in the file, for messages.
    pub row: usize,
    /// The name of its RDMA device, or of its network interface.
    pub device: PeerName,
    pub pci_address: PeerName,
    pub number: u32,
    pub layer: Option<LinkLayer>,
    pub megabits: u64,
    pub firmware: PeerName,
    pub pcie: PcieRate,
    pub far_end: FarEnd,
    /// The label on its cable.
    pub cable: PeerName,
}

/// If the switch has no name of its own, returns it with the name that `rows` give for its GUID.
pub fn named<'a>(rows: impl Iterator<Item = &'a PlannedPort>, found: &FarEnd) -> FarEnd {
    let mut planned = rows.map(|row| &row.far_end);
    match planned.find(|planned| planned.guid == found.guid && planned.has_own_name()) {
        Some(planned) if !found.has_own_name() => {
            FarEnd::new(found.guid, found.port, &planned.name)
        }
        _ => found.clone(),
    }
}

impl PlannedPort {
    /// Drivers put a `_` into the names of their devices, and none into those of their interfaces.
    pub fn may_name_an_interface(&self) -> bool {
        self.pci_address.is_empty() && !self.device.contains(&b'_')
    }

    pub fn far_end(&self) -> Option<&FarEnd> {
        Some(&self.far_end).filter(|&far_end| *far_end != FarEnd::default())
    }
}
