//! The state of a port's link. `None` is a value that is absent or could not be read.

use crate::ib::read_time::ReadTime;
use crate::text::{Hexadecimal, hexadecimal};

/// A short text that needs no allocation.
pub type ShortText = heapless::Vec<u8, 16>;

// These are logical states.
pub const DOWN: u8 = 1;
pub const INIT: u8 = 2;
pub const ARMED: u8 = 3;
pub const ACTIVE: u8 = 4;
// These are physical states.
pub const DISABLED: u8 = 3;
pub const LINK_UP: u8 = 5;

#[derive(Clone, Default)]
pub struct Link {
    pub layer: Option<LinkLayer>,
    pub state: Option<u8>,
    pub physical_state: Option<u8>,
    pub rate: Option<Rate>,
    pub lid: Option<u32>,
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
    pub megabits: u64,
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

    pub fn state_name(&self) -> &'static str {
        let names = ["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"];
        name_of(self.state, &names).unwrap_or("UNKNOWN")
    }

    pub fn physical_state_name(&self) -> Option<&'static str> {
        let names =
            ["Sleep", "Polling", "Disabled", "Training", "LinkUp", "ErrorRecovery", "PhyTest"];
        name_of(self.physical_state?.checked_sub(1), &names)
    }
}

fn name_of(id: Option<u8>, names: &[&'static str]) -> Option<&'static str> {
    names.get(usize::from(id?)).copied()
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
