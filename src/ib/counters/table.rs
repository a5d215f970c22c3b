//! The standard counters of a port. A new one is one row.
//!
//! The metric names are node_exporter's.

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// These are in `counters/`.
    Standard,
    /// These are in `counters_ext/`, which old kernels and vendor stacks have.
    Extended,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It counts words of four bytes, or of eight on Omni-Path, whatever the link's width.
    Data,
    Packets,
    Error(Class),
    /// It shows congestion, which is no fault.
    Wait,
    Other,
}

/// What an error counter points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// This port's cable, or a connector of it.
    Link,
    LinkDown,
    /// The path or the other node: retries, timeouts, and packets that an earlier hop spoiled.
    Transport,
    /// A sound packet that was thrown away, for lack of room or by a rule.
    Drop,
}

pub struct Row {
    pub group: Group,
    pub file: &'static str,
    /// The names that perfquery has had for it, separated by spaces.
    pub fields: &'static str,
    /// The width of its narrow form, which stops counting at all ones. It is 64 if there is none.
    pub bits: u8,
    pub role: Role,
    pub metric: &'static str,
    pub help: &'static str,
}

type Text = &'static str;

const fn port(file: Text, fields: Text, bits: u8, role: Role, metric: Text, help: Text) -> Row {
    Row { group: Group::Standard, file, fields, bits, role, metric, help }
}

const fn extended(file: Text, role: Role, metric: Text, help: Text) -> Row {
    Row { group: Group::Extended, ..port(file, "", 64, role, metric, help) }
}

#[rustfmt::skip]
pub static TABLE: &[Row] = {
    use Class::*;
    use Role::*;
    &[
    port("port_rcv_data", "PortRcvData RcvData RcvBytes", 32, Data, "port_data_received_bytes_total", "Bytes received."),
    port("port_xmit_data", "PortXmitData XmtData XmtBytes", 32, Data, "port_data_transmitted_bytes_total", "Bytes sent."),
    port("port_rcv_packets", "PortRcvPkts RcvPkts", 32, Packets, "port_packets_received_total", "Packets received."),
    port("port_xmit_packets", "PortXmitPkts XmtPkts", 32, Packets, "port_packets_transmitted_total", "Packets sent."),
    port("unicast_rcv_packets", "PortUnicastRcvPkts", 64, Other, "unicast_packets_received_total", "Unicast packets received."),
    port("unicast_xmit_packets", "PortUnicastXmitPkts", 64, Other, "unicast_packets_transmitted_total", "Unicast packets sent."),
    port("multicast_rcv_packets", "PortMulticastRcvPkts PortMulticastPkts", 64, Other, "multicast_packets_received_total", "Multicast packets received."),
    port("multicast_xmit_packets", "PortMulticastXmitPkts", 64, Other, "multicast_packets_transmitted_total", "Multicast packets sent."),
    port("port_xmit_wait", "PortXmitWait XmtWait", 32, Wait, "port_transmit_wait_total", "Ticks in which data waited to be sent."),
    port("symbol_error", "SymbolErrorCounter SymbolErrors", 16, Error(Link), "symbol_error_total", "Minor errors on a physical lane."),
    port("link_error_recovery", "LinkErrorRecoveryCounter LinkRecovers", 8, Error(Link), "link_error_recovery_total", "Times the link retrained and stayed up."),
    port("link_downed", "LinkDownedCounter LinkDowned", 8, Error(LinkDown), "link_downed_total", "Times the link went down."),
    port("port_rcv_errors", "PortRcvErrors RcvErrors", 16, Error(Link), "port_errors_received_total", "Packets received with an error."),
    port("port_rcv_remote_physical_errors", "PortRcvRemotePhysicalErrors RcvRemotePhysErrors", 16, Error(Transport), "port_receive_remote_physical_errors_total", "Packets received that an earlier hop marked bad."),
    port("port_rcv_switch_relay_errors", "PortRcvSwitchRelayErrors RcvSwRelayErrors", 16, Error(Drop), "port_receive_switch_relay_errors_total", "Packets that a switch could not forward."),
    port("port_xmit_discards", "PortXmitDiscards XmtDiscards", 16, Error(Drop), "port_discards_transmitted_total", "Outbound packets dropped by a down or congested port."),
    port("port_rcv_discards", "", 64, Error(Drop), "port_discards_received_total", "Inbound packets dropped by a down or congested port."),
    port("port_xmit_constraint_errors", "PortXmitConstraintErrors XmtConstraintErrors", 8, Error(Drop), "port_constraint_errors_transmitted_total", "Outbound packets refused by a partition or filter."),
    port("port_rcv_constraint_errors", "PortRcvConstraintErrors RcvConstraintErrors", 8, Error(Drop), "port_constraint_errors_received_total", "Inbound packets refused by a partition or filter."),
    port("local_link_integrity_errors", "LocalLinkIntegrityErrors LinkIntegrityErrors", 4, Error(Link), "local_link_integrity_errors_total", "Times physical errors passed their threshold."),
    port("excessive_buffer_overrun_errors", "ExcessiveBufferOverrunErrors ExcBufOverrunErrors", 4, Error(Link), "excessive_buffer_overrun_errors_total", "Times receive buffers kept overrunning."),
    port("VL15_dropped", "VL15Dropped", 16, Error(Drop), "vl15_dropped_total", "Subnet management packets dropped."),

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
