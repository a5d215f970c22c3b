//! The state of a port's link. `None` is a value that is absent or could not be read.

use crate::ib::read_time::ReadTime;
use crate::text::{Hexadecimal, hexadecimal};

/// A short text that needs no allocation.
pub type ShortText = heapless::Vec<u8, 16>;

/// The logical state of a port, from its `state` file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PortState {
    Down,
    /// The link is up, and waits for the subnet manager.
    Init,
    Armed,
    Active,
    Other(u8),
}

/// From the port's `phys_state` file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PhysicalState {
    Polling,
    Disabled,
    LinkUp,
    Other(u8),
}

#[derive(Clone, Default)]
pub struct Link {
    pub layer: Option<LinkLayer>,
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    pub rate: Option<Rate>,
    pub lid: Option<u32>,
    /// The subnet manager's LID. It is read only for an InfiniBand port that has a LID and is not active.
    pub manager_lid: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkLayer {
    InfiniBand,
    Ethernet,
    /// The kernel itself reports `Unknown` for EFA.
    Unknown,
}

#[derive(Clone)]
pub struct Rate {
    /// For a bond, what its live members can carry together.
    pub megabits: u64,
    /// The lanes that carry `megabits`, which for a bond are those of all its live members.
    pub lanes: Option<u8>,
    /// The width as sysfs spells it, such as `4X`.
    pub width: ShortText,
    /// The speed of a lane by name, such as `NDR`.
    pub speed: ShortText,
    pub time: ReadTime,
}

impl Link {
    pub fn megabits(&self) -> Option<u64> {
        self.rate.as_ref().map(|rate| rate.megabits)
    }

    /// The LID as sysfs spells it, such as `0x58`. It is empty if the LID is unknown.
    pub fn lid_label(&self) -> Hexadecimal {
        self.lid.map(|lid| hexadecimal(lid.into(), 1)).unwrap_or_default()
    }

    pub fn is_active(&self) -> bool {
        self.state == Some(PortState::Active)
    }

    /// Whether the link has trained, with or without a subnet manager.
    pub fn is_up(&self) -> bool {
        matches!(self.state, Some(PortState::Init | PortState::Armed | PortState::Active))
    }

    /// The kernel gives these rates for a port without a link: 40 Gb/s on Ethernet, and anything elsewhere.
    pub fn has_placeholder_rate(&self) -> bool {
        match self.layer {
            Some(LinkLayer::Ethernet) => self.megabits() == Some(40_000),
            _ => !self.is_up(),
        }
    }

    pub fn state_name(&self) -> &'static str {
        self.state.map_or("UNKNOWN", PortState::name)
    }

    pub fn physical_state_name(&self) -> Option<&'static str> {
        self.physical_state?.name()
    }
}

impl PortState {
    pub fn from_id(id: u8) -> Self {
        let known = [Self::Down, Self::Init, Self::Armed, Self::Active];
        known.into_iter().find(|state| state.id() == id).unwrap_or(Self::Other(id))
    }

    /// The number that the kernel and the metrics use.
    pub fn id(self) -> u8 {
        match self {
            Self::Down => 1,
            Self::Init => 2,
            Self::Armed => 3,
            Self::Active => 4,
            Self::Other(id) => id,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Other(0) => "NOP",
            Self::Down => "DOWN",
            Self::Init => "INIT",
            Self::Armed => "ARMED",
            Self::Active => "ACTIVE",
            Self::Other(5) => "ACTIVE_DEFER",
            Self::Other(_) => "UNKNOWN",
        }
    }
}

impl PhysicalState {
    pub fn from_id(id: u8) -> Self {
        let known = [Self::Polling, Self::Disabled, Self::LinkUp];
        known.into_iter().find(|state| state.id() == id).unwrap_or(Self::Other(id))
    }

    /// The number that the kernel and the metrics use.
    pub fn id(self) -> u8 {
        match self {
            Self::Polling => 2,
            Self::Disabled => 3,
            Self::LinkUp => 5,
            Self::Other(id) => id,
        }
    }

    fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Other(1) => "Sleep",
            Self::Polling => "Polling",
            Self::Disabled => "Disabled",
            Self::Other(4) => "Training",
            Self::LinkUp => "LinkUp",
            Self::Other(6) => "ErrorRecovery",
            Self::Other(7) => "PhyTest",
            Self::Other(_) => return None,
        })
    }
}

impl LinkLayer {
    pub fn named(name: &[u8]) -> Option<Self> {
        match &name.to_ascii_lowercase()[..] {
            b"infiniband" | b"ib" => Some(Self::InfiniBand),
            b"ethernet" | b"eth" | b"roce" => Some(Self::Ethernet),
            b"unknown" => Some(Self::Unknown),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::InfiniBand => "InfiniBand",
            Self::Ethernet => "Ethernet",
            Self::Unknown => "Unknown",
        }
    }
}

/// Only a port with a unicast LID can be queried.
pub fn is_unicast(lid: u32) -> bool {
    matches!(lid, 1..=0xbfff)
}
