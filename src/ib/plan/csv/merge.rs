//! Adds up the rows for one port. For example, one may give the rate for all hosts, and another the switch for
//! this host.

use super::PlannedPort;
use crate::error::{Result, error};
use crate::limits;

/// Adds a port to those of one host.
pub fn add(ports: &mut Vec<PlannedPort>, mut port: PlannedPort) -> Result<()> {
    let is_shared = |own: &[u8], other: &[u8]| !own.is_empty() && own == other;
    while let Some(index) = ports.iter().position(|other| {
        other.number == port.number
            && (is_shared(&port.device, &other.device)
                || is_shared(&port.pci_address, &other.pci_address))
    }) {
        let other = ports.remove(index);
        let (far_end, other_end) = (&mut port.far_end, &other.far_end);
        // A message about the switch port must name the row that gave it.
        if other_end.has_port() && !far_end.has_port() {
            port.row = other.row;
        }
        let agrees = merge(&mut port.device, &other.device)
            && merge(&mut port.pci_address, &other.pci_address)
            && merge(&mut port.layer, &other.layer)
            && merge(&mut port.firmware, &other.firmware)
            && merge(&mut far_end.name, &other_end.name)
            && merge(&mut far_end.guid, &other_end.guid)
            && merge(&mut far_end.port, &other_end.port)
            && merge(&mut far_end.port_label, &other_end.port_label);
        if !agrees {
            return Err(error!("it is for the same port as row {}, and differs", other.row));
        }
        // A label is only shown, so the later one serves if they differ.
        merge(&mut port.cable, &other.cable);
        port.megabits = port.megabits.max(other.megabits);
        port.pcie = port.pcie.max(other.pcie);
    }
    ports.push(port);
    limits::PORTS.allow(ports.len())
}

/// Fills an empty value from the other. Returns false if both are given, and differ.
fn merge<T: Clone + Default + PartialEq>(own: &mut T, other: &T) -> bool {
    if *own == T::default() {
        own.clone_from(other);
    }
    own == other || *other == T::default()
}
