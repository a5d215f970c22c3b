//! Counts the healthy ports.
//!
//! What could not be read makes a port neither healthy nor unhealthy. So the number of healthy ports
//! is a range, and the status is certain only if the whole range is on one side of what is expected.

use super::expectations::Expectations;
use crate::ib::sample::{Device, Doubt, Function, Port, Sample};

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub expected: u64,
    /// This many ports are certain to be healthy.
    pub at_least: u64,
    at_most: u64,
    /// This many ports would be healthy if they were up and fast enough.
    pub candidates: u64,
    /// There may be this many more, on adapters that could not be read.
    unseen: u64,
    /// No port has a link of its own, as in a virtual machine, so those that share one count.
    is_of_shared_links: bool,
}

impl Count {
    /// A port that shares a link counts only if no port of the expected layer has its own.
    /// Otherwise 64 virtual functions of one adapter would make up for a dead second one.
    pub(super) fn of(sample: &Sample, expected: &Expectations) -> Self {
        let mut own = Self { expected: expected.ports.unwrap_or(1), ..Self::default() };
        let mut shared = Self { is_of_shared_links: true, ..own };
        let mut has_own_link = false;
        for (device, port) in sample.ports() {
            let (is_own, is_usable) = (device.has_own_link(port), device.is_usable());
            let conditions = [expected.has_healthy_link(port), is_usable];
            let may_be_healthy = !conditions.contains(&Some(false));
            // A link of Fabric Manager's leads to the NVSwitches, and not to the fabric.
            let is_adapter = matches!(device.doubt, None | Some(Doubt::UnlikelyManaged));
            let may_be_virtual = is_own && device.doubt == Some(Doubt::Unreadable);
            let count = if is_own { &mut own } else { &mut shared };
            count.at_least += u64::from(is_adapter && conditions == [Some(true); 2]);
            count.at_most += u64::from(may_be_healthy);
            count.candidates += u64::from(!expected.is_of_other_layer(port));
            shared.at_most += u64::from(may_be_virtual && may_be_healthy);
            has_own_link |=
                is_own && !may_be_virtual && expected.has_expected_layer(port) == Some(true);
        }
        let [of_physical, of_virtual] = [true, false].map(|kind| ports_of_largest(sample, kind));
        for device in sample.devices.iter().filter(|device| !device.port_list.is_complete()) {
            let (count, largest) = match device.function {
                Function::Physical => (&mut own, of_physical),
                _ => (&mut shared, of_virtual),
            };
            let ports = largest.max(device.port_count as u64);
            count.add_unseen(ports.saturating_sub(device.ports.len() as u64));
        }
        if !sample.device_list.is_complete() {
            own.add_unseen(of_physical.saturating_mul(sample.unread_devices.max(1)));
        }
        if has_own_link {
            own
        } else if own.candidates > 0 || own.at_most > 0 {
            Self { at_least: 0, at_most: own.at_most.max(shared.at_most), ..own }
        } else {
            shared
        }
    }

    fn add_unseen(&mut self, ports: u64) {
        self.unseen = self.unseen.saturating_add(ports);
        self.at_most = self.at_most.saturating_add(ports);
    }

    /// The number of healthy ports, if that is known.
    pub fn healthy(&self) -> Option<u64> {
        (self.at_least == self.at_most).then_some(self.at_least)
    }

    /// Whether the port is among those from which the healthy ones are counted.
    pub fn includes(&self, device: &Device, port: &Port) -> bool {
        self.is_of_shared_links || device.has_own_link(port)
    }

    /// There are certainly too few healthy ports.
    pub(super) fn is_short(&self) -> bool {
        self.at_most < self.expected
    }

    /// There may or may not be enough healthy ports.
    pub(super) fn is_open(&self) -> bool {
        self.at_least < self.expected && !self.is_short()
    }

    pub(super) fn missing(&self) -> u64 {
        self.expected.saturating_sub(self.candidates).saturating_sub(self.unseen)
    }
}

/// An adapter that cannot be read is taken to have no more ports than this. If it could have any
/// number, it would hide seven dead ports beside it. With no readable adapter there is no limit.
fn ports_of_largest(sample: &Sample, is_physical: bool) -> u64 {
    let mut largest = 0;
    for device in sample.devices.iter().filter(|device| device.port_list.is_complete()) {
        let representors = device.ports.iter().filter(|port| port.is_representor).count();
        if (device.function == Function::Physical) == is_physical {
            largest = largest.max(device.port_count.saturating_sub(representors) as u64);
        }
    }
    if largest > 0 { largest } else { u64::MAX }
}
