//! The one judgement of a sample, which `check`, the metrics and the table all show. It is pure.
//!
//! What could not be read makes a port neither healthy nor unhealthy. So the number of healthy ports
//! is a range, and the status is certain only if the whole range agrees.

mod problem;

pub use self::problem::Problem;
use super::config::Wanted;
use super::counters::Set;
use super::link::{ACTIVE, ARMED, DISABLED, INIT, LINK_UP, LinkLayer};
use super::sample::{Counters, Device, Function, ManagerDoubt, Port, Sample};

/// What the site expects of a node. A site drains nodes on the answer, so each warning must be asked for.
#[derive(Clone, Copy, Default)]
pub struct Expectations {
    pub ports: Option<u64>,
    pub megabits: Option<u64>,
    pub best_rate: bool,
    pub link_layer: Option<LinkLayer>,
    pub pcie_lanes: Option<u64>,
    pub pcie_megatransfers: Option<u64>,
    pub warn_saturated: bool,
}

/// The values are the exit codes of a monitoring plugin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

pub struct Verdict {
    pub status: Status,
    pub healthy: Tally,
    has_enough_ports: bool,
    /// No port has a link of its own, as in a virtual machine, so those that share one count.
    counts_shared_links: bool,
}

/// A number that is known to lie between these two.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub min: u64,
    pub max: u64,
}

impl Expectations {
    /// What must be read for the status.
    pub fn wanted(&self) -> Wanted {
        Wanted {
            link_layer: self.link_layer.is_some(),
            state: true,
            rate: self.megabits.is_some(),
            pcie: self.checks_pcie(),
            counters: if self.warn_saturated { Set::errors() } else { Set::EMPTY },
            ..Wanted::default()
        }
    }

    pub fn checks_pcie(&self) -> bool {
        self.pcie_lanes.is_some() || self.pcie_megatransfers.is_some()
    }

    pub fn judge(&self, sample: &Sample) -> Verdict {
        let (healthy, counts_shared_links) = self.count_healthy(sample);
        let expected = self.ports.unwrap_or(1);
        let status = if healthy.max < expected {
            Status::Critical
        } else if healthy.min < expected {
            Status::Unknown
        } else if sample.devices.iter().any(|device| self.has_warning(device)) {
            Status::Warning
        } else if self.may_hide_a_warning(sample) {
            Status::Unknown
        } else {
            Status::Ok
        };
        Verdict { status, healthy, has_enough_ports: healthy.min >= expected, counts_shared_links }
    }

    /// Returns `None` if what decides could not be read, here and below.
    pub fn has_expected_layer(&self, port: &Port) -> Option<bool> {
        self.link_layer.map_or(Some(true), |expected| Some(port.link.layer? == expected))
    }

    /// False if all its ports are of another layer than the expected one.
    pub fn applies_to(&self, device: &Device) -> bool {
        device.ports.is_empty()
            || device.ports.iter().any(|port| self.has_expected_layer(port) != Some(false))
    }

    /// The PCIe flags describe the expected adapters, and not an Ethernet card beside them.
    pub fn for_device(&self, device: &Device) -> Self {
        if self.applies_to(device) {
            *self
        } else {
            Self { pcie_lanes: None, pcie_megatransfers: None, ..*self }
        }
    }

    fn is_fast_enough(&self, port: &Port) -> Option<bool> {
        self.megabits.map_or(Some(true), |expected| Some(port.link.megabits()? >= expected))
    }

    /// A peer that does not answer must not drain a node, so an unknown best rate counts as met.
    fn meets_best_rate(&self, port: &Port) -> Option<bool> {
        let best = port.best_megabits().filter(|_| self.best_rate);
        best.map_or(Some(true), |best| Some(port.link.megabits()? >= best))
    }

    /// Whether the port's best rate was to be checked, and is unknown.
    pub fn misses_best_rate(&self, port: &Port) -> bool {
        self.best_rate && port.link.state == Some(ACTIVE) && port.best_megabits().is_none()
    }

    fn is_healthy(&self, port: &Port) -> Option<bool> {
        let is_active = port.link.state.map(|state| state == ACTIVE);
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

    /// A port that shares a link counts only if no port of the expected layer has its own.
    /// Otherwise 64 virtual functions of one adapter would make up for a dead second one.
    fn count_healthy(&self, sample: &Sample) -> (Tally, bool) {
        let (mut own, mut shared) = (Tally::default(), Tally::default());
        let (mut has_own_link, mut may_have_own_link) = (false, false);
        for (device, port) in sample.ports() {
            let (is_own, is_healthy) = (device.has_own_link(port), self.is_healthy(port));
            let tally = if is_own { &mut own } else { &mut shared };
            // A link of Fabric Manager's leads to the NVSwitches, and not to the fabric.
            let is_adapter = device.manager_doubt != Some(ManagerDoubt::Likely);
            tally.min += u64::from(is_adapter && is_healthy == Some(true));
            tally.max += u64::from(is_healthy != Some(false));
            has_own_link |= is_own && self.has_expected_layer(port) == Some(true);
            may_have_own_link |= is_own && self.has_expected_layer(port) != Some(false);
        }
        for device in sample.devices.iter().filter(|device| !device.port_list.is_complete()) {
            let is_own = device.function == Function::Physical;
            (if is_own { &mut own } else { &mut shared }).max = u64::MAX;
            may_have_own_link |= is_own;
        }
        if !sample.device_list.is_complete() {
            (own.max, may_have_own_link) = (u64::MAX, true);
        }
        match (has_own_link, may_have_own_link) {
            (true, _) => (own, false),
            (false, true) => (Tally { min: 0, max: own.max.max(shared.max) }, false),
            (false, false) => (shared, true),
        }
    }

    /// The gravest comes first. A port is below its best rate whether or not that was to be checked.
    pub fn port_problems(&self, port: &Port) -> impl Iterator<Item = Problem> + use<> {
        let is_below_best = is_below(port.link.megabits(), port.best_megabits());
        self.link_problem(port).into_iter().chain(is_below_best.then_some(Problem::BelowBestRate))
    }

    pub fn port_problem(&self, port: &Port) -> Option<Problem> {
        self.port_problems(port).next()
    }

    fn link_problem(&self, port: &Port) -> Option<Problem> {
        match (port.link.state, port.link.physical_state) {
            (None, _) => Some(Problem::Unreadable),
            // The expected rate is that of the expected layer, and says nothing of other ports.
            (Some(ACTIVE), _) if self.has_expected_layer(port) == Some(false) => None,
            (Some(ACTIVE), _) if self.is_fast_enough(port) == Some(false) => Some(Problem::Slow),
            (Some(ACTIVE), _) => self.is_healthy(port).is_none().then_some(Problem::Unreadable),
            (Some(_), Some(DISABLED)) => Some(Problem::Disabled),
            (Some(INIT | ARMED), Some(LINK_UP) | None) => Some(Problem::NoSubnetManager),
            (Some(_), _) => Some(Problem::Down),
        }
    }

    /// Without a flag, a PCIe link is held to the device's own maximum.
    pub fn device_problems(&self, device: &Device) -> impl Iterator<Item = Problem> + use<> {
        let (pcie, own) = (device.pcie, self.for_device(device));
        let is_unreadable = !device.port_list.is_complete() || self.lacks_pcie_value(device);
        [
            (!device.reading.is_complete()).then_some(Problem::NoAnswer),
            (device.reading.is_complete() && is_unreadable).then_some(Problem::Unreadable),
            is_below(pcie.lanes, own.pcie_lanes.or(pcie.max_lanes)).then_some(Problem::PcieNarrow),
            is_below(pcie.megatransfers, own.pcie_megatransfers.or(pcie.max_megatransfers))
                .then_some(Problem::PcieSlow),
        ]
        .into_iter()
        .flatten()
    }

    fn has_warning(&self, device: &Device) -> bool {
        let own = self.for_device(device);
        is_below(device.pcie.lanes, own.pcie_lanes)
            || is_below(device.pcie.megatransfers, own.pcie_megatransfers)
            || (self.warn_saturated
                && device.ports.iter().any(|port| !saturated_errors(port).is_empty()))
    }

    /// Whether the device lacks a PCIe value that was to be checked, for whatever reason.
    pub fn misses_pcie_value(&self, device: &Device) -> bool {
        let own = self.for_device(device);
        (own.pcie_lanes.is_some() && device.pcie.lanes.is_none())
            || (own.pcie_megatransfers.is_some() && device.pcie.megatransfers.is_none())
    }

    /// A device that has no such file hides nothing. One whose file failed may.
    fn lacks_pcie_value(&self, device: &Device) -> bool {
        !device.pcie.coverage.is_complete() && self.misses_pcie_value(device)
    }

    fn may_hide_a_warning(&self, sample: &Sample) -> bool {
        ((self.warn_saturated || self.checks_pcie()) && !sample.has_all_ports())
            || sample.devices.iter().any(|device| self.lacks_pcie_value(device))
            || (self.warn_saturated && sample.ports().any(|(_, port)| lacks_standard_errors(port)))
    }
}

impl Verdict {
    /// The status once the errors since a baseline have been judged too. Those can give a warning or
    /// hide one, and so matter only where there are enough healthy ports.
    pub fn with_new_errors(&self, of_errors: Status) -> Status {
        match (self.status, of_errors) {
            _ if !self.has_enough_ports => self.status,
            (Status::Warning, _) | (_, Status::Ok) => self.status,
            _ => of_errors,
        }
    }

    /// Whether the port is among those from which the healthy ones are counted.
    pub fn counts(&self, device: &Device, port: &Port) -> bool {
        self.counts_shared_links || device.has_own_link(port)
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Warning => "WARNING",
            Self::Critical => "CRITICAL",
            Self::Unknown => "UNKNOWN",
        }
    }
}

impl Tally {
    pub fn exact(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }
}

/// The error counters that are full. Only standard counters are narrow enough for that.
pub fn saturated_errors(port: &Port) -> Set {
    port.counters
        .readings()
        .map_or(Set::EMPTY, |readings| readings.saturated().intersection(Set::errors()))
}

pub fn lacks_standard_errors(port: &Port) -> bool {
    match &port.counters {
        Counters::Absent => false,
        Counters::Unreadable(_) => true,
        Counters::Read(_, readings) => !readings.missing.intersection(Set::errors()).is_empty(),
    }
}

fn is_below(found: Option<u64>, expected: Option<u64>) -> bool {
    found.zip(expected).is_some_and(|(found, expected)| found < expected)
}
