//! The peer: the port at the other end of a cable, as one cycle read it.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

use super::counters::Readings;
use crate::scan::cursor::Cursor;
use crate::text::{Lossy, decimal, hexadecimal};

/// A NodeDescription. Another node supplies this text, so it may hold any byte but NUL.
pub type PeerName = heapless::Vec<u8, NAME_LENGTH>;
const NAME_LENGTH: usize = 64;

pub type PortLabel = heapless::Vec<u8, 32>;

#[derive(Clone)]
pub struct Peer {
    pub id: PeerId,
    /// Empty if the name could not be read.
    pub name: PeerName,
    /// The highest rate that both ends support and have enabled.
    pub best_megabits: Option<u64>,
    /// The peer's error counters and its PortXmitWait.
    pub counters: Option<Readings>,
}

/// One port of one node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PeerId {
    pub guid: u64,
    pub port: u8,
    pub kind: NodeKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeKind {
    Adapter,
    Switch,
    Router,
}

/// Where a cable leads. Unlike a [`Peer`], it may be known from an earlier reading, or from the plan.
/// A plan may leave out any part, which is then zero or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FarEnd {
    pub guid: u64,
    pub port: u64,
    pub name: PeerName,
    /// What a plan calls the port if that is no number, such as `1/12/2`.
    pub port_label: PortLabel,
}

impl Peer {
    pub fn far_end(&self) -> FarEnd {
        FarEnd::new(self.id.guid, self.id.port.into(), &self.name)
    }
}

impl FarEnd {
    pub fn new(guid: u64, port: u64, name: &[u8]) -> Self {
        let name = PeerName::from_slice(&name[..name.len().min(NAME_LENGTH)]).unwrap_or_default();
        Self { guid, port, name, port_label: PortLabel::new() }
    }

    pub fn has_port(&self) -> bool {
        self.port != 0 || !self.port_label.is_empty()
    }

    /// The port's number, or else its label, which may be empty.
    pub fn port_text(&self) -> PortLabel {
        match self.port {
            0 => self.port_label.clone(),
            number => PortLabel::from_slice(&decimal(number)).unwrap_or_default(),
        }
    }

    /// False if the name is empty, or is the default that all unmanaged Mellanox switches share.
    pub fn has_own_name(&self) -> bool {
        !self.name.is_empty() && !self.name.ends_with(b"Mellanox Technologies")
    }

    /// A managed switch describes itself as `MF0;leaf07:MQM9700/U1`, and people call it `leaf07`.
    /// In a chassis each module is a switch, so `MF0;core1:CS7500/L05/U1` is `core1/L05/U1`.
    pub fn short_name(&self) -> PeerName {
        let mut cursor = Cursor::new(&self.name);
        let host = cursor.expect("MF0;").and_then(|cursor| cursor.until(":"));
        cursor.take_while(|byte| byte != b'/');
        let module = Some(cursor.rest()).filter(|&module| module != b"/U1").unwrap_or_default();
        let Some(Ok(mut name)) = host.map(PeerName::from_slice) else { return self.name.clone() };
        let _ = name.extend_from_slice(module);
        name
    }
}

/// Prints `leaf07 port 12`. The GUID is added if the name does not identify the switch.
impl uDisplay for FarEnd {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let mut space = if self.name.is_empty() { "" } else { " " };
        Lossy(&self.short_name()).fmt(f)?;
        if !self.has_own_name() && self.guid != 0 {
            uwrite!(f, "{}{}", space, Lossy(&hexadecimal(self.guid, 16)))?;
            space = " ";
        }
        if self.has_port() {
            uwrite!(f, "{}port {}", space, Lossy(&self.port_text()))
        } else {
            Ok(())
        }
    }
}

impl NodeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Adapter => "adapter",
            Self::Switch => "switch",
            Self::Router => "router",
        }
    }
}
