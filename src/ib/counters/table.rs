//! The standard counters of a port. To add a counter, add one row to `TABLE`.
//!
//! The metric names are node_exporter's.

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// The files in `counters/`.
    Standard,
    /// The files in `counters_ext/`, which old kernels and vendor stacks have.
    Extended,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Traffic in words of four bytes, or eight on Omni-Path, whatever the link's width.
    Data,
    Packets,
    Error(Class),
    /// PortXmitWait, which shows congestion and is not an error.
    Wait,
    Other,
}

/// The likely cause of the errors that a counter counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// This port's cable or one of its connectors.
    Link,
    LinkDown,
    /// The path or the remote node: retries, timeouts, and packets corrupted on an earlier hop.
    Transport,
    /// A valid packet was dropped, for lack of buffer space or by a rule.
    Drop,
    /// The adapter itself, as when its firmware does not answer.
    Adapter,
}

impl Class {
    /// The value of the `class` label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::LinkDown => "link_down",
            Self::Transport => "transport",
            Self::Drop => "drop",
            Self::Adapter => "adapter",
        }
    }

    /// The name of the problem that new errors of this class are.
    pub fn problem(self) -> &'static str {
        match self {
            Self::Link => "link_errors",
            Self::LinkDown => "link_downs",
            Self::Transport => "transport_errors",
            Self::Drop => "drops",
            Self::Adapter => "adapter_errors",
        }
    }
}

pub struct CounterSpec {
    pub group: Group,
    pub file: &'static str,
    /// The names that perfquery has had for it.
    pub fields: &'static [&'static str],
    pub offsets: Offsets,
    /// The counter's size in PortCounters, where it saturates at all ones. 64 if it has no smaller form.
    pub bits: u8,
    pub role: Role,
    pub metric: &'static str,
    pub help: &'static str,
}

/// The bit at which a counter starts in PortCounters and in PortCountersExtended, if it is in them.
#[derive(Clone, Copy)]
pub struct Offsets {
    pub plain: Option<u16>,
    pub extended: Option<u16>,
}

const NOWHERE: Offsets = Offsets { plain: None, extended: None };

/// The table gives offsets in bytes.
const fn at(plain: u16, extended: u16) -> Offsets {
    Offsets { plain: Some(8 * plain), ..wide_at(extended) }
}

const fn wide_at(extended: u16) -> Offsets {
    Offsets { plain: None, extended: Some(8 * extended) }
}

/// For a 4-bit counter in the low half of a byte that two counters share.
const fn in_low_half_at(plain: u16, extended: u16) -> Offsets {
    Offsets { plain: Some(8 * plain + 4), ..wide_at(extended) }
}

type Text = &'static str;

const fn port(
    file: Text,
    fields: &'static [Text],
    offsets: Offsets,
    bits: u8,
    role: Role,
    metric: Text,
    help: Text,
) -> CounterSpec {
    CounterSpec { group: Group::Standard, file, fields, offsets, bits, role, metric, help }
}

const fn extended(file: Text, role: Role, metric: Text, help: Text) -> CounterSpec {
    CounterSpec { group: Group::Extended, ..port(file, &[], NOWHERE, 64, role, metric, help) }
}

#[rustfmt::skip]
pub static TABLE: &[CounterSpec] = {
    use Class::*;
    use Role::*;
    &[
    port("port_rcv_data", &["PortRcvData", "RcvData", "RcvBytes"], at(28, 16), 32, Data, "port_data_received_bytes_total", "Bytes received."),
    port("port_xmit_data", &["PortXmitData", "XmtData", "XmtBytes"], at(24, 8), 32, Data, "port_data_transmitted_bytes_total", "Bytes sent."),
    port("port_rcv_packets", &["PortRcvPkts", "RcvPkts"], at(36, 32), 32, Packets, "port_packets_received_total", "Packets received."),
    port("port_xmit_packets", &["PortXmitPkts", "XmtPkts"], at(32, 24), 32, Packets, "port_packets_transmitted_total", "Packets sent."),
    port("unicast_rcv_packets", &["PortUnicastRcvPkts"], wide_at(48), 64, Other, "unicast_packets_received_total", "Unicast packets received."),
    port("unicast_xmit_packets", &["PortUnicastXmitPkts"], wide_at(40), 64, Other, "unicast_packets_transmitted_total", "Unicast packets sent."),
    port("multicast_rcv_packets", &["PortMulticastRcvPkts", "PortMulticastPkts"], wide_at(64), 64, Other, "multicast_packets_received_total", "Multicast packets received."),
    port("multicast_xmit_packets", &["PortMulticastXmitPkts"], wide_at(56), 64, Other, "multicast_packets_transmitted_total", "Multicast packets sent."),
    port("port_xmit_wait", &["PortXmitWait", "XmtWait"], at(40, 168), 32, Wait, "port_transmit_wait_total", "Ticks in which data waited to be sent."),
    port("symbol_error", &["SymbolErrorCounter", "SymbolErrors"], at(4, 72), 16, Error(Link), "symbol_error_total", "Minor errors on a physical lane."),
    port("link_error_recovery", &["LinkErrorRecoveryCounter", "LinkRecovers"], at(6, 80), 8, Error(Link), "link_error_recovery_total", "Times the link retrained and stayed up."),
    port("link_downed", &["LinkDownedCounter", "LinkDowned"], at(7, 88), 8, Error(LinkDown), "link_downed_total", "Times the link went down."),
    port("port_rcv_errors", &["PortRcvErrors", "RcvErrors"], at(8, 96), 16, Error(Link), "port_errors_received_total", "Packets received with an error."),
    port("port_rcv_remote_physical_errors", &["PortRcvRemotePhysicalErrors", "RcvRemotePhysErrors"], at(10, 104), 16, Error(Transport), "port_receive_remote_physical_errors_total", "Packets received that an earlier hop marked bad."),
    port("port_rcv_switch_relay_errors", &["PortRcvSwitchRelayErrors", "RcvSwRelayErrors"], at(12, 112), 16, Error(Drop), "port_receive_switch_relay_errors_total", "Packets that a switch could not forward."),
    port("port_xmit_discards", &["PortXmitDiscards", "XmtDiscards"], at(14, 120), 16, Error(Drop), "port_discards_transmitted_total", "Outbound packets dropped by a down or congested port."),
    port("port_rcv_discards", &[], NOWHERE, 64, Error(Drop), "port_discards_received_total", "Inbound packets dropped by a down or congested port."),
    port("port_xmit_constraint_errors", &["PortXmitConstraintErrors", "XmtConstraintErrors"], at(16, 128), 8, Error(Drop), "port_constraint_errors_transmitted_total", "Outbound packets refused by a partition or filter."),
    port("port_rcv_constraint_errors", &["PortRcvConstraintErrors", "RcvConstraintErrors"], at(17, 136), 8, Error(Drop), "port_constraint_errors_received_total", "Inbound packets refused by a partition or filter."),
    port("local_link_integrity_errors", &["LocalLinkIntegrityErrors", "LinkIntegrityErrors"], at(19, 144), 4, Error(Link), "local_link_integrity_errors_total", "Times physical errors passed their threshold."),
    port("excessive_buffer_overrun_errors", &["ExcessiveBufferOverrunErrors", "ExcBufOverrunErrors"], in_low_half_at(19, 152), 4, Error(Link), "excessive_buffer_overrun_errors_total", "Times receive buffers kept overrunning."),
    port("VL15_dropped", &["VL15Dropped"], at(22, 160), 16, Error(Drop), "vl15_dropped_total", "Subnet management packets dropped."),

    extended("port_rcv_data_64", Data, "legacy_data_received_bytes_total", "Bytes received."),
    extended("port_xmit_data_64", Data, "legacy_data_transmitted_bytes_total", "Bytes sent."),
    extended("port_rcv_packets_64", Packets, "legacy_packets_received_total", "Packets received."),
    extended("port_xmit_packets_64", Packets, "legacy_packets_transmitted_total", "Packets sent."),
    extended("port_unicast_rcv_packets", Other, "legacy_unicast_packets_received_total", "Unicast packets received."),
    extended("port_unicast_xmit_packets", Other, "legacy_unicast_packets_transmitted_total", "Unicast packets sent."),
    extended("port_multicast_rcv_packets", Other, "legacy_multicast_packets_received_total", "Multicast packets received."),
    extended("port_multicast_xmit_packets", Other, "legacy_multicast_packets_transmitted_total", "Multicast packets sent."),
    ]
};
