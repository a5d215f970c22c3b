//! Counts the healthy ports.
//!
//! A port that could not be read is neither healthy nor unhealthy. So the number of healthy ports is a range,
//! and the status is certain only if the whole range is on one side of the expected number.

use super::bounds::Bounds;
use super::expectations::Expectations;
use super::location::{Location, Planned, expectations_of};
use crate::ib::plan::Plan;
use crate::ib::sample::{Device, Doubt, Function, Port, Sample};

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub expected: u64,
    /// `expected` comes from `--expect-ports` or from the plan, and is not just the default of one.
    pub is_stated: bool,
    /// The plan names all the ports that are expected, so no other port matters.
    pub is_all_planned: bool,
    pub healthy: Bounds,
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
            let is_own = device.has_own_link(port);
            let healthy = health(device, port, expected);
            let may_be_virtual = is_own && device.doubt == Some(Doubt::Unreadable);
            let count = if is_own { &mut own } else { &mut shared };
            count.healthy += healthy;
            count.candidates += u64::from(!expected.is_of_other_layer(port));
            if may_be_virtual {
                shared.healthy += Bounds::up_to(healthy.at_most);
            }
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
        } else if own.candidates > 0 || own.healthy.at_most > 0 {
            Self { healthy: Bounds::up_to(own.healthy.at_most.max(shared.healthy.at_most)), ..own }
        } else {
            shared
        }
    }

    /// Adjusts the count for `--plan`. No other port can make up for a planned one. So while a planned port
    /// is not healthy, other ports count only as far as `--expect-ports` asks for more than the plan has.
    pub(super) fn apply_plan(
        &mut self,
        plan: &Plan,
        rows: &[Planned],
        sample: &Sample,
        flags: &Expectations,
    ) {
        let mut planned = 0;
        let mut of_planned = Bounds::ZERO;
        let mut of_others = self.healthy;
        for (index, &Planned { location, .. }) in rows.iter().enumerate() {
            of_planned += match location {
                Location::At(_) if rows[..index].iter().any(|row| row.location == location) => {
                    continue;
                }
                Location::At(subject) => {
                    let Some((device, port)) = subject.device(sample).zip(subject.port(sample))
                    else {
                        continue;
                    };
                    if self.includes(device, port) {
                        of_others = of_others.without(health(device, port, flags));
                    } else {
                        self.candidates += 1;
                    }
                    health(device, port, &expectations_of(rows, subject, flags).unwrap_or(*flags))
                }
                Location::Missing => {
                    // A missing planned port has its own finding, so `missing()` must not count it again.
                    self.candidates += 1;
                    Bounds::ZERO
                }
                Location::Unknown => Bounds::up_to(1),
            };
            planned += 1;
        }
        self.expected = self.expected.max(planned);
        self.is_stated |= plan.error.is_none();
        self.is_all_planned = planned == self.expected && planned > 0;
        let room = if of_planned.at_least == planned { u64::MAX } else { self.expected - planned };
        self.healthy = of_planned + of_others.capped(room);
    }

    fn add_unseen(&mut self, ports: u64) {
        self.unseen = self.unseen.saturating_add(ports);
        self.healthy += Bounds::up_to(ports);
    }

    /// Whether the port counts towards the number of healthy ports when it is healthy.
    pub fn includes(&self, device: &Device, port: &Port) -> bool {
        self.is_of_shared_links || device.has_own_link(port)
    }

    /// There are certainly too few healthy ports.
    pub(super) fn has_too_few(&self) -> bool {
        self.healthy.at_most < self.expected
    }

    /// There may or may not be enough healthy ports.
    pub(super) fn is_uncertain(&self) -> bool {
        self.healthy.at_least < self.expected && !self.has_too_few()
    }

    pub(super) fn missing(&self) -> u64 {
        self.expected.saturating_sub(self.candidates).saturating_sub(self.unseen)
    }
}

/// What the port adds to the number of healthy ports.
fn health(device: &Device, port: &Port, expected: &Expectations) -> Bounds {
    // A Fabric Manager link leads to the NVSwitches, not to the fabric.
    let is_adapter = matches!(device.doubt, None | Some(Doubt::UnlikelyManaged)).then_some(true);
    Bounds::one_if(&[expected.has_healthy_link(port), device.is_usable(), is_adapter])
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
