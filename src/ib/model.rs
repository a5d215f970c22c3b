//! The snapshot: what one cycle learned. `None` is a value that is absent or could not be read.

use super::counters::{Counter, Readings, TRAFFIC, TRAFFIC_64};
use super::rates::{Meter, Moment};
use crate::text::Fixed;

#[derive(Default)]
pub struct Snapshot {
    pub devices: Vec<Device>,
    /// False if there may be ports that are not here, behind a stuck or unreadable device.
    pub complete: bool,
    /// Saved output tells of a query that failed, and not for which port.
    pub lacks_answers: bool,
}

#[derive(Default)]
pub struct Device {
    pub name: Vec<u8>,
    pub virtual_function: bool,
    pub pci_address: Vec<u8>,
    /// `board_id`, `fw_ver` and `hca_type`. Saved tool output has none.
    pub identity: Option<[Vec<u8>; 3]>,
    pub pcie: Pcie,
    pub stats: Vec<Stat>,
    pub ports: Vec<Port>,
    /// Filtered out by something that had to be read first.
    pub hidden: bool,
}

#[derive(Default)]
pub struct Pcie {
    /// Current, then greatest.
    pub lanes: [Option<u64>; 2],
    pub megatransfers: [Option<u64>; 2],
    pub unreadable: bool,
}

/// A file of `hw_counters/` that has no metric of its own.
pub struct Stat {
    pub name: Vec<u8>,
    pub is_level: bool,
    pub value: Option<u64>,
}

#[derive(Default)]
pub struct Port {
    pub number: u32,
    /// The number, spelled once for its sixty series.
    pub label: Label,
    pub link: Link,
    pub source: Source,
    pub counters: Readings,
    /// Whether it offers any counters, readable or not.
    pub has_counters: bool,
    pub counters_unreadable: bool,
    pub read_at: Moment,
    pub meter: Meter,
    pub stats: Vec<Stat>,
    /// Of another link layer than was asked for.
    pub hidden: bool,
}

pub type Label = heapless::Vec<u8, 16>;

#[derive(Default)]
pub struct Link {
    pub layer: Option<LinkLayer>,
    pub state: Option<u8>,
    pub physical_state: Option<u8>,
    pub rate: Option<Rate>,
    pub lid: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LinkLayer {
    InfiniBand,
    Ethernet,
    /// The kernel's own word for EFA.
    Unknown,
}

#[derive(Default)]
pub struct Rate {
    pub megabits: u64,
    pub lanes: Option<u8>,
    /// `4X`.
    pub width: Label,
    /// `NDR`.
    pub speed: Label,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    #[default]
    Sysfs,
    Perfquery,
}

pub const ACTIVE: u8 = 4;

/// Every port, with its device.
#[derive(Clone)]
pub struct Ports<'a> {
    devices: &'a [Device],
    next_port: usize,
}

impl Snapshot {
    pub fn ports(&self) -> Ports<'_> {
        Ports { devices: &self.devices, next_port: 0 }
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter(|device| !device.hidden)
    }

    /// A virtual function shares its parent's link, so it counts only where there are no others.
    pub fn counted_ports(&self) -> impl Iterator<Item = (&Device, &Port)> {
        let only_virtual = self.only_virtual();
        self.ports().filter(move |(device, _)| only_virtual || !device.virtual_function)
    }

    pub fn only_virtual(&self) -> bool {
        self.ports().all(|(device, _)| device.virtual_function)
    }
}

impl<'a> Iterator for Ports<'a> {
    type Item = (&'a Device, &'a Port);

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (device, later) = self.devices.split_first()?;
            self.next_port += 1;
            match device.ports.get(self.next_port - 1) {
                Some(port) if port.hidden => {}
                Some(port) => return Some((device, port)),
                None => *self = Self { devices: later, next_port: 0 },
            }
        }
    }
}

impl Port {
    pub fn new(number: u32) -> Self {
        let label =
            Label::from_slice(Fixed::whole(number).format(&mut [0; 41])).unwrap_or_default();
        Self { number, label, ..Self::default() }
    }

    /// The four traffic counters: those of `counters_ext/` if it has any, since they are 64 bits.
    pub fn traffic_counters(&self) -> [Counter; 4] {
        if TRAFFIC_64.iter().any(|&counter| self.counters.present.contains(counter)) {
            TRAFFIC_64
        } else {
            TRAFFIC
        }
    }

    /// Bytes and packets so far, even where the counter has stopped.
    pub fn traffic(&self) -> [Option<u128>; 4] {
        self.traffic_counters().map(|counter| self.counters.scaled(counter))
    }

    /// Bytes and packets so far, where the counter still counts.
    pub fn live_traffic(&self) -> [Option<u128>; 4] {
        let Self { counters, .. } = self;
        self.traffic_counters().map(|counter| {
            counters.scaled(counter).filter(|_| !counters.saturated.contains(counter))
        })
    }
}

impl Link {
    pub fn megabits(&self) -> Option<u64> {
        self.rate.as_ref().map(|rate| rate.megabits)
    }

    /// `0x58`, as sysfs spells it; empty if unknown.
    pub fn lid_label(&self) -> Label {
        let mut label = Label::new();
        if let Some(lid) = self.lid {
            let digits = (0..=lid.max(1).ilog2() / 4).rev().map(|place| lid >> (4 * place) & 15);
            label.extend(*b"0x");
            label.extend(digits.map(|digit| b"0123456789abcdef"[digit as usize]));
        }
        label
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
    pub fn name(self) -> &'static str {
        match self {
            Self::InfiniBand => "InfiniBand",
            Self::Ethernet => "Ethernet",
            Self::Unknown => "Unknown",
        }
    }
}
