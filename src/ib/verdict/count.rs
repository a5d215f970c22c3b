//! Counts the healthy ports.
//!
//! A port that could not be read is neither healthy nor unhealthy. So the number of healthy ports is a range,
//! and the status is certain only if the whole range is on one side of the expected number.

use super::bounds::Bounds;
use super::expectations::Expectations;
use super::inference::Role;
use super::standing::Standing;
use super::subject::Subject;
use crate::ib::history::{History, Seen, Tier, Whereabouts};
use crate::ib::sample::{Doubt, Function, Sample};

#[derive(Clone, Copy, Default)]
pub struct Count {
    /// The stated number, or else the fabric's ports in use. It is at least one unless it is stated.
    pub expected: u64,
    /// `expected` comes from `--expect-ports` or from the plan.
    pub is_stated: bool,
    pub healthy: Bounds,
    /// The fabric's ports in use, and those that perhaps are.
    pub(super) in_use: u64,
    pub(super) perhaps: u64,
    /// How many healthy ports are slower than their like.
    pub(super) outvoted: u64,
    /// Side ports are among the healthy ones.
    pub(super) has_stand_ins: bool,
    /// This many ports have a finding if they are not healthy, or are on adapters that could not be read.
    accounted_for: u64,
    /// The ports of the sample that count, and are of the expected layer.
    present: u64,
}

/// Whether the ports that share a link count. They do only if no port of the expected layer has its own.
/// Otherwise 64 virtual functions of one adapter would make up for a dead second one.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Own,
    /// A port or an adapter that could not be read may have its own.
    PerhapsOwn,
    Shared,
}

impl Links {
    pub fn of(sample: &Sample, history: &History, expected: &Expectations) -> Self {
        let is_unseen = !sample.device_list.is_complete()
            || sample
                .devices
                .iter()
                .any(|it| it.function == Function::Physical && !it.port_list.is_complete());
        let mut links = if is_unseen { Self::PerhapsOwn } else { Self::Shared };
        for (device, port) in sample.ports() {
            if Tier::of(device, port) == Tier::Physical && !port.carries_no_rdma {
                match expected.has_expected_layer(port) {
                    Some(true) if device.doubt != Some(Doubt::Unreadable) => return Self::Own,
                    Some(false) => {}
                    _ => links = Self::PerhapsOwn,
                }
            }
        }
        let has_lost_one = history.records.iter().any(|record| {
            (record.tier, record.whereabouts, record.seen)
                == (Tier::Physical, Whereabouts::Gone, Seen::Active)
                && expected.link_layer.is_none_or(|layer| record.layer == Some(layer))
        });
        if has_lost_one { Self::Own } else { links }
    }
}

impl Count {
    /// `stated` is the number of ports that a flag or the plan asks for.
    pub(super) fn of(
        standings: &[Standing],
        sample: &Sample,
        links: Links,
        stated: Option<u64>,
        has_plan: bool,
    ) -> Self {
        let mut count = Self { is_stated: stated.is_some(), ..Self::default() };
        let mut of_fabric = Bounds::ZERO;
        let mut of_sides = Bounds::ZERO;
        let mut of_uncounted = Bounds::ZERO;
        for standing in standings {
            match standing.role {
                Role::Uncounted => of_uncounted += standing.health,
                Role::Fabric => of_fabric += standing.health,
                Role::Unknown if !has_plan => of_fabric += standing.health,
                _ => of_sides += standing.health,
            }
            let is_candidate = standing.role != Role::Uncounted && !standing.is_of_other_layer;
            count.accounted_for += u64::from(is_candidate && standing.subject != Subject::Node);
            count.present += u64::from(is_candidate && standing.subject.port(sample).is_some());
            count.in_use += u64::from(standing.role == Role::Fabric);
            count.perhaps += u64::from(standing.role == Role::PerhapsFabric);
            count.outvoted += u64::from(standing.role == Role::Fabric && standing.is_outvoted());
        }
        let unseen = unseen_ports(sample, links);
        count.accounted_for = count.accounted_for.saturating_add(unseen);
        // A plan's own ports already say whether they may be among the unseen ones.
        *(if has_plan { &mut of_sides } else { &mut of_fabric }) += Bounds::up_to(unseen);
        count.expected = match stated {
            Some(stated) if has_plan => stated.max(count.in_use),
            Some(stated) => stated,
            None => count.in_use.max(1),
        };
        // A side port never makes up for a faulty fabric port.
        let stand_ins = of_sides.capped(stated.unwrap_or(0).saturating_sub(count.in_use));
        count.has_stand_ins = stand_ins.at_least > 0;
        count.healthy = of_fabric + stand_ins;
        if links == Links::PerhapsOwn && !has_plan {
            count.healthy = Bounds::up_to(count.healthy.at_most.max(of_uncounted.at_most));
        }
        count
    }

    /// The number that the healthy ports are shown as a part of.
    pub fn whole(&self) -> u64 {
        let whole = match self.in_use + self.perhaps {
            _ if self.is_stated => self.expected,
            0 => self.present.max(1),
            of_fabric => of_fabric,
        };
        whole.max(self.healthy.at_least)
    }

    /// There are certainly too few healthy ports.
    pub(super) fn has_too_few(&self) -> bool {
        self.healthy.at_most < self.expected
    }

    /// There may or may not be enough healthy ports.
    pub(super) fn is_uncertain(&self) -> bool {
        self.healthy.at_least < self.expected && !self.has_too_few()
    }

    /// A flag or the plan has said which ports are needed, and those are not known to be faulty.
    pub(super) fn is_settled(&self) -> bool {
        self.is_stated && !self.has_too_few()
    }

    pub(super) fn missing(&self) -> u64 {
        self.expected.saturating_sub(self.accounted_for)
    }
}

/// How many more ports may exist, on adapters that could not be read.
fn unseen_ports(sample: &Sample, links: Links) -> u64 {
    let mut unseen: u64 = 0;
    for device in sample.devices.iter().filter(|device| !device.port_list.is_complete()) {
        let is_physical = device.function == Function::Physical;
        if is_physical || links != Links::Own {
            let ports = ports_of_largest(sample, is_physical).max(device.port_count as u64);
            unseen = unseen.saturating_add(ports.saturating_sub(device.ports.len() as u64));
        }
    }
    let unlisted = if sample.device_list.is_complete() { 0 } else { sample.unread_devices.max(1) };
    unseen.saturating_add(unlisted.saturating_mul(ports_of_largest(sample, true)))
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
