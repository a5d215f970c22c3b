//! Finds each port of the plan among the node's ports.

use super::expectations::Expectations;
use super::inference::Scope;
use super::subject::Subject;
use crate::ib::plan::PlannedPort;
use crate::ib::sample::{Device, Port, Sample};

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
    // A port that has been switched to another layer is not the planned one.
    let is_of_layer = |port: &Port| {
        let wanted = row.layer.or(expected.link_layer);
        port.link.layer.zip(wanted).is_none_or(|(is, wanted)| is == wanted)
    };
    for (device_index, device) in sample.devices.iter().enumerate() {
        let is_same = if by_address {
            row.pci_address == *device.pci_address
        } else {
            row.device == *device.name
        };
        may_be_unseen |= !device.port_list.is_complete()
            && (is_same || (by_address && device.pci_address.is_empty()));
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
    let is_by_interface = !by_address && sample.devices.iter().all(|it| row.device != *it.name);
    if is_by_interface {
        let is_it = |&(_, device, port): &(Subject, &Device, &Port)| {
            has_interface(port, &row.device)
                && (row.number == 1 || row.number == port.number)
                && is_of_layer(port)
                && scope.counts(device, port)
        };
        if let Some((subject, ..)) = Subject::ports(sample).find(is_it) {
            return Location::At(subject);
        }
        let may_hide_it = |device: &Device| {
            !device.port_list.is_complete()
                || (!device.reading.is_complete()
                    && device.ports.iter().any(|it| it.netdev.is_empty()))
        };
        may_be_unseen |= row.may_name_an_interface() && sample.devices.iter().any(may_hide_it);
    }
    if may_be_unseen { Location::Unknown } else { Location::Missing }
}

fn has_interface(port: &Port, name: &[u8]) -> bool {
    let membership = port.interface.as_ref().and_then(|interface| interface.member_of.as_ref());
    port.netdev == *name
        || membership.is_some_and(|it| it.name == *name)
        || port.bond().is_some_and(|bond| bond.members.iter().any(|member| member.name == *name))
}

/// A row that gives only a name, and one that gives only an address, may stand for the same missing port. So
/// this is true for as many of the former as there are of the latter.
pub fn may_be_counted_twice(planned: &[Planned], index: usize) -> bool {
    let Some(own) = planned.get(index) else { return false };
    let is_missing =
        |it: &&Planned| it.location == Location::Missing && it.row.number == own.row.number;
    let by_address = planned.iter().filter(is_missing).filter(|it| it.row.device.is_empty());
    let by_name =
        planned[..index].iter().filter(is_missing).filter(|it| it.row.pci_address.is_empty());
    own.location == Location::Missing
        && own.row.pci_address.is_empty()
        && by_name.count() < by_address.count()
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
