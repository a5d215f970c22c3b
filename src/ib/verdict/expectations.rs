//! What the site has said about a node. Each flag replaces the inference for the one thing that it names.

use std::time::Duration;

use crate::ib::link::LinkLayer;
use crate::ib::sample::{Device, PcieRate, Port};

#[derive(Clone, Copy, Default)]
pub struct Expectations {
    pub ports: Option<u64>,
    pub megabits: Option<u64>,
    pub best_rate: bool,
    pub link_layer: Option<LinkLayer>,
    pub pcie: PcieRate,
    pub warn_saturated: bool,
    pub limits: Limits,
}

/// What one port may add before a warning.
#[derive(Clone, Copy)]
pub struct Limits {
    pub link_errors: u64,
    /// This applies only since a baseline.
    pub link_downs: u64,
    pub flaps: Option<Flaps>,
}

/// A port that goes down this many times within the window is flapping.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flaps {
    /// At least one.
    pub downs: u64,
    pub window: Duration,
}

impl Flaps {
    pub const DEFAULT: Self = Self { downs: 3, window: Duration::from_secs(3600) };
}

impl Default for Limits {
    fn default() -> Self {
        Self { link_errors: 10, link_downs: 0, flaps: Some(Flaps::DEFAULT) }
    }
}

impl Expectations {
    /// Returns `None` if a value that it needs could not be read. So does `meets_best_rate`.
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

    /// A peer that does not answer must not drain a node, so an unknown best rate counts as met.
    pub(super) fn meets_best_rate(&self, port: &Port) -> Option<bool> {
        let best = port.best_megabits().filter(|_| self.best_rate);
        best.map_or(Some(true), |best| Some(port.link.megabits()? >= best))
    }
}
