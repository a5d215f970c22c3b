//! Decodes SMP replies: a node's identity, its LID, and the rates that a port can run at.

use super::fault::Fault;
use super::packet::Data;
use crate::ib::peer::{NodeKind, PeerId, PeerName};

// The fields of NodeInfo.
const NODE_TYPE: usize = 2;
const NODE_GUID: usize = 12;
const ARRIVAL_PORT: usize = 36;

// The fields of PortInfo. Several share a byte with another.
const LID: usize = 16;
const CAP_MASK: usize = 20;
const WIDTHS_ENABLED: usize = 29;
const WIDTHS_SUPPORTED: usize = 30;
const SPEEDS_SUPPORTED: usize = 32;
const SPEEDS_ENABLED: usize = 35;
const XDR_SPEED: usize = 56;
const CAP_MASK_2: usize = 60;
const EXTENDED_SPEEDS_SUPPORTED: usize = 62;
const EXTENDED_SPEEDS_ENABLED: usize = 63;

const HAS_EXTENDED_SPEEDS: u64 = 0x4000;
const HAS_CAP_MASK_2: u64 = 0x8000;
/// A bit of CapMask2, unlike the two above.
const HAS_XDR_FIELD: u64 = 0x0800;
const XDR_SUPPORTED_AND_ENABLED: u8 = 0x08 | 0x01;
const NO_EXTENDED_SPEED_ENABLED: u8 = 30;

/// The number of lanes for each bit of [`LinkAbilities::widths`]. 2X was added to the standard last.
const LANES: [u32; 5] = [1, 4, 8, 12, 2];
/// The megabits of one lane for each bit of [`LinkAbilities::speeds`], SDR to XDR, as sysfs counts them.
const LANE_MEGABITS: [u32; 8] = [2_500, 5_000, 10_000, 14_000, 25_000, 50_000, 100_000, 200_000];

/// The part of PortInfo that a switch fills in only for its port 0.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub lid: u16,
    has_extended_speeds: bool,
    has_xdr_field: bool,
}

/// The widths and speeds that a port supports and has enabled, one bit each.
#[derive(Clone, Copy)]
pub struct LinkAbilities {
    widths: u8,
    speeds: u8,
}

pub fn peer_id(node_info: Data) -> Result<PeerId, Fault> {
    let kind = match node_info.byte(NODE_TYPE) {
        1 => NodeKind::Adapter,
        2 => NodeKind::Switch,
        3 => NodeKind::Router,
        _ => return Err(Fault::Garbled),
    };
    match node_info.byte(ARRIVAL_PORT) {
        // These ports have no cable: 0 is a switch's management port, and 255 selects the sum of all ports.
        0 | 0xff => Err(Fault::Garbled),
        port => Ok(PeerId { guid: node_info.number(NODE_GUID, 64), port, kind }),
    }
}

/// A description that fills its field has no NUL at its end.
pub fn peer_name(node_description: Data) -> PeerName {
    let mut name = PeerName::new();
    let field = node_description.bytes().iter().take(name.capacity());
    name.extend(field.copied().take_while(|&byte| byte != 0));
    name
}

impl Endpoint {
    pub fn decode(port_info: Data) -> Self {
        let mask = port_info.number(CAP_MASK, 32);
        let mask_2 = if mask & HAS_CAP_MASK_2 != 0 { port_info.number(CAP_MASK_2, 16) } else { 0 };
        Self {
            lid: port_info.number(LID, 16) as u16,
            has_extended_speeds: mask & HAS_EXTENDED_SPEEDS != 0,
            has_xdr_field: mask_2 & HAS_XDR_FIELD != 0,
        }
    }
}

impl LinkAbilities {
    /// `endpoint` says which of the fields are valid.
    pub fn decode(port_info: Data, endpoint: Endpoint) -> Self {
        let byte = |at: usize| port_info.byte(at);
        let mut speeds = byte(SPEEDS_SUPPORTED) >> 4 & byte(SPEEDS_ENABLED) & 0b111;
        let extended_enabled = byte(EXTENDED_SPEEDS_ENABLED) & 0b1_1111;
        if endpoint.has_extended_speeds && extended_enabled != NO_EXTENDED_SPEED_ENABLED {
            speeds |= (byte(EXTENDED_SPEEDS_SUPPORTED) & extended_enabled & 0b1111) << 3;
        }
        let has_xdr = byte(XDR_SPEED) & XDR_SUPPORTED_AND_ENABLED == XDR_SUPPORTED_AND_ENABLED;
        speeds |= u8::from(endpoint.has_xdr_field && has_xdr) << 7;
        Self { widths: byte(WIDTHS_SUPPORTED) & byte(WIDTHS_ENABLED), speeds }
    }

    /// The highest rate of a link between the two ports, if they have any in common.
    pub fn best_megabits(self, other: Self) -> Option<u64> {
        let lanes = highest(self.widths & other.widths, &LANES)?;
        let lane_megabits = highest(self.speeds & other.speeds, &LANE_MEGABITS)?;
        Some(u64::from(lanes * lane_megabits))
    }
}

fn highest(bits: u8, values: &[u32]) -> Option<u32> {
    values.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &value)| value).max()
}
