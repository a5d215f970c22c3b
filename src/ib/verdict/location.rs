//! Finds each port of the plan among the node's ports.

use super::expectations::Expectations;
use super::inference::Scope;
use super::subject::Subject;
use crate::ib::plan::PlannedPort;
use crate::ib::sample::{Port, Sample};

/// A row of the plan, and where its port was found.
pub struct Planned {
    pub row: PlannedPort,
    pub location: Location,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    At(Subject),
    Missing,
    /// The port was not found, but may be on an adapter that could not be read.
    Unknown,
}

pub fn locate(
    row: &PlannedPort,
    sample: &Sample,
    expected: &Expectations,
    scope: Scope,
) -> Location {
    let by_address = !row.pci_address.is_empty();
    let mut may_be_unseen = !sample.device_list.is_complete();
    for (device_index, device) in sample.devices.iter().enumerate() {
        let is_same = if by_address {
            row.pci_address == *device.pci_address
        } else {
            row.device == *device.name
        };
        may_be_unseen |= !device.port_list.is_complete()
            && (is_same || (by_address && device.pci_address.is_empty()));
        // A port that has been switched to another layer is not the planned one.
        let is_of_layer = |port: &Port| {
            let wanted = row.layer.or(expected.link_layer);
            port.link.layer.zip(wanted).is_none_or(|(is, wanted)| is == wanted)
        };
        // A multi-plane adapter's sub-device has the same address, and ports of the same numbers.
        let is_it = |port: &Port| {
            port.number == row.number
                && is_of_layer(port)
                && (!by_address || scope.counts(device, port))
        };
        if is_same && let Some(port_index) = device.ports.iter().position(is_it) {
            return Location::At(Subject::Port(device_index, port_index));
        }
    }
    if may_be_unseen { Location::Unknown } else { Location::Missing }
}

/// The plan's rows for this port. There are two if one gives its device name and another its PCI address.
pub fn rows_of(planned: &[Planned], subject: Subject) -> impl Iterator<Item = &PlannedPort> {
    planned.iter().filter(move |it| it.location == Location::At(subject)).map(|it| &it.row)
}

/// What the flags and the plan together expect of a port. Returns `None` if it is not planned.
pub fn expectations_of(
    planned: &[Planned],
    subject: Subject,
    flags: &Expectations,
) -> Option<Expectations> {
    let mut expected = None;
    for row in rows_of(planned, subject) {
        let own = expected.get_or_insert(*flags);
        own.megabits = own.megabits.max(Some(row.megabits).filter(|&rate| rate > 0));
        own.link_layer = own.link_layer.or(row.layer);
    }
    expected
}
