//! A plan's columns, and the names that spreadsheets give them.

use std::cmp::Reverse;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Host,
    Device,
    Port,
    PciAddress,
    LinkLayer,
    State,
    Rate,
    Firmware,
    PcieWidth,
    PcieSpeed,
    Switch,
    SwitchGuid,
    SwitchPort,
    Cable,
}

/// One `--column`.
#[derive(Clone, Copy)]
pub struct Rename {
    pub from: &'static str,
    /// `None` to ignore the column.
    pub to: Option<Column>,
}

/// Why a heading stands for a column. If two headings stand for the same, the higher claim wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Claim {
    /// Its place among the column's other names.
    OtherName(Reverse<usize>),
    OwnName,
    Renamed,
}

/// UFM's heading for the port at the start of a cable, which may be a host's or a switch's.
pub const START_PORT: &str = "StartPort";

impl Column {
    pub const ALL: [Self; 14] = [
        Self::Host,
        Self::Device,
        Self::Port,
        Self::PciAddress,
        Self::LinkLayer,
        Self::State,
        Self::Rate,
        Self::Firmware,
        Self::PcieWidth,
        Self::PcieSpeed,
        Self::Switch,
        Self::SwitchGuid,
        Self::SwitchPort,
        Self::Cable,
    ];

    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// Its own name, and the others. A heading that may mean either end of a cable is not among them.
    fn names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Host => (
                "host",
                &[
                    "hostname",
                    "node_name",
                    "node",
                    "server_name",
                    "server",
                    "StartDevice",
                    "#StartDevice",
                    "#Fields:StartDevice",
                ],
            ),
            Self::Device => ("device", &["hca_name", "hca", "adapter", "ibdev", START_PORT]),
            Self::Port => ("port", &["hca_port"]),
            Self::PciAddress => ("pci_address", &["pci_addr", "bdf"]),
            Self::LinkLayer => ("link_layer", &[]),
            Self::State => ("state", &[]),
            Self::Rate => (
                "rate",
                &[
                    "speed",
                    "link_rate",
                    "link_speed",
                    "rate (Gb/s)",
                    "rate (Gbps)",
                    "speed (Gb/s)",
                    "speed (Gbps)",
                ],
            ),
            Self::Firmware => ("firmware", &["fw", "fw_ver", "fw_version", "firmware_version"]),
            Self::PcieWidth => ("pcie_width", &["pcie_lanes"]),
            Self::PcieSpeed => ("pcie_speed", &[]),
            Self::Switch => ("switch", &["switch_name", "leaf", "leaf_switch", "EndDevice"]),
            Self::SwitchGuid => ("switch_guid", &[]),
            Self::SwitchPort => ("switch_port", &["leaf_port", "EndPort"]),
            Self::Cable => ("cable", &["cable_label", "label", "cable_id"]),
        }
    }

    pub fn named(heading: &[u8], renames: &[Rename]) -> Option<(Self, Claim)> {
        if let Some(rename) = renames.iter().rfind(|rename| is_named(heading, rename.from)) {
            return Some((rename.to?, Claim::Renamed));
        }
        Self::ALL.into_iter().find_map(|column| {
            let (own, others) = column.names();
            if is_named(heading, own) {
                Some((column, Claim::OwnName))
            } else {
                let place = others.iter().position(|other| is_named(heading, other))?;
                Some((column, Claim::OtherName(Reverse(place))))
            }
        })
    }

    pub fn names_the_port(self) -> bool {
        matches!(self, Self::Device | Self::PciAddress)
    }
}

/// Letter case, spaces, dashes and underscores do not matter.
pub fn is_named(heading: &[u8], name: &str) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| !b" \n_-".contains(byte)).map(u8::to_ascii_lowercase)
    }
    letters(heading).eq(letters(name.as_bytes()))
}
