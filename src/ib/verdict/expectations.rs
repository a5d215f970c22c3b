//! What the site expects of a node, and whether a port meets that.

use crate::ib::config::Wanted;
use crate::ib::counters::Set;
use crate::ib::link::{LinkLayer, PortState};
use crate::ib::sample::{Device, PcieRate, Port};

/// Sites drain nodes based on the status, so every warning is opt-in.
#[derive(Clone, Copy, Default)]
pub struct Expectations {
    pub ports: Option<u64>,
    pub megabits: Option<u64>,
    pub best_rate: bool,
    pub link_layer: Option<LinkLayer>,
    pub pcie: PcieRate,
    pub warn_saturated: bool,
    /// `--plan` was given. The plan itself is read for each sample, because its file may change.
    pub has_plan: bool,
}

impl Expectations {
    /// What must be read for the status.
    pub fn wanted(&self) -> Wanted {
        Wanted {
            link_layer: self.link_layer.is_some() || self.has_plan,
            state: true,
            rate: self.megabits.is_some() || self.has_plan,
            identity: self.has_plan,
            pcie: self.checks_pcie(),
            counters: if self.warn_saturated { Set::errors() } else { Set::EMPTY },
            ..Wanted::default()
        }
    }

    pub(super) fn checks_pcie(&self) -> bool {
        self.pcie != PcieRate::default()
    }

    /// Returns `None` if a value that it needs could not be read. So do the other `Option<bool>` methods.
    pub(super) fn has_expected_layer(&self, port: &Port) -> Option<bool> {
        self.link_layer.map_or(Some(true), |expected| Some(port.link.layer? == expected))
    }

    pub(super) fn is_of_other_layer(&self, port: &Port) -> bool {
        self.has_expected_layer(port) == Some(false)
    }

    /// False if none of the device's ports has the expected link layer, and it has at least one port.
    pub(super) fn applies_to(&self, device: &Device) -> bool {
        device.ports.is_empty() || !device.ports.iter().all(|port| self.is_of_other_layer(port))
    }

    pub(super) fn is_fast_enough(&self, port: &Port) -> Option<bool> {
        self.megabits.map_or(Some(true), |expected| Some(port.link.megabits()? >= expected))
    }

    /// A peer that does not answer must not drain a node, so an unknown best rate counts as met.
    fn meets_best_rate(&self, port: &Port) -> Option<bool> {
        let best = port.best_megabits().filter(|_| self.best_rate);
        best.map_or(Some(true), |best| Some(port.link.megabits()? >= best))
    }

    pub(super) fn has_healthy_link(&self, port: &Port) -> Option<bool> {
        let is_active = port.link.state.map(|state| state == PortState::Active);
        let conditions = [
            is_active,
            self.is_fast_enough(port),
            self.meets_best_rate(port),
            self.has_expected_layer(port),
        ];
        if conditions.contains(&Some(false)) {
            Some(false)
        } else {
            (!conditions.contains(&None)).then_some(true)
        }
    }
}
