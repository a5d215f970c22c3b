//! The rules for a whole device: whether it could be read, whether a job can open it, and its PCIe links.

use super::problem::Shortfall;
use super::{Effect, Gap, Inspection, Problem};
use crate::ib::link::ShortText;
use crate::ib::sample::{Device, Doubt, Pcie, PcieRate, Uplink};

impl Inspection<'_> {
    pub(super) fn device(&mut self, device: &Device) {
        let counts = device.ports.iter().any(|port| self.count.includes(device, port));
        let (is_expected, pcie) = (self.expected.applies_to(device), &device.pcie);
        // The PCIe flags apply only to adapters of the expected link layer, not to a spare Ethernet card.
        let flags = if is_expected { self.expected.pcie } else { PcieRate::default() };
        let lacks = |rate: &PcieRate| {
            (flags.lanes.is_some() && rate.lanes.is_none())
                || (flags.megatransfers.is_some() && rate.megatransfers.is_none())
        };
        let is_unknown = |it: &Uplink| lacks(&it.current) || it.maxima.iter().any(lacks);
        let lacks_pcie_value = lacks(&pcie.current) || pcie.path.uplinks.iter().any(is_unknown);
        let if_expected = |effect: Effect| if is_expected { effect } else { Effect::Remark };

        // Absent PCIe files are fine. PCIe files that could not be read may hide a warning.
        let unreadable = if (lacks_pcie_value && !pcie.coverage.is_complete())
            || (flags != PcieRate::default() && !pcie.path.coverage.is_complete())
        {
            Some(Effect::MayHideWarning)
        } else if !device.port_list.is_complete() {
            Some(self.effect_of_unseen_ports())
        } else {
            let is_in_doubt =
                device.doubt == Some(Doubt::Unreadable) || device.is_usable().is_none();
            is_in_doubt.then_some(if_expected(Effect::MayCostPort))
        };
        if !device.reading.is_complete() {
            self.report(Problem::NoAnswer, unreadable.unwrap_or(if_expected(Effect::MayCostPort)));
        } else if let Some(effect) = unreadable {
            self.report(Problem::Unreadable, effect);
        }
        if device.is_usable() == Some(false) {
            let effect = if counts { if_expected(Effect::CostsPort) } else { Effect::Repeat };
            self.report(Problem::NoVerbsDevice, effect);
        }

        self.pcie_links(pcie, flags.lanes, |rate| rate.lanes, Problem::PcieNarrow);
        self.pcie_links(pcie, flags.megatransfers, |rate| rate.megatransfers, Problem::PcieSlow);
        if let Some(doubt @ (Doubt::LikelyManaged | Doubt::UnlikelyManaged)) = device.doubt {
            let is_likely = doubt == Doubt::LikelyManaged;
            let effect = if is_likely { Effect::MayCostPort } else { Effect::Remark };
            self.report(Problem::NotChecked(Gap::FabricManager), effect);
        }
        if lacks_pcie_value && pcie.coverage.is_complete() && counts {
            self.report(Problem::NotChecked(Gap::PcieLink), Effect::Remark);
        }
    }

    /// Checks either the lanes or the speed, whichever `part` picks. A link changes the status only if it is
    /// below `flag`, the value from the command line.
    fn pcie_links(
        &mut self,
        pcie: &Pcie,
        flag: Option<u64>,
        part: fn(&PcieRate) -> Option<u64>,
        problem: fn(Shortfall) -> Problem,
    ) {
        let mut judge = |current: &PcieRate, goal: Option<u64>, bridge: Option<&ShortText>| {
            let Some((found, goal)) = part(current).zip(goal).filter(|(is, goal)| is < goal) else {
                return;
            };
            let (is_expected, bridge) = (flag.is_some() && bridge.is_none(), bridge.cloned());
            let effect = if Some(found) < flag { Effect::Warns } else { Effect::Remark };
            self.report(problem(Shortfall { found, goal, is_expected, bridge }), effect);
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
