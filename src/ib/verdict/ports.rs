//! The rules for a port's link.

use super::assessment::Lost;
use super::inference::Role;
use super::standing::Standing;
use super::survey::is_covered_by_bond;
use super::{Effect, Gap, Inspection, Problem};
use crate::ib::history::Seen;
use crate::ib::link::PhysicalState::{Disabled, LinkUp};
use crate::ib::link::PortState::{Active, Armed, Init};
use crate::ib::link::{LinkLayer, ShortText};
use crate::ib::sample::{Device, Function, Port, Sample};

impl Inspection<'_> {
    pub(super) fn port(&mut self, port: &Port, standing: &Standing) {
        let mut effect = match standing.health.exact() {
            _ if standing.role == Role::Uncounted => Effect::Repeat,
            Some(0) if port.link.is_active() => self.effect_of_slowness(standing),
            Some(0) => self.effect_of_loss(standing),
            Some(_) if standing.role == Role::Fabric && standing.is_outvoted() => {
                self.effect_of_suspicion()
            }
            Some(_) => Effect::Remark,
            None => self.effect_of_doubt(standing.role),
        };
        if let Some(problem) = self.link_problem(port, standing) {
            // Being slower than its like is no more than a suspicion, whatever else is wrong.
            let own = match effect {
                Effect::Fails | Effect::CostsPort if standing.is_outvoted() => Effect::Remark,
                _ => std::mem::replace(&mut effect, Effect::Repeat),
            };
            self.report(problem, own);
        } else if let Some(layer) = port.link.layer
            && (standing.role != Role::Uncounted
                && standing.is_of_other_layer
                && self.count.has_too_few())
        {
            self.report(Problem::NotChecked(Gap::OtherLayer(layer)), Effect::Remark);
        }
        self.best_rate(port, standing, effect);
        if standing.role != Role::Uncounted {
            self.bond(port, standing);
            self.flapping(standing);
        }
    }

    /// In switchdev mode, the adapter's virtual functions take the place of its port.
    pub(super) fn lost_rdma(&mut self, sample: &Sample, device: &Device, standing: &Standing) {
        let is_child = |other: &Device| other.function == Function::Virtual(device.bus_id);
        let was_in_use = self.record(standing).is_some_and(|record| record.seen == Seen::Active);
        if was_in_use && !sample.devices.iter().any(is_child) {
            let effect = if self.count.is_settled() { Effect::Remark } else { Effect::Warns };
            self.report(Problem::NoRdma, effect);
        }
    }

    pub(super) fn lost(&mut self, lost: &Lost, standing: &Standing) {
        let problem = match lost.port {
            None => Problem::NoDevice,
            Some(_) if lost.name == lost.pci_address => Problem::Absent,
            Some(_) => Problem::Gone(lost.pci_address.clone()),
        };
        self.report(problem, self.effect_of_loss(standing));
    }

    fn link_problem(&self, port: &Port, standing: &Standing) -> Option<Problem> {
        let interface = port.interface.as_ref();
        let membership = interface.and_then(|interface| interface.member_of.as_ref());
        match (port.link.state, port.link.physical_state) {
            (None, _) => Some(Problem::Unreadable),
            (Some(Active), _) if standing.slowness.is_some() => {
                standing.slowness.map(Problem::Slow)
            }
            (Some(Active), _) => {
                let lacks_rate = port.link.rate.is_none() && standing.health.exact().is_none();
                (lacks_rate || self.expected.has_expected_layer(port).is_none())
                    .then_some(Problem::Unreadable)
            }
            _ if is_covered_by_bond(port) && !self.count.is_stated => {
                membership.map(|it| Problem::BondDegraded(it.name.clone()))
            }
            (Some(Init | Armed), Some(LinkUp) | None) => Some(Problem::NoSubnetManager),
            // A RoCE port is Disabled whenever it has no carrier, so only its interface can tell.
            _ if port.link.layer == Some(LinkLayer::Ethernet) => {
                Some(if port.is_switched_off() { Problem::Disabled } else { Problem::Down })
            }
            (Some(_), Some(Disabled)) => Some(Problem::Disabled),
            (Some(_), _) => Some(Problem::Down),
        }
    }

    /// Reports a port below its best rate even if no flag asked for that check.
    fn best_rate(&mut self, port: &Port, standing: &Standing, effect: Effect) {
        let is_judged = self.expected.best_rate;
        match port.best_megabits() {
            Some(best) if port.link.megabits().is_some_and(|rate| rate < best) => {
                let effect =
                    if is_judged || effect == Effect::Repeat { effect } else { Effect::Remark };
                self.report(Problem::BelowBestRate { best }, effect)
            }
            None if is_judged && standing.role != Role::Uncounted && port.link.is_active() => {
                self.report(Problem::NotChecked(Gap::BestRate), Effect::Remark)
            }
            _ => {}
        }
    }

    fn bond(&mut self, port: &Port, standing: &Standing) {
        let is_judged = standing.role == Role::Fabric || !self.count.is_settled();
        for member in
            port.bond().iter().filter(|_| port.link.is_active()).flat_map(|bond| &bond.members)
        {
            let (problem, effect) = match member.is_live {
                Some(true) => continue,
                Some(false) => (Problem::BondDegraded(member.name.clone()), Effect::Warns),
                None => (Problem::NotChecked(Gap::BondMember), Effect::MayHideWarning),
            };
            self.report(problem, if is_judged { effect } else { Effect::Remark });
        }
        let earlier = self.record(standing).map_or(0, |record| record.members.into());
        if port.bond().is_some_and(|bond| bond.members.len() < earlier) {
            let effect = if is_judged { Effect::Warns } else { Effect::Remark };
            self.report(Problem::BondDegraded(ShortText::new()), effect);
        }
    }

    fn flapping(&mut self, standing: &Standing) {
        let Some(flapping) = standing.flapping else { return };
        let effect = match standing.role {
            Role::Fabric if flapping.is_lasting && self.count.expected > 0 => Effect::Fails,
            Role::Fabric => Effect::Warns,
            _ => Effect::Remark,
        };
        self.report(Problem::Flapping(flapping), effect);
    }

    /// What it does to the node that this port is down or gone.
    pub(super) fn effect_of_loss(&self, standing: &Standing) -> Effect {
        let count = &self.count;
        // Other ports are blamed only for what the fabric's own cannot explain.
        let is_short_of = |ports: u64| {
            count.has_too_few() && ports < count.expected && !standing.is_of_other_layer
        };
        match standing.role {
            Role::Uncounted => Effect::Repeat,
            Role::Fabric if count.is_settled() => Effect::CostsPort,
            Role::Fabric => Effect::Fails,
            Role::PerhapsFabric if is_short_of(count.in_use) => Effect::Fails,
            _ if is_short_of(count.in_use + count.perhaps) => Effect::CostsPort,
            // The number is right, but a front end may be standing in for a rail.
            Role::PerhapsFabric if count.has_stand_ins => Effect::Warns,
            Role::Unused => Effect::Remark,
            _ if standing.may_be_real_fabric && count.expected > 0 && self.planned.is_empty() => {
                Effect::Suspects
            }
            _ if count.is_settled() => Effect::Remark,
            Role::Unknown => Effect::HidesAnything,
            Role::Side => Effect::Warns,
            Role::PerhapsFabric | Role::PerhapsSide if count.is_stated => Effect::Warns,
            Role::PerhapsFabric | Role::PerhapsSide => Effect::Suspects,
        }
    }

    /// The effect for an active port that is not healthy.
    pub(super) fn effect_of_slowness(&self, standing: &Standing) -> Effect {
        match self.effect_of_loss(standing) {
            effect @ (Effect::Fails | Effect::CostsPort | Effect::Repeat) => effect,
            _ => Effect::Remark,
        }
    }

    fn effect_of_suspicion(&self) -> Effect {
        let count = &self.count;
        let are_spare = count.healthy.at_least.saturating_sub(count.outvoted) >= count.expected;
        if count.is_stated && are_spare { Effect::Remark } else { Effect::Suspects }
    }

    /// The effect of not knowing whether a port in this role is healthy.
    pub(super) fn effect_of_doubt(&self, role: Role) -> Effect {
        match role {
            Role::Uncounted => Effect::Repeat,
            _ if self.count.is_stated => Effect::MayCostPort,
            Role::Fabric | Role::Unknown => Effect::HidesAnything,
            Role::Side | Role::PerhapsFabric | Role::PerhapsSide => Effect::MayHideWarning,
            Role::Unused => Effect::Remark,
        }
    }
}
