//! Encodes and decodes what goes through a umad device: the kernel's header, followed by one MAD.
//!
//! The method of a request is always Get and cannot be chosen, because a Set of the same attribute would
//! clear counters or change a port.

use super::fault::Fault;

const HEADER: usize = 64;
const DATAGRAM: usize = 256;
pub const PACKET: usize = HEADER + DATAGRAM;

/// The fields of the kernel's header.
mod header {
    pub const AGENT: usize = 0;
    pub const STATUS: usize = 4;
    pub const TIMEOUT: usize = 8;
    pub const RETRIES: usize = 12;
    pub const QUEUE_PAIR: usize = 20;
    pub const LID: usize = 28;
    pub const PKEY_INDEX: usize = 56;
}

// The fields of the MAD, which are all big-endian.
const VERSIONS_AND_METHOD: usize = HEADER;
const STATUS: usize = HEADER + 4;
const HOP_COUNT: usize = HEADER + 7;
/// The lower half of the transaction ID. The kernel sets the upper half.
const ID: usize = HEADER + 12;
const ATTRIBUTE: usize = HEADER + 16;
const PORT_MODIFIER: usize = HEADER + 23;
const ROUTE_LIDS: usize = HEADER + 32;
const DATA: usize = HEADER + 64;
const PORT_SELECT: usize = DATA + 1;
const FIRST_HOP: usize = HEADER + 129;

const GET: u8 = 0x01;
const GET_RESPONSE: u8 = 0x81;
const PERFORMANCE_CLASS: u8 = 0x04;
const DIRECTED_ROUTE_CLASS: u8 = 0x81;
const PERMISSIVE_LID: [u8; 2] = [0xff; 2];

const BUSY: u16 = 0x0001;
const REDIRECT: u16 = 0x0002;
/// In a directed-route SMP, this bit of the status is the direction.
const RETURNING: u16 = 0x8000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attribute {
    ClassPortInfo = 0x01,
    NodeDescription = 0x10,
    NodeInfo = 0x11,
    PortCounters = 0x12,
    PortInfo = 0x15,
    PortCountersExtended = 0x1d,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A directed-route subnet management packet (SMP) with zero hops, which our own HCA answers.
    OwnNode,
    /// A directed-route SMP with one hop, which the node at the other end of the cable answers.
    Neighbor,
    /// A counter query to the PMA at this LID.
    Lid(u16),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub target: Target,
    pub attribute: Attribute,
    /// The port to query, or 0 for an attribute of the whole node.
    pub port: u8,
}

/// What the sender adds to a request.
#[derive(Clone, Copy, Default)]
pub struct Envelope {
    pub agent: u32,
    /// The transaction ID, which distinguishes this request's reply from a late reply to an earlier one.
    pub id: u32,
    /// The port by which the request leaves.
    pub own_port: u8,
    pub pkey_index: u16,
    pub timeout_ms: u32,
    pub retries: u32,
}

/// The attribute data in a reply. It has no `Debug` on purpose, because PortInfo may hold the M_Key.
#[derive(Clone, Copy)]
pub struct Data<'a>(&'a [u8; PACKET]);

/// Something that answers requests: a umad device, or a mock in tests.
pub trait Transport {
    fn get(&mut self, request: Request) -> Result<Data<'_>, Fault>;

    /// Sets how many times each later request is resent if it gets no reply.
    fn set_retries(&mut self, _retries: u32) {}
}

impl Target {
    pub fn queue_pair(self) -> u8 {
        match self {
            Self::OwnNode | Self::Neighbor => 0,
            Self::Lid(_) => 1,
        }
    }

    fn class(self) -> u8 {
        match self {
            Self::OwnNode | Self::Neighbor => DIRECTED_ROUTE_CLASS,
            Self::Lid(_) => PERFORMANCE_CLASS,
        }
    }
}

impl Request {
    pub fn encode(self, envelope: &Envelope, packet: &mut [u8; PACKET]) {
        packet.fill(0);
        let mut put = |at: usize, bytes: &[u8]| packet[at..][..bytes.len()].copy_from_slice(bytes);
        put(header::AGENT, &envelope.agent.to_ne_bytes());
        put(header::TIMEOUT, &envelope.timeout_ms.to_ne_bytes());
        put(header::RETRIES, &envelope.retries.to_ne_bytes());
        put(header::QUEUE_PAIR, &u32::from(self.target.queue_pair()).to_be_bytes());
        put(header::PKEY_INDEX, &envelope.pkey_index.to_ne_bytes());
        put(VERSIONS_AND_METHOD, &[1, self.target.class(), 1, GET]);
        put(ID, &envelope.id.to_be_bytes());
        put(ATTRIBUTE, &(self.attribute as u16).to_be_bytes());
        match self.target {
            Target::Lid(lid) => {
                put(header::LID, &lid.to_be_bytes());
                put(PORT_SELECT, &[self.port]);
            }
            Target::OwnNode | Target::Neighbor => {
                put(header::LID, &PERMISSIVE_LID);
                put(ROUTE_LIDS, [PERMISSIVE_LID; 2].as_flattened());
                put(PORT_MODIFIER, &[self.port]);
            }
        }
        if self.target == Target::Neighbor {
            put(HOP_COUNT, &[1]);
            put(FIRST_HOP, &[envelope.own_port]);
        }
    }

    /// Decodes a packet that [`has_id`] has matched with this request.
    pub fn decode(self, packet: &[u8]) -> Result<Data<'_>, Fault> {
        // On a timeout, the kernel returns the start of the request with a nonzero status in the header.
        if field(packet, header::STATUS) != Some([0; 4]) {
            return Err(Fault::Silent);
        }
        let whole: &[u8; PACKET] = packet.try_into().map_err(|_| Fault::Garbled)?;
        if field(packet, VERSIONS_AND_METHOD) != Some([1, self.target.class(), 1, GET_RESPONSE]) {
            return Err(Fault::Garbled);
        }
        let status = u16::from_be_bytes([whole[STATUS], whole[STATUS + 1]]);
        match if self.target.class() == DIRECTED_ROUTE_CLASS { status & !RETURNING } else { status }
        {
            0 if self.is_subject_of(whole) => Ok(Data(whole)),
            0 => Err(Fault::Garbled),
            BUSY => Err(Fault::Busy),
            REDIRECT => Err(Fault::Redirected),
            other => Err(Fault::Status(other)),
        }
    }

    /// Whether the reply is about the attribute and the port that were asked for.
    fn is_subject_of(self, reply: &[u8; PACKET]) -> bool {
        let is_same_port = match self.attribute {
            Attribute::PortCounters | Attribute::PortCountersExtended => {
                reply[PORT_SELECT] == self.port
            }
            Attribute::PortInfo => reply[PORT_MODIFIER] == self.port,
            Attribute::ClassPortInfo | Attribute::NodeDescription | Attribute::NodeInfo => true,
        };
        is_same_port && field(reply, ATTRIBUTE) == Some((self.attribute as u16).to_be_bytes())
    }
}

/// Whether the packet belongs to the request that was sent with this id.
pub fn has_id(packet: &[u8], id: u32) -> bool {
    field(packet, ID) == Some(id.to_be_bytes())
}

fn field<const N: usize>(packet: &[u8], at: usize) -> Option<[u8; N]> {
    packet.get(at..)?.first_chunk().copied()
}

impl<'a> Data<'a> {
    pub fn bytes(self) -> &'a [u8] {
        &self.0[DATA..]
    }

    pub fn byte(self, at: usize) -> u8 {
        self.bytes()[at]
    }

    /// Reads an integer of `width` bits that starts at byte `at`.
    pub fn number(self, at: usize, width: usize) -> u64 {
        self.bits(8 * at, width)
    }

    /// Reads an integer of `width` bits that starts at bit `first`. It must lie within eight bytes.
    pub fn bits(self, first: usize, width: usize) -> u64 {
        let word = field(self.bytes(), first / 8).map_or(0, u64::from_be_bytes);
        word << (first % 8) >> (64 - width)
    }
}

#[cfg(test)]
mod tests {
    use super::super::captures::{self, Exchange};
    use super::*;

    const PEER_COUNTERS: Request =
        Request { target: Target::Lid(1), attribute: Attribute::PortCounters, port: 2 };

    #[test]
    fn a_request_has_the_bytes_that_the_real_tools_send() {
        use {Attribute::*, Target::*};
        for (capture, target, attribute, port) in [
            ("peer-counters", Lid(1), PortCounters, 2),
            ("wide-extended", Lid(1), PortCountersExtended, 2),
            ("local-portinfo", OwnNode, PortInfo, 1),
            ("peer-portinfo", Neighbor, PortInfo, 2),
            ("peer-nodeinfo", Neighbor, NodeInfo, 0),
            ("peer-nodedesc", Neighbor, NodeDescription, 0),
        ] {
            let Exchange { request: mut expected, .. } = captures::last(capture);
            // The kernel has set the hop pointer and its half of the id.
            expected[HEADER + 6] = 0;
            expected[HEADER + 8..ID].fill(0);
            let id = u32::from_be_bytes(field(&expected, ID).unwrap());
            let (envelope, mut packet) =
                (Envelope { id, own_port: 1, ..Envelope::default() }, [0xaa; PACKET]);
            Request { target, attribute, port }.encode(&envelope, &mut packet);
            assert_eq!(packet[HEADER..], expected[HEADER..], "{capture}");
        }
    }

    #[test]
    fn only_a_whole_reply_about_the_same_port_and_attribute_is_data() {
        let fault = |request: Request, packet: &[u8]| request.decode(packet).err();
        let reply = captures::last("peer-counters").reply;
        assert_eq!(fault(PEER_COUNTERS, &reply), None);
        for length in 0..PACKET {
            assert!(fault(PEER_COUNTERS, &reply[..length]).is_some(), "{length}");
        }
        for other in [
            Request { port: 3, ..PEER_COUNTERS },
            Request { attribute: Attribute::PortCountersExtended, ..PEER_COUNTERS },
            Request { target: Target::Neighbor, ..PEER_COUNTERS },
        ] {
            assert_eq!(fault(other, &reply), Some(Fault::Garbled));
        }
        let own_request = captures::last("peer-counters").request;
        assert_eq!(fault(PEER_COUNTERS, &own_request), Some(Fault::Garbled));
    }

    #[test]
    fn a_reply_with_any_status_is_no_data() {
        let mut reply = captures::last("peer-counters").reply;
        for (status, expected) in [
            (0x0001_u16, Fault::Busy),
            (0x0002, Fault::Redirected),
            (0x001c, Fault::Status(0x1c)),
            (0x8000, Fault::Status(0x8000)),
        ] {
            reply[STATUS..][..2].copy_from_slice(&status.to_be_bytes());
            assert_eq!(PEER_COUNTERS.decode(&reply).err(), Some(expected));
        }
    }
}
