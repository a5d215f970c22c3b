//! Counts the healthy ports.
//!
//! A port that could not be read is neither healthy nor unhealthy. So the number of healthy ports is a range,
//! and the status is certain only if the whole range is on one side of the expected number.

use super::expectations::Expectations;
use super::plan::{Location, expectations_of};
use crate::ib::plan::Plan;
use crate::ib::sample::{Device, Doubt, Function, Port, Sample};

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub expected: u64,
    /// `expected` comes from `--expect-ports` or from the plan, and is not just the default of one.
    pub is_stated: bool,
    /// The plan names all the ports that are expected, so no other port matters.
    pub is_all_planned: bool,
    /// This many ports are certain to be healthy.
    pub at_least: u64,
    at_most: u64,
    /// This many ports would be healthy if they were up and fast enough.
    pub candidates: u64,
    /// Up to this many more ports may exist, on adapters that could not be read.
    unseen: u64,
    /// No port has its own link, as in a virtual machine, so the ports that share a link are counted.
    is_of_shared_links: bool,
}

impl Count {
    /// A port that shares a link counts only if no port of the expected layer has its own.
    /// Otherwise 64 virtual functions of one adapter would make up for a dead second one.
    pub(super) fn of(sample: &Sample, expected: &Expectations) -> Self {
        let mut own = Self {
            expected: expected.ports.unwrap_or(1),
            is_stated: expected.ports.is_some(),
            ..Self::default()
        };
        let mut shared = Self { is_of_shared_links: true, ..own };
        let mut has_own_link = false;
        for (device, port) in sample.ports() {
            let (is_own, [is_healthy, may_be_healthy]) =
                (device.has_own_link(port), health(device, port, expected));
            let may_be_virtual = is_own && device.doubt == Some(Doubt::Unreadable);
            let count = if is_own { &mut own } else { &mut shared };
            count.at_least += u64::from(is_healthy);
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

    /// Adjusts the count for `--plan`. No other port can make up for a planned one. So while a planned port
    /// is not healthy, other ports count only as far as `--expect-ports` asks for more than the plan has.
    pub(super) fn apply_plan(
        &mut self,
        plan: &Plan,
        locations: &[Location],
        sample: &Sample,
        flags: &Expectations,
    ) {
        let (mut planned, mut missing, mut of_planned) = (0, 0, [0_u64; 2]);
        let mut of_others = [self.at_least, self.at_most];
        for (index, location) in locations.iter().enumerate() {
            let health = match *location {
                Location::At(_) if locations[..index].contains(location) => continue,
                Location::At(subject) => {
                    let (Some(device), Some(port)) = (subject.device(sample), subject.port(sample))
                    else {
                        continue;
                    };
                    let counted =
                        health(device, port, flags).map(|it| it && self.includes(device, port));
                    of_others =
                        [0, 1].map(|bound| of_others[bound].saturating_sub(counted[bound].into()));
                    self.candidates += u64::from(!self.includes(device, port));
                    health(
                        device,
                        port,
                        &expectations_of(plan, locations, subject, flags).unwrap_or(*flags),
                    )
                }
                Location::Missing => [false; 2],
                Location::Unknown => [false, true],
            };
            planned += 1;
            missing += u64::from(*location == Location::Missing);
            of_planned = [0, 1].map(|bound| of_planned[bound] + u64::from(health[bound]));
        }
        self.expected = self.expected.max(planned);
        self.is_stated |= plan.error.is_none();
        self.is_all_planned = planned == self.expected && planned > 0;
        // Missing planned ports have their own findings, so `missing()` must not count them again.
        self.candidates += missing;
        let room = if of_planned[0] == planned { u64::MAX } else { self.expected - planned };
        [self.at_least, self.at_most] =
            [0, 1].map(|bound| of_planned[bound].saturating_add(of_others[bound].min(room)));
    }

    fn add_unseen(&mut self, ports: u64) {
        self.unseen = self.unseen.saturating_add(ports);
        self.at_most = self.at_most.saturating_add(ports);
    }

    /// The number of healthy ports, if that is known.
    pub fn healthy(&self) -> Option<u64> {
        (self.at_least == self.at_most).then_some(self.at_least)
    }

    /// Whether the port counts towards the number of healthy ports when it is healthy.
    pub fn includes(&self, device: &Device, port: &Port) -> bool {
        self.is_of_shared_links || device.has_own_link(port)
    }

    /// There are certainly too few healthy ports.
    pub(super) fn has_too_few(&self) -> bool {
        self.at_most < self.expected
    }

    /// There may or may not be enough healthy ports.
    pub(super) fn is_uncertain(&self) -> bool {
        self.at_least < self.expected && !self.has_too_few()
    }

    pub(super) fn missing(&self) -> u64 {
        self.expected.saturating_sub(self.candidates).saturating_sub(self.unseen)
    }
}

/// Whether the port is certain to be healthy, and whether it may be.
fn health(device: &Device, port: &Port, expected: &Expectations) -> [bool; 2] {
    let conditions = [expected.has_healthy_link(port), device.is_usable()];
    // A Fabric Manager link leads to the NVSwitches, not to the fabric.
    let is_adapter = matches!(device.doubt, None | Some(Doubt::UnlikelyManaged));
    [is_adapter && conditions == [Some(true); 2], !conditions.contains(&Some(false))]
}

/// The port count of the largest readable adapter, or no limit if none is readable. We assume that an
/// unreadable adapter has no more. Otherwise one such adapter could make up for any number of dead ports.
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
