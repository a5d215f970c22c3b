//! The rules for a port's link.

use super::{Effect, Expectations, Gap, Inspection, Problem};
use crate::ib::link::PhysicalState::{Disabled, LinkUp};
use crate::ib::link::PortState::{Active, Armed, Init};
use crate::ib::sample::{Device, Port};

impl Inspection<'_> {
    /// A port that is in the plan has expectations of its own.
    pub(super) fn port(&mut self, device: &Device, port: &Port, planned: Option<&Expectations>) {
        let expected = planned.unwrap_or(self.expected);
        let counts = planned.is_some() || self.count.includes(device, port);
        let is_of_other_layer = expected.is_of_other_layer(port);
        let mut effect = match expected.has_healthy_link(port) {
            _ if !counts => Effect::Repeat,
            _ if planned.is_none() && self.count.is_all_planned => Effect::Remark,
            Some(false) if !is_of_other_layer => Effect::CostsPort,
            Some(_) => Effect::Remark,
            None => Effect::MayCostPort,
        };
        if let Some(problem) = link_problem(port, expected) {
            self.report(problem, std::mem::replace(&mut effect, Effect::Repeat));
        } else if let Some(layer) = port.link.layer
            && (counts && is_of_other_layer && self.count.has_too_few())
        {
            self.report(Problem::NotChecked(Gap::OtherLayer(layer)), Effect::Remark);
        }
        // Report a port below its best rate even if no flag asked for that check.
        match port.best_megabits() {
            Some(best) if port.link.megabits().is_some_and(|rate| rate < best) => {
                self.report(Problem::BelowBestRate { best }, effect)
            }
            None if expected.best_rate && counts && port.link.is_active() => {
                self.report(Problem::NotChecked(Gap::BestRate), Effect::Remark)
            }
            _ => {}
        }
    }
}

fn link_problem(port: &Port, expected: &Expectations) -> Option<Problem> {
    match (port.link.state, port.link.physical_state) {
        (None, _) => Some(Problem::Unreadable),
        // The expected rate applies only to ports of the expected link layer.
        (Some(Active), _) if expected.is_of_other_layer(port) => None,
        (Some(Active), _) if expected.is_fast_enough(port) == Some(false) => {
            Some(Problem::Slow { expected: expected.megabits? })
        }
        (Some(Active), _) => {
            expected.has_healthy_link(port).is_none().then_some(Problem::Unreadable)
        }
        (Some(_), Some(Disabled)) => Some(Problem::Disabled),
        (Some(Init | Armed), Some(LinkUp) | None) => Some(Problem::NoSubnetManager),
        (Some(_), _) => Some(Problem::Down),
    }
}
