//! What can be wrong with a port or a device, and the words in which `check` and the table say it.

use ufmt::uWrite;

use super::Expectations;
use crate::ib::sample::{Pcie, Port};
use crate::text::{Fixed, Lossy, put};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    Down,
    Disabled,
    NoSubnetManager,
    Slow,
    /// It runs slower than both ends of its cable could.
    BelowBestRate,
    PcieNarrow,
    PcieSlow,
    /// What decides about health cannot be read.
    Unreadable,
    NoAnswer,
}

impl Problem {
    /// The value of the `problem` label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Disabled => "disabled",
            Self::NoSubnetManager => "no_subnet_manager",
            Self::Slow => "slow",
            Self::BelowBestRate => "below_best_rate",
            Self::PcieNarrow => "pcie_narrow",
            Self::PcieSlow => "pcie_slow",
            Self::Unreadable => "unreadable",
            Self::NoAnswer => "no_answer",
        }
    }

    /// Writes what follows the name of the port or device. A device's problems ignore `port`.
    pub fn describe<W>(self, port: &Port, pcie: &Pcie, expected: &Expectations, text: &mut W)
    where
        W: uWrite<Error = std::convert::Infallible>,
    {
        let thousandths = |value: Option<u64>| Fixed::thousandths(value.unwrap_or(0));
        let (link, asked, own) = (&port.link, "expected", "capable of");
        match self {
            Self::Down | Self::Disabled => {
                put!(text, "{}", link.state_name());
                if let Some(physical) = link.physical_state_name() {
                    put!(text, " ({})", physical);
                }
            }
            Self::NoSubnetManager => put!(text, "{} (no subnet manager)", link.state_name()),
            Self::Slow | Self::BelowBestRate => {
                put!(text, "at {} Gb/s", thousandths(link.megabits()));
                if let Some(rate) = link.rate.as_ref().filter(|rate| !rate.speed.is_empty()) {
                    put!(text, " ({} {})", Lossy(&rate.width), Lossy(&rate.speed));
                }
                let (word, goal) = if self == Self::Slow {
                    (asked, expected.megabits)
                } else {
                    (own, port.best_megabits())
                };
                put!(text, ", {} {}", word, thousandths(goal));
            }
            Self::PcieNarrow => {
                let word = if expected.pcie_lanes.is_some() { asked } else { own };
                let goal = expected.pcie_lanes.or(pcie.max_lanes).unwrap_or(0);
                put!(text, "PCIe x{}, {} x{}", pcie.lanes.unwrap_or(0), word, goal);
            }
            Self::PcieSlow => {
                let word = if expected.pcie_megatransfers.is_some() { asked } else { own };
                let goal = thousandths(expected.pcie_megatransfers.or(pcie.max_megatransfers));
                put!(text, "PCIe at {} GT/s, {} {}", thousandths(pcie.megatransfers), word, goal);
            }
            Self::Unreadable => put!(text, "could not be read"),
            Self::NoAnswer => put!(text, "gave no answer in time"),
        }
    }
}
