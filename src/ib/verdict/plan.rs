//! The rules for `--plan`: each planned port must be there, with its firmware and its cable.

use super::location::rows_of;
use super::{Effect, Gap, Inspection, Problem, Standing, Subject};
use crate::ib::peer::{FarEnd, PeerName};
use crate::ib::plan::{self, Plan, PlannedPort};
use crate::ib::sample::{Device, PcieRate, Port};
use crate::text::message;

impl Inspection<'_> {
    pub(super) fn firmware(&mut self, device_index: usize, device: &Device) {
        let found = &device.identity.firmware;
        for port_index in 0..device.ports.len() {
            for planned in rows_of(self.planned, Subject::Port(device_index, port_index)) {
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

    /// What the rows for these ports ask of their adapter's PCIe link.
    pub(super) fn planned_pcie(&self, standings: &[Standing]) -> PcieRate {
        let rows = standings.iter().flat_map(|standing| rows_of(self.planned, standing.subject));
        rows.map(|row| row.pcie).fold(PcieRate::default(), PcieRate::max)
    }

    pub(super) fn cable(&mut self, plan: &Plan, device: &Device, port: &Port) {
        let found = port.peer.as_ref().map(|peer| plan::named(plan.ports.iter(), &peer.far_end()));
        for planned in rows_of(self.planned, self.subject).filter_map(PlannedPort::far_end) {
            let (problem, effect) = match found.as_ref().map(|found| is_planned(found, planned)) {
                Some(Some(true)) if planned.port != 0 || !planned.has_port() => continue,
                Some(Some(true)) => (Problem::NotChecked(Gap::SwitchPort), Effect::Remark),
                Some(Some(false)) => (Problem::Miscabled(planned.clone()), Effect::Warns),
                Some(None) => (Problem::NotChecked(Gap::SwitchName), Effect::MayHideWarning),
                None if !port.link.is_up() => continue,
                None if device.may_have_peer(port) => {
                    (Problem::NotChecked(Gap::Cable), Effect::MayHideWarning)
                }
                None => (Problem::NotChecked(Gap::Cable), Effect::Remark),
            };
            return self.report(problem, effect);
        }
    }

    pub(super) fn plan_itself(&mut self, plan: &Plan) {
        if let Some(error) = &plan.error {
            self.report(Problem::Note(message!("{}", error.text())), Effect::HidesAnything);
        } else if plan.ports.is_empty() {
            self.report(Problem::NotChecked(Gap::NoPlannedPort), Effect::Remark);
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
