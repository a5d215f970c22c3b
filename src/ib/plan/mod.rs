//! What `--plan` says that this node should have.

#[cfg(feature = "full")]
mod cells;
#[cfg(feature = "full")]
mod file;
#[cfg(feature = "full")]
mod header;
#[cfg(feature = "full")]
pub mod scanner;

#[cfg(feature = "full")]
pub use self::file::PlanFile;
use super::link::LinkLayer;
use super::peer::{FarEnd, PeerName};
use crate::error::{Result, error};
use crate::limits;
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
    /// Rows for any other link layer are ignored.
    pub link_layer: Option<LinkLayer>,
}

#[derive(Default)]
pub struct Plan {
    /// Empty if the plan has an error.
    pub ports: Vec<PlannedPort>,
    pub error: Option<Message>,
    /// Why the plan may check less than its author expects.
    pub remark: Option<Message>,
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
    /// If the switch has no name of its own, returns it with the name that the plan gives for its GUID.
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

#[cfg(feature = "full")]
impl Plan {
    /// Adds a port, and merges it with earlier rows for the same port. For example, one row may give the rate
    /// for all hosts, and another the switch for this host.
    pub(super) fn add(&mut self, mut port: PlannedPort) -> Result<()> {
        let is_shared = |own: &[u8], other: &[u8]| !own.is_empty() && own == other;
        while let Some(index) = self.ports.iter().position(|other| {
            other.number == port.number
                && (is_shared(&port.device, &other.device)
                    || is_shared(&port.pci_address, &other.pci_address))
        }) {
            let other = self.ports.remove(index);
            let (far_end, other_end) = (&mut port.far_end, &other.far_end);
            let agrees = merge(&mut port.device, &other.device)
                && merge(&mut port.pci_address, &other.pci_address)
                && merge(&mut port.layer, &other.layer)
                && merge(&mut port.firmware, &other.firmware)
                && merge(&mut far_end.name, &other_end.name)
                && merge(&mut far_end.guid, &other_end.guid)
                && merge(&mut far_end.port, &other_end.port);
            if !agrees {
                let error = error!("it is for the same port as row {}, and differs", other.row);
                return Err(error.remedy("give each row its host, in a column named host"));
            }
            port.megabits = port.megabits.max(other.megabits);
        }
        self.ports.push(port);
        limits::PORTS.allow(self.ports.len())
    }
}

/// Fills an empty value from the other. Returns false if both are given, and differ.
#[cfg(feature = "full")]
fn merge<T: Clone + Default + PartialEq>(own: &mut T, other: &T) -> bool {
    if *own == T::default() {
        own.clone_from(other);
    }
    own == other || *other == T::default()
}

impl PlannedPort {
    pub fn far_end(&self) -> Option<&FarEnd> {
        Some(&self.far_end).filter(|&far_end| *far_end != FarEnd::default())
    }
}
