//! The rules for `--plan`: each planned port must be there, with its firmware and its cable.

use super::count::Count;
use super::{Effect, Expectations, Gap, Inspection, Problem, Subject};
use crate::ib::link::{ACTIVE, ARMED, INIT};
use crate::ib::peer::{FarEnd, PeerName};
use crate::ib::plan::{Plan, PlannedPort};
use crate::ib::sample::{Device, Port, Sample};

/// Where a planned port was found.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    At(Subject),
    Missing,
    /// The port was not found, but may be on an adapter that could not be read.
    Unknown,
}

pub(super) fn locate(
    planned: &PlannedPort,
    sample: &Sample,
    expected: &Expectations,
    count: &Count,
) -> Location {
    let by_address = !planned.pci_address.is_empty();
    let mut may_be_unseen = !sample.device_list.is_complete();
    for (device_index, device) in sample.devices.iter().enumerate() {
        let is_same = if by_address {
            planned.pci_address == *device.pci_address
        } else {
            planned.device == *device.name
        };
        may_be_unseen |= !device.port_list.is_complete()
            && (is_same || (by_address && device.pci_address.is_empty()));
        // A port that has been switched to another layer is not the planned one.
        let is_of_layer = |port: &Port| {
            port.link
                .layer
                .zip(planned.layer.or(expected.link_layer))
                .is_none_or(|(is, wanted)| is == wanted)
        };
        // A multi-plane adapter's sub-device has the same address, and ports of the same numbers.
        let is_it = |port: &Port| {
            port.number == planned.number
                && is_of_layer(port)
                && (!by_address || count.includes(device, port))
        };
        if is_same && let Some(port_index) = device.ports.iter().position(is_it) {
            return Location::At(Subject::Port(device_index, port_index));
        }
    }
    if may_be_unseen { Location::Unknown } else { Location::Missing }
}

/// The plan's rows for this port. There are two if one gives its device name and another its PCI address.
pub fn rows_of<'a>(
    plan: &'a Plan,
    locations: &'a [Location],
    subject: Subject,
) -> impl Iterator<Item = &'a PlannedPort> {
    let located = plan.ports.iter().zip(locations);
    located.filter(move |(_, location)| **location == Location::At(subject)).map(|(port, _)| port)
}

/// What the flags and the plan together expect of a port. Returns `None` if it is not planned.
pub(super) fn expectations_of(
    plan: &Plan,
    locations: &[Location],
    subject: Subject,
    flags: &Expectations,
) -> Option<Expectations> {
    let mut expected = None;
    for planned in rows_of(plan, locations, subject) {
        let own = expected.get_or_insert(*flags);
        own.megabits = own.megabits.max(Some(planned.megabits).filter(|&rate| rate > 0));
        own.link_layer = own.link_layer.or(planned.layer);
    }
    expected
}

impl Inspection<'_> {
    pub(super) fn firmware(&mut self, plan: &Plan, device_index: usize, device: &Device) {
        let found = &device.identity.firmware;
        for port_index in 0..device.ports.len() {
            for planned in rows_of(plan, self.locations, Subject::Port(device_index, port_index)) {
                if planned.firmware.is_empty() {
                    continue;
                } else if found.is_empty() || !device.identity.coverage.is_complete() {
                    return self.report(Problem::NotChecked(Gap::Firmware), Effect::MayHideWarning);
                } else if planned.firmware != **found {
                    let found = PeerName::from_slice(found).unwrap_or_default();
                    let planned = planned.firmware.clone();
                    return self.report(Problem::WrongFirmware { found, planned }, Effect::Warns);
                }
            }
        }
    }

    pub(super) fn cable(&mut self, plan: &Plan, device: &Device, port: &Port) {
        let has_link = matches!(port.link.state, Some(INIT | ARMED | ACTIVE));
        for planned in rows_of(plan, self.locations, self.subject).filter_map(PlannedPort::far_end)
        {
            let (problem, effect) = match port
                .peer
                .as_ref()
                .map(|peer| is_planned(&plan.named(&peer.far_end()), planned))
            {
                Some(Some(true)) => continue,
                Some(Some(false)) => (Problem::Miscabled(planned.clone()), Effect::Warns),
                Some(None) => (Problem::NotChecked(Gap::SwitchName), Effect::MayHideWarning),
                None if !has_link => continue,
                None if device.may_have_peer(port) => {
                    (Problem::NotChecked(Gap::Cable), Effect::MayHideWarning)
                }
                None => (Problem::NotChecked(Gap::Cable), Effect::Remark),
            };
            return self.report(problem, effect);
        }
    }

    pub(super) fn missing_ports(&mut self, plan: &Plan) {
        for (index, _) in
            self.locations.iter().enumerate().filter(|(_, it)| **it == Location::Missing)
        {
            self.subject = Subject::Planned(index);
            self.report(Problem::Absent, Effect::CostsPort);
        }
        self.subject = Subject::Node;
        if let Some(error) = &plan.error {
            self.report(Problem::Note(error.clone()), Effect::HidesAnything);
        } else if let Some(remark) = &plan.remark {
            self.report(Problem::Note(remark.clone()), Effect::Remark);
        }
    }
}

/// Whether the far end matches the plan. Returns `None` if the plan gives a switch name but no GUID, and the
/// switch has no name of its own.
fn is_planned(found: &FarEnd, planned: &FarEnd) -> Option<bool> {
    if planned.port != 0 && planned.port != found.port {
        return Some(false);
    } else if planned.guid != 0 {
        return Some(planned.guid == found.guid);
    } else if planned.name.is_empty() {
        return Some(true);
    }
    // A plan may name a whole chassis, and leave out the module.
    let (name, wanted) = (found.short_name(), planned.short_name());
    let chassis = name.split(|&byte| byte == b'/').next().unwrap_or_default();
    found
        .has_own_name()
        .then(|| wanted.eq_ignore_ascii_case(&name) || wanted.eq_ignore_ascii_case(chassis))
}
