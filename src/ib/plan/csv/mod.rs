//! Reads this node's rows of a plan from a CSV file.

mod cells;
mod file;
mod header;
pub mod scanner;

pub use self::file::PlanFile;
use super::{Plan, PlanSource, PlannedPort};
use crate::error::{Result, error};
use crate::ib::link::LinkLayer;
use crate::limits;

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

impl Plan {
    /// Adds a port, and merges it with earlier rows for the same port. For example, one row may give the rate
    /// for all hosts, and another the switch for this host.
    fn add(&mut self, mut port: PlannedPort) -> Result<()> {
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
fn merge<T: Clone + Default + PartialEq>(own: &mut T, other: &T) -> bool {
    if *own == T::default() {
        own.clone_from(other);
    }
    own == other || *other == T::default()
}
