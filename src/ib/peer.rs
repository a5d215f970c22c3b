//! The other end of a port's cable, as one cycle read it.

use ufmt::{Formatter, uDisplay, uWrite, uwrite};

use super::counters::Readings;
use crate::text::{Lossy, hexadecimal};

/// A node's description. It is someone else's text, and may hold any byte but NUL.
pub type PeerName = heapless::Vec<u8, NAME_LENGTH>;
const NAME_LENGTH: usize = 64;

#[derive(Clone)]
pub struct Peer {
    pub id: PeerId,
    /// It is empty if it could not be read.
    pub name: PeerName,
    /// The highest rate that both ends support and have enabled.
    pub best_megabits: Option<u64>,
    /// The far port's errors and waits.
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

/// Where a cable leads. Unlike a [`Peer`], it may be known from an earlier reading.
#[derive(Clone, Debug, PartialEq)]
pub struct FarEnd {
    pub guid: u64,
    pub port: u64,
    pub name: PeerName,
}

impl Peer {
    pub fn far_end(&self) -> FarEnd {
        FarEnd::new(self.id.guid, self.id.port.into(), &self.name)
    }
}

impl FarEnd {
    pub fn new(guid: u64, port: u64, name: &[u8]) -> Self {
        let name = PeerName::from_slice(&name[..name.len().min(NAME_LENGTH)]).unwrap_or_default();
        Self { guid, port, name }
    }
}

/// Shows as `leaf07 port 12`, or with the GUID if the name is unknown.
impl uDisplay for FarEnd {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let guid = hexadecimal(self.guid, 16);
        let name = if self.name.is_empty() { &guid[..] } else { &self.name[..] };
        uwrite!(f, "{} port {}", Lossy(name), self.port)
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
