//! The files of `hw_counters/`, which each driver names for itself.
//!
//! Those that node_exporter knows have its metric names. All others share two families.

use super::Traffic;

pub struct Row {
    pub file: &'static str,
    pub metric: &'static str,
    pub help: &'static str,
}

/// The family in which a file is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// It has the metric of this row of [`OWN_METRICS`].
    Own(usize),
    Total,
    /// It goes up and down.
    Level,
}

/// This file is a setting in milliseconds, and no counter.
pub const LIFESPAN: &str = "lifespan";

const fn row(file: &'static str, metric: &'static str, help: &'static str) -> Row {
    Row { file, metric, help }
}

#[rustfmt::skip]
pub static OWN_METRICS: &[Row] = &[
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

/// The files of a port that has no `counters/` in which its traffic may be. Each inner list is one
/// driver's spelling, and its files add up.
pub static TRAFFIC_FILES: Traffic<&[&[&str]]> = Traffic {
    bytes_in: &[&["rx_bytes"]],
    bytes_out: &[&["tx_bytes"]],
    packets_in: &[&["rx_pkts"]],
    packets_out: &[&["tx_pkts"]],
};

/// Only the files of a port can have a metric of their own, since those have a `port` label.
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
