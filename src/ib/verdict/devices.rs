//! The rules for a whole device: whether it could be read, and its PCIe link.

use super::problem::Shortfall;
use super::{Effect, Gap, Inspection, Problem};
use crate::ib::sample::{Device, ManagerDoubt};

impl Inspection<'_> {
    pub(super) fn device(&mut self, device: &Device) {
        // The PCIe flags describe the expected adapters, and not an Ethernet card beside them.
        let (is_expected, pcie) = (self.expected.applies_to(device), &device.pcie);
        let lanes = self.expected.pcie_lanes.filter(|_| is_expected);
        let speed = self.expected.pcie_megatransfers.filter(|_| is_expected);
        let lacks_pcie_value = (lanes.is_some() && pcie.lanes.is_none())
            || (speed.is_some() && pcie.megatransfers.is_none());

        // A device that has no PCIe files hides nothing. One whose files failed may.
        let effect = if lacks_pcie_value && !pcie.coverage.is_complete() {
            Some(Effect::MayHideWarning)
        } else {
            (!device.port_list.is_complete()).then(|| self.effect_of_unseen_ports())
        };
        if !device.reading.is_complete() {
            let least = if is_expected { Effect::MayCostPort } else { Effect::Remark };
            self.report(Problem::NoAnswer, effect.unwrap_or(least));
        } else if let Some(effect) = effect {
            self.report(Problem::Unreadable, effect);
        }

        self.pcie_link(Problem::PcieNarrow, pcie.lanes, lanes, pcie.max_lanes);
        self.pcie_link(Problem::PcieSlow, pcie.megatransfers, speed, pcie.max_megatransfers);
        if let Some(doubt) = device.manager_doubt {
            let is_likely = doubt == ManagerDoubt::Likely;
            let effect = if is_likely { Effect::MayCostPort } else { Effect::Remark };
            self.report(Problem::NotChecked(Gap::FabricManager), effect);
        }
        let counts = device.ports.iter().any(|port| self.count.includes(device, port));
        if lacks_pcie_value && pcie.coverage.is_complete() && counts {
            self.report(Problem::NotChecked(Gap::PcieLink), Effect::Remark);
        }
    }

    /// Without a flag, a link is held to its maximum, which changes no status.
    fn pcie_link(
        &mut self,
        problem: fn(Shortfall) -> Problem,
        found: Option<u64>,
        flag: Option<u64>,
        maximum: Option<u64>,
    ) {
        if let Some((found, goal)) = found.zip(flag.or(maximum)).filter(|(is, goal)| is < goal) {
            let effect = if flag.is_some() { Effect::Warns } else { Effect::Remark };
            self.report(problem(Shortfall { found, goal, is_expected: flag.is_some() }), effect);
        }
    }
}
