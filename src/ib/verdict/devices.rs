//! The rules for a whole device: whether it could be read, whether a job can open it, and its PCIe links.

use super::inference::Role;
use super::problem::Shortfall;
use super::standing::Standing;
use super::{Effect, Gap, Inspection, Problem};
use crate::ib::link::ShortText;
use crate::ib::sample::{Device, Doubt, Function, Pcie, PcieRate, Uplink};

impl Inspection<'_> {
    /// `standings` are those of the device's ports.
    pub(super) fn device(&mut self, device: &Device, standings: &[Standing]) {
        let needed = standings.iter().find(|it| it.role == Role::Fabric).or(standings.first());
        let counts = standings.iter().any(|it| it.role != Role::Uncounted);
        let is_expected = self.expected.applies_to(device);
        let pcie = &device.pcie;
        // The PCIe flags apply only to adapters of the expected link layer, not to a spare Ethernet card.
        let flags = if is_expected { self.expected.pcie } else { PcieRate::default() };
        let flags = flags.max(self.planned_pcie(standings));
        let of_fabric = device
            .ports
            .iter()
            .zip(standings)
            .filter(|(port, it)| it.role == Role::Fabric && port.link.is_active());
        let megabits = of_fabric.filter_map(|(port, _)| port.link.megabits()).max();
        let lacks = |rate: &PcieRate| {
            (flags.lanes.is_some() && rate.lanes.is_none())
                || (flags.megatransfers.is_some() && rate.megatransfers.is_none())
        };
        let is_unknown = |it: &Uplink| lacks(&it.current) || it.maxima.iter().any(lacks);
        let lacks_pcie_value = lacks(&pcie.current) || pcie.path.uplinks.iter().any(is_unknown);
        let doubt = match needed {
            _ if !is_expected => Effect::Remark,
            Some(standing) if standing.role != Role::Uncounted => {
                self.effect_of_doubt(standing.role)
            }
            _ => Effect::MayCostPort,
        };

        // Absent PCIe files are fine. PCIe files that could not be read may hide a warning.
        let is_pcie_judged = megabits.is_some() || flags != PcieRate::default();
        let unreadable = if !device.port_list.is_complete() {
            let counts = device.function == Function::Physical || self.scope.counts_shared_links;
            Some(if counts { self.effect_of_unseen_ports() } else { Effect::MayCostPort })
        } else if is_pcie_judged
            && !(pcie.coverage.is_complete() && pcie.path.coverage.is_complete())
        {
            Some(Effect::MayHideWarning)
        } else {
            (device.doubt == Some(Doubt::Unreadable) || device.is_usable().is_none())
                .then_some(doubt)
        };
        if !device.reading.is_complete() {
            // What else is missing has its own finding.
            let effect = if is_expected { Effect::MayCostPort } else { Effect::Remark };
            self.report(Problem::NoAnswer, unreadable.unwrap_or(effect));
        } else if let Some(effect) = unreadable {
            self.report(Problem::Unreadable, effect);
        }
        if let Some(standing) = needed.filter(|_| device.is_usable() == Some(false)) {
            self.report(Problem::NoVerbsDevice, self.effect_of_slowness(standing));
        }

        self.pcie_links(pcie, flags.lanes, megabits, |rate| rate.lanes, Problem::PcieNarrow);
        self.pcie_links(
            pcie,
            flags.megatransfers,
            megabits,
            |rate| rate.megatransfers,
            Problem::PcieSlow,
        );
        if let Some(doubt @ (Doubt::LikelyManaged | Doubt::UnlikelyManaged)) = device.doubt {
            let is_likely = doubt == Doubt::LikelyManaged;
            let effect = if is_likely { Effect::MayCostPort } else { Effect::Remark };
            self.report(Problem::NotChecked(Gap::FabricManager), effect);
        }
        if lacks_pcie_value && pcie.coverage.is_complete() && counts {
            self.report(Problem::NotChecked(Gap::PcieLink), Effect::Remark);
        }
    }

    /// Checks either the lanes or the speed, whichever `part` picks. A link changes the status if it is below
    /// `flag`, or without that flag if it cannot carry `megabits`, the rate of the fabric's port.
    fn pcie_links(
        &mut self,
        pcie: &Pcie,
        flag: Option<u64>,
        megabits: Option<u64>,
        part: fn(&PcieRate) -> Option<u64>,
        problem: fn(Shortfall) -> Problem,
    ) {
        let mut judge = |current: &PcieRate, goal: Option<u64>, bridge: Option<&ShortText>| {
            let Some((found, goal)) = part(current).zip(goal).filter(|(is, goal)| is < goal) else {
                return;
            };
            let is_too_slow = match flag {
                Some(flag) => found < flag,
                None => throughput(current).zip(megabits).is_some_and(|(has, needs)| has < needs),
            };
            let is_expected = flag.is_some() && bridge.is_none();
            let shortfall = Shortfall { found, goal, is_expected, bridge: bridge.cloned() };
            self.report(
                problem(shortfall),
                if is_too_slow { Effect::Warns } else { Effect::Remark },
            );
        };
        // A Gen5 card in a Gen4 slot is not at fault, so limit the goal to what the slot can do.
        let slot = part(&pcie.path.slot_maximum).unwrap_or(u64::MAX);
        judge(&pcie.current, flag.or(part(&pcie.maximum).map(|own| own.min(slot))), None);
        // An uplink may have fewer lanes than the adapter by design, so compare it with its own two ends.
        for uplink in &pcie.path.uplinks {
            let [lower, upper] = &uplink.maxima;
            judge(&uplink.current, part(lower).min(part(upper)), Some(&uplink.bridge));
        }
    }
}

/// The megabits a second that are left of a PCIe link after its encoding.
fn throughput(link: &PcieRate) -> Option<u64> {
    let megatransfers = link.megatransfers?;
    let (data, whole) = match megatransfers {
        ..=5000 => (8, 10),
        5001..=32_000 => (128, 130),
        _ => (242, 256),
    };
    Some(megatransfers.saturating_mul(link.lanes?).saturating_mul(data) / whole)
}
