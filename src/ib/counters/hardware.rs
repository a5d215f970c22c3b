//! The files of `hw_counters/`, which each driver names for itself.
//!
//! Files that node_exporter knows get its metric names. All others go into `hw_stat_total` or `hw_level`.

use super::{Class, Counter, Traffic};

pub struct OwnMetric {
    pub file: &'static str,
    pub metric: &'static str,
    pub help: &'static str,
}

/// The metric family in which a file's value is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// The file has its own metric, in this row of [`OWN_METRICS`].
    Own(usize),
    Total,
    /// A gauge: the value goes up and down.
    Level,
}

/// This file holds a setting in milliseconds, not a counter.
pub const LIFESPAN: &str = "lifespan";

const fn row(file: &'static str, metric: &'static str, help: &'static str) -> OwnMetric {
    OwnMetric { file, metric, help }
}

#[rustfmt::skip]
pub static OWN_METRICS: &[OwnMetric] = &[
    row(LIFESPAN, "lifespan_seconds", "How long the kernel caches hw_counters."),
    row("duplicate_request", "duplicate_requests_packets_total", "Requests received twice."),
    row("implied_nak_seq_err", "implied_nak_seq_errors_total", "Responses that implied a lost earlier one."),
    row("local_ack_timeout_err", "local_ack_timeout_errors_total", "Acknowledgements that timed out."),
    row("np_cnp_sent", "np_cnp_packets_sent_total", "Congestion notices sent."),
    row("np_ecn_marked_roce_packets", "np_ecn_marked_roce_packets_received_total", "RoCE packets received with a congestion mark."),
    row("out_of_buffer", "out_of_buffer_drops_total", "Packets dropped for lack of a receive buffer."),
    row("out_of_sequence", "out_of_sequence_packets_received_total", "Packets received out of sequence."),
    row("packet_seq_err", "packet_sequence_errors_total", "Sequence error NAKs received."),
    row("req_cqe_error", "req_cqes_errors_total", "Requester completions with an error."),
    row("req_cqe_flush_error", "req_cqes_flush_errors_total", "Requester completions flushed."),
    row("req_remote_access_errors", "req_remote_access_errors_total", "Remote access errors as requester."),
    row("req_remote_invalid_request", "req_remote_invalid_request_errors_total", "Requests that the peer found invalid."),
    row("resp_cqe_error", "resp_cqes_errors_total", "Responder completions with an error."),
    row("resp_cqe_flush_error", "resp_cqes_flush_errors_total", "Responder completions flushed."),
    row("resp_local_length_error", "resp_local_length_errors_total", "Length errors as responder."),
    row("resp_remote_access_errors", "resp_remote_access_errors_total", "Remote access errors as responder."),
    row("rnr_nak_retry_err", "rnr_nak_retry_packets_received_total", "Receiver-not-ready NAKs received."),
    row("roce_adp_retrans", "roce_adp_retransmits_total", "Adaptive RoCE retransmissions."),
    row("roce_adp_retrans_to", "roce_adp_retransmits_timeout_total", "Timeouts of adaptive RoCE retransmission."),
    row("roce_slow_restart", "roce_slow_restart_used_total", "Uses of RoCE slow restart."),
    row("roce_slow_restart_cnps", "roce_slow_restart_cnps_total", "Congestion notices from RoCE slow restart."),
    row("roce_slow_restart_trans", "roce_slow_restart_total", "Changes into RoCE slow restart."),
    row("rp_cnp_handled", "rp_cnp_packets_handled_total", "Congestion notices acted on."),
    row("rp_cnp_ignored", "rp_cnp_ignored_packets_received_total", "Congestion notices ignored."),
    row("rx_atomic_requests", "rx_atomic_requests_total", "Atomic requests received."),
    row("rx_dct_connect", "rx_dct_connect_requests_total", "DCT connection requests received."),
    row("rx_read_requests", "rx_read_requests_total", "Read requests received."),
    row("rx_write_requests", "rx_write_requests_total", "Write requests received."),
    row("rx_icrc_encapsulated", "rx_icrc_encapsulated_errors_total", "RoCE packets with a bad ICRC."),
];

/// The files that hold the traffic of a port without `counters/`. Each inner list has one driver's names,
/// whose values are summed. The order is EFA and bnxt_re, Linux's erdma, Alibaba's erdma, irdma, ionic.
#[rustfmt::skip]
pub static TRAFFIC_FILES: Traffic<&[&[&str]]> = Traffic {
    bytes_in:    &[&["rx_bytes"], &["rx_bytes_cnt"],   &["hw_rx_bytes_cnt"],   &["ip4InOctets", "ip6InOctets"],   &["rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"]],
    bytes_out:   &[&["tx_bytes"], &["tx_bytes_cnt"],   &["hw_tx_bytes_cnt"],   &["ip4OutOctets", "ip6OutOctets"], &["tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"]],
    packets_in:  &[&["rx_pkts"],  &["rx_packets_cnt"], &["hw_rx_packets_cnt"], &["ip4InPkts", "ip6InPkts"],       &["rx_rdma_ucast_pkts", "rx_rdma_mcast_pkts"]],
    packets_out: &[&["tx_pkts"],  &["tx_packets_cnt"], &["hw_tx_packets_cnt"], &["ip4OutPkts", "ip6OutPkts"],     &["tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts"]],
};

/// The error counters, by class. Class `Adapter` is for a device's files, and the other classes for a port's.
/// No name has two classes, so the driver does not matter.
///
/// Application errors, congestion notifications and single retries have no class. Neither do the files in
/// which hfi1 repeats its `counters/`.
#[rustfmt::skip]
static CLASSES: &[(Class, &[&str])] = &[
    // mlx5, and bnxt_re where it borrows these names.
    (Class::Link, &["rx_icrc_encapsulated"]),
    (Class::Transport, &["local_ack_timeout_err", "packet_seq_err", "implied_nak_seq_err", "out_of_sequence",
        "duplicate_request", "req_transport_retries_exceeded", "req_rnr_retries_exceeded"]),
    (Class::Drop, &["out_of_buffer"]),
    // mlx4
    (Class::Transport, &["sq_num_tree", "sq_num_rree", "sq_num_to", "sq_num_oos", "rq_num_oos", "rq_num_dup"]),
    // EFA
    (Class::Transport, &["retrans_timeout_events", "unresponsive_remote_events", "impaired_remote_conn_events"]),
    (Class::Drop, &["rx_drops"]),
    (Class::Adapter, &["no_completion_cmds"]),
    // irdma, before and after its third generation.
    (Class::Link, &["CRC errors"]),
    (Class::Transport, &["tcpRetransSegs", "tcpInProtoErrors", "tcpInOptErrors", "RetransSegs", "InProtoErrors",
        "InOptErrors", "RTO", "Nak Sequence Error", "Nak Sequence Error Implied",
        "Rcvd Out of order packets"]),
    (Class::Drop, &["ip4InDiscards", "ip6InDiscards", "ip4InTruncatedPkts", "ip6InTruncatedPkts"]),
    // bnxt_re
    (Class::Link, &["rx_roce_errors"]),
    (Class::Transport, &["to_retransmits", "seq_err_naks_rcvd", "max_retry_exceeded", "missing_resp", "dup_req",
        "oos_drop_count"]),
    (Class::Drop, &["rx_roce_discards", "tx_roce_discards", "rx_out_of_buffer"]),
    // ionic
    (Class::Transport, &["req_tx_retry_excd_err", "tx_rdma_ack_timeout", "req_rx_pkt_seq_err",
        "req_rx_impl_nak_seq_err", "req_rx_dup_response", "resp_rx_dup_request",
        "resp_rx_outouf_seq", "resp_tx_pkt_seq_err"]),
    (Class::Drop, &["resp_rx_outof_buf", "rx_rdma_mtu_discard_pkts"]),
    // hfi1
    (Class::Transport, &["RcTimeOut", "RcSeqNak", "SeqNak", "RdmaSeq", "RcDupRew"]),
    (Class::Drop, &["PktDrop"]),
    // rxe
    (Class::LinkDown, &["link_downed"]),
    (Class::Transport, &["retry_exceeded_err", "retry_rnr_exceeded_err", "completer_retry_err", "rcvd_seq_err",
        "out_of_seq_request"]),
    (Class::Drop, &["send_err"]),
];

/// If bnxt_re has a working `counters/`, these errors appear there too. They must be counted only once.
pub static ALSO_IN_COUNTERS: &[(&str, Counter)] = &[
    ("rx_roce_errors", Counter::named("port_rcv_errors")),
    ("rx_roce_discards", Counter::named("port_rcv_constraint_errors")),
    ("tx_roce_discards", Counter::named("port_xmit_discards")),
];

pub fn class(name: &[u8]) -> Option<Class> {
    let name = str::from_utf8(name).ok()?;
    CLASSES.iter().find(|(_, names)| names.contains(&name)).map(|&(class, _)| class)
}

/// Only a port's files can have their own metric, because those metrics have a `port` label.
pub fn family(name: &[u8], is_of_port: bool) -> Family {
    let is_level = name.starts_with(b"active_")
        || name.starts_with(b"watermark_")
        || matches!(name, b"current_rate" | b"lifespan");
    match OWN_METRICS.iter().position(|row| is_of_port && row.file.as_bytes() == name) {
        Some(index) => Family::Own(index),
        None if is_level => Family::Level,
        None => Family::Total,
    }
}
