//! The problems that can be found, each with a name for programs and a description for people.

use std::convert::Infallible;

use ufmt::uWrite;

use crate::ib::counters::{Class, Counter};
use crate::ib::error_counters::End;
use crate::ib::link::{Link, LinkLayer, ShortText};
use crate::ib::peer::{FarEnd, PeerName};
use crate::ib::sample::Port;
use crate::ib::tally::CounterName;
use crate::text::{Fixed, Lossy, Message, plural, put};
use crate::uptime::Uptime;

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Down,
    Disabled,
    NoSubnetManager,
    Slow(Slowness),
    Flapping(Flapping),
    /// This member of the bond has no link. The name is empty for one that has left the bond.
    BondDegraded(ShortText),
    /// The link runs slower than both of its ends could, in megabits per second.
    BelowBestRate {
        best: u64,
    },
    NoVerbsDevice,
    PcieNarrow(Shortfall),
    PcieSlow(Shortfall),
    /// A value that is needed to decide health could not be read.
    Unreadable,
    NoAnswer,
    /// The node has this many fewer ports than expected.
    Missing(u64),
    /// A port of the plan is not there, or has another link layer.
    Absent,
    /// The history knows this port at this PCI address, which may be empty.
    Gone(ShortText),
    /// An InfiniBand adapter is on the bus, but has no RDMA device.
    NoDevice,
    /// The port was in use, and now has no GID table.
    NoRdma,
    /// The cable leads to the wrong place. The value is the planned far end.
    Miscabled(FarEnd),
    WrongFirmware {
        found: PeerName,
        planned: PeerName,
    },
    Saturated(Counter),
    NewErrors(NewErrors),
    NotChecked(Gap),
    /// A failure outside the sample, such as an unreadable baseline, with its error message.
    Note(Message),
}

/// The rates are in megabits per second. For a bond, `found` is that of its slowest live member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slowness {
    pub found: u64,
    pub goal: u64,
    pub basis: Basis,
}

/// Where the rate that a port should have comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Stated,
    /// The port itself had it in this boot.
    Earlier,
    LikePorts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flapping {
    pub downs: u64,
    /// The link downs span more time than an upgrade or a repair takes.
    pub is_lasting: bool,
}

/// A PCIe link that is below its goal, in lanes or in megatransfers per second.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub found: u64,
    pub goal: u64,
    /// The goal comes from a flag, and not from the hardware.
    pub is_expected: bool,
    /// The PCIe switch whose uplink is affected. `None` for the adapter's own link.
    pub bridge: Option<ShortText>,
}

/// One counter's increase since the baseline, or else in the last 15 minutes.
#[derive(Clone, Debug, PartialEq)]
pub struct NewErrors {
    pub class: Class,
    pub end: End,
    pub counter: CounterName,
    pub added: u64,
    /// The reading that found the first of them.
    pub first: Uptime,
    /// The counter is now saturated, so the real increase may be larger.
    pub is_saturated: bool,
    /// False for errors that never cause a warning, because of their class or the port's link layer.
    pub is_judged: bool,
}

/// Why something was not checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    OtherLayer(LinkLayer),
    FabricManager,
    PcieLink,
    BestRate,
    Firmware,
    /// The far end did not answer.
    Cable,
    SwitchName,
    /// The plan gives a label for the switch port, and a switch tells only its number.
    SwitchPort,
    NoPlannedPort,
    BondMember,
    History,
    NoCounters,
    UnreadableCounters,
    Baseline(End),
    /// A counter is saturated, so it cannot show new errors.
    Full(End),
    /// A counter was above its limit at the first reading, so its errors may be old or new.
    Undated(End),
}

impl Problem {
    /// The value of the `problem` label, and of that key in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Disabled => "disabled",
            Self::NoSubnetManager => "no_subnet_manager",
            Self::Slow(_) => "slow",
            Self::Flapping(_) => "flapping",
            Self::BondDegraded(_) => "bond_degraded",
            Self::BelowBestRate { .. } => "below_best_rate",
            Self::NoVerbsDevice => "no_verbs_device",
            Self::PcieNarrow(_) => "pcie_narrow",
            Self::PcieSlow(_) => "pcie_slow",
            Self::Unreadable => "unreadable",
            Self::NoAnswer => "no_answer",
            Self::Missing(_) | Self::Absent | Self::Gone(_) | Self::NoDevice | Self::NoRdma => {
                "missing"
            }
            Self::Miscabled(_) => "miscabled",
            Self::WrongFirmware { .. } => "wrong_firmware",
            Self::Saturated(_) => "saturated",
            Self::NewErrors(errors) => errors.class.problem(),
            Self::NotChecked(_) | Self::Note(_) => "not_checked",
        }
    }

    /// Whether the problem may end by itself, as it does while a node boots.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Down
            | Self::Disabled
            | Self::NoSubnetManager
            | Self::Slow(_)
            | Self::BondDegraded(_) => true,
            Self::Missing(_)
            | Self::Absent
            | Self::Gone(_)
            | Self::NoDevice
            | Self::NoRdma
            | Self::NoVerbsDevice => true,
            Self::Unreadable | Self::NoAnswer => true,
            Self::NotChecked(gap) => {
                matches!(gap, Gap::UnreadableCounters | Gap::Firmware | Gap::BondMember)
            }
            Self::BelowBestRate { .. }
            | Self::Flapping(_)
            | Self::PcieNarrow(_)
            | Self::PcieSlow(_) => false,
            Self::Miscabled(_) | Self::WrongFirmware { .. } | Self::Saturated(_) => false,
            Self::NewErrors(_) | Self::Note(_) => false,
        }
    }

    /// Whether the problem is a state of the hardware. The metrics and the table show counters separately.
    pub fn is_state(&self) -> bool {
        !matches!(
            self,
            Self::Saturated(_) | Self::NewErrors(_) | Self::NotChecked(_) | Self::Note(_)
        )
    }

    /// The end of the cable, for a problem of the counters at one end.
    pub fn end(&self) -> Option<End> {
        match self {
            Self::NewErrors(NewErrors { class: Class::Adapter, .. }) => None,
            Self::Saturated(_) => Some(End::Near),
            Self::NewErrors(NewErrors { end, .. })
            | Self::NotChecked(Gap::Baseline(end) | Gap::Full(end) | Gap::Undated(end)) => {
                Some(*end)
            }
            _ => None,
        }
    }

    /// Writes what follows the name of the port or device.
    pub fn describe(&self, port: Option<&Port>, text: &mut dyn uWrite<Error = Infallible>) {
        let unknown = Link::default();
        let link = port.map_or(&unknown, |port| &port.link);
        let verb = |is_expected: bool| if is_expected { "expected" } else { "capable of" };
        match self {
            Self::Down | Self::Disabled => {
                put!(text, "{}", link.state_name());
                if let Some(physical) = self.cause_of_down(link) {
                    put!(text, " ({})", physical);
                }
            }
            Self::NoSubnetManager => put!(text, "{} (no subnet manager)", link.state_name()),
            Self::Slow(Slowness { found, goal, basis }) => {
                match port.and_then(Port::bond) {
                    Some(_) => put!(text, "has a member at {} Gb/s", Fixed::thousandths(*found)),
                    None => describe_rate(link, text),
                }
                put!(text, ", {} {}", basis.words(), Fixed::thousandths(*goal));
            }
            Self::BelowBestRate { best } => {
                describe_rate(link, text);
                put!(text, ", capable of {}", Fixed::thousandths(*best));
            }
            Self::Flapping(_) => put!(text, "flapping"),
            Self::BondDegraded(member) if member.is_empty() => put!(text, "bond has lost a member"),
            Self::NoRdma => put!(text, "no longer carries RDMA"),
            Self::BondDegraded(member) => put!(text, "bond member {} is down", Lossy(member)),
            Self::NoVerbsDevice => put!(text, "has no verbs device, so no job can open it"),
            Self::PcieNarrow(link) | Self::PcieSlow(link) => {
                let Shortfall { found, goal, is_expected, bridge } = link;
                put!(text, "PCIe ");
                if let Some(bridge) = bridge {
                    put!(text, "uplink of bridge {} ", Lossy(bridge));
                }
                if matches!(self, Self::PcieNarrow(_)) {
                    put!(text, "x{}, {} x{}", found, verb(*is_expected), goal);
                } else {
                    let [found, goal] = [*found, *goal].map(Fixed::thousandths);
                    put!(text, "at {} GT/s, {} {}", found, verb(*is_expected), goal);
                }
            }
            Self::Unreadable => put!(text, "could not be read"),
            Self::NoAnswer => put!(text, "gave no answer in time"),
            Self::Missing(count) => put!(text, "{} port{} missing", count, plural(*count as usize)),
            Self::Gone(address) if !address.is_empty() => {
                put!(text, "missing from {}", Lossy(address))
            }
            Self::Absent | Self::Gone(_) => put!(text, "missing"),
            Self::NoDevice => put!(text, "has no RDMA device"),
            Self::Miscabled(planned) => put!(text, "miscabled, planned {}", planned),
            Self::WrongFirmware { found, planned } => {
                put!(text, "has firmware {}, planned {}", Lossy(found), Lossy(planned))
            }
            Self::Saturated(counter) => put!(text, "{} saturated", counter.row().file),
            Self::NewErrors(errors) => {
                put!(text, "added ");
                errors.describe(text);
            }
            Self::NotChecked(gap) => gap.describe(text),
            Self::Note(note) => put!(text, "{}", note),
        }
    }

    /// Why a link is down. On Ethernet the physical state is always Disabled, and tells nothing.
    pub fn cause_of_down(&self, link: &Link) -> Option<&'static str> {
        match self {
            Self::Down if link.layer == Some(LinkLayer::Ethernet) => Some("no carrier"),
            _ => link.physical_state_name(),
        }
    }
}

fn describe_rate(link: &Link, text: &mut dyn uWrite<Error = Infallible>) {
    put!(text, "at {} Gb/s", Fixed::thousandths(link.megabits().unwrap_or(0)));
    if let Some(rate) = link.rate.as_ref().filter(|rate| !rate.speed.is_empty()) {
        put!(text, " ({} {})", Lossy(&rate.width), Lossy(&rate.speed));
    }
}

impl Basis {
    fn words(self) -> &'static str {
        match self {
            Self::Stated => "expected",
            Self::Earlier => "was",
            Self::LikePorts => "others at",
        }
    }
}

impl NewErrors {
    /// Writes, for example, `900 symbol_error`.
    pub fn describe(&self, text: &mut dyn uWrite<Error = Infallible>) {
        let or_more = if self.is_saturated { "+" } else { "" };
        put!(text, "{}{} {}", self.added, or_more, Lossy(&self.counter));
    }
}

impl Gap {
    fn describe(self, text: &mut dyn uWrite<Error = Infallible>) {
        let words = match self {
            Self::OtherLayer(layer) => return put!(text, "not counted ({})", layer.name()),
            Self::FabricManager => "may belong to Fabric Manager, which only root can tell",
            Self::PcieLink => "without a PCIe link to check",
            Self::BestRate => "without a best rate to check",
            Self::Firmware => "without a firmware version to check",
            Self::Cable => "not confirmed, since the far end could not be asked",
            Self::SwitchName => "has a switch without a name, so the plan needs its switch_guid",
            Self::SwitchPort => "not confirmed, since the plan's switch_port is no number",
            Self::NoPlannedPort => "the plan expects no port",
            Self::BondMember => "has a bond member that could not be read",
            Self::History => "the history was damaged or unreadable, so earlier faults are unknown",
            Self::NoCounters => "without counters to check",
            Self::UnreadableCounters => "with unreadable error counters",
            Self::Baseline(_) => "with no baseline of the same source and width",
            Self::Undated(_) => "not judged for errors of unknown age",
            Self::Full(_) => "with a saturated counter that can show no new errors",
        };
        put!(text, "{}", words);
    }
}
