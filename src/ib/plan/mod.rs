//! What `--plan` says that this node should have.

#[cfg(feature = "formats")]
mod cells;
#[cfg(feature = "formats")]
mod file;
#[cfg(feature = "formats")]
pub mod scanner;

#[cfg(feature = "formats")]
pub use self::file::PlanFile;
use super::link::LinkLayer;
use super::peer::{FarEnd, PeerName};
use crate::text::Message;

/// The columns of `ib --format csv`. A plan has any of them, in any order.
pub const COLUMNS: [&str; 14] = [
    "host",
    "device",
    "port",
    "pci_address",
    "guid",
    "link_layer",
    "state",
    "rate",
    "firmware",
    "switch",
    "switch_guid",
    "switch_port",
    "link_errors",
    "link_downs",
];

#[derive(Clone)]
pub struct PlanConfig {
    pub path: &'static str,
    /// The names of this node, each cut at its first dot.
    pub hosts: Vec<Vec<u8>>,
    /// Rows of another layer expect nothing.
    pub link_layer: Option<LinkLayer>,
}

#[derive(Default)]
pub struct Plan {
    /// There are none if the plan has an error.
    pub ports: Vec<PlannedPort>,
    pub error: Option<Message>,
}

/// A value that is empty or zero is not checked.
#[derive(Clone, Default)]
pub struct PlannedPort {
    /// The number of its row in the file, for messages.
    pub row: usize,
    pub device: PeerName,
    pub pci_address: PeerName,
    pub number: u32,
    pub layer: Option<LinkLayer>,
    pub megabits: u64,
    pub firmware: PeerName,
    pub far_end: FarEnd,
}

impl Plan {
    /// Gives a switch that has no name of its own the one that the plan has for its GUID.
    pub fn named(&self, found: &FarEnd) -> FarEnd {
        let mut planned = self.ports.iter().map(|port| &port.far_end);
        match planned.find(|planned| planned.guid == found.guid && planned.has_own_name()) {
            Some(planned) if !found.has_own_name() => {
                FarEnd { port: found.port, ..planned.clone() }
            }
            _ => found.clone(),
        }
    }
}

impl PlannedPort {
    pub fn far_end(&self) -> Option<&FarEnd> {
        Some(&self.far_end).filter(|&far_end| *far_end != FarEnd::default())
    }
}
