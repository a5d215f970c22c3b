//! What single drivers do differently.

use crate::support::*;

#[test]
fn ionic_traffic_is_the_sum_of_unicast_and_multicast() {
    let tree = Scratch::new();
    let port = tree.add_port("ionic_0", 1).layer("Ethernet").without("counters");
    let port =
        port.hw_counter("rx_rdma_ucast_bytes", 7_000_000).hw_counter("rx_rdma_mcast_bytes", 300);
    let port = port.hw_counter("tx_rdma_ucast_pkts", 7000).hw_counter("tx_rdma_mcast_pkts", 3);
    run(&format!("ib --sysfs {tree}")).clean().expect(
        "infiniband_port_data_received_bytes_total 7000300\ninfiniband_port_packets_transmitted_total 7003",
    );
    port.file("hw_counters/rx_rdma_mcast_bytes", "garbled");
    run(&format!("ib --sysfs {tree}"))
        .exits(0)
        .metrics()
        .expect("infiniband_port_data_received_bytes_total -");
}

#[test]
fn irdma_and_erdma_fill_the_four_traffic_series() {
    let tree = Scratch::new();
    let irdma = [
        ("ip4InOctets", 1_000_000),
        ("ip6InOctets", 20),
        // As in the IP MIB, the totals hold the multicast traffic already.
        ("ip4InMcastOctets", 500),
        ("ip4OutOctets", 2_000_000),
        ("ip6OutOctets", 30),
        ("ip4InPkts", 1000),
        ("ip6InPkts", 2),
        ("ip4OutPkts", 2000),
        ("ip6OutPkts", 3),
    ];
    let erdma = [
        ("rx_bytes_cnt", 1_000_020),
        ("tx_bytes_cnt", 2_000_030),
        ("rx_packets_cnt", 1002),
        ("tx_packets_cnt", 2003),
        ("tx_reqs_cnt", 77),
    ];
    for (device, prefix, files) in
        [("irdma0", "", &irdma[..]), ("erdma_0", "", &erdma), ("erdma_1", "hw_", &erdma)]
    {
        let port = tree.add_port(device, 1).layer("Ethernet").without("counters");
        files
            .iter()
            .fold(port, |port, &(name, value)| port.hw_counter(&format!("{prefix}{name}"), value));
        run(&format!("ib --sysfs {tree} --device-include {device}")).clean().expect(
            "infiniband_port_data_received_bytes_total 1000020
            infiniband_port_data_transmitted_bytes_total 2000030
            infiniband_port_packets_received_total 1002
            infiniband_port_packets_transmitted_total 2003",
        );
    }
}

#[test]
fn omni_path_has_no_series_for_counters_that_its_driver_never_fills() {
    run("ib --sysfs fixtures/sysfs/hfi1").clean().expect(
        "infiniband_symbol_error_total -
        infiniband_port_transmit_wait_total -
        infiniband_vl15_dropped_total -
        infiniband_port_data_received_bytes_total 40000",
    );
}

#[test]
fn a_skipped_counter_is_neither_read_nor_an_error() {
    let tree = Scratch::sysfs("mlx5");
    for file in ["counters/symbol_error", "hw_counters/out_of_buffer"] {
        tree.hang(&tree.port("mlx5_0", 1).path(file));
    }
    let skips = "--skip-counter symbol_error --skip-counter out_of_buffer";
    run(&format!("ib --sysfs {tree} {skips}")).clean().expect(
        r#"infiniband_symbol_error_total -
        infiniband_out_of_buffer_drops_total -
        infiniband_link_downed_total{device="mlx5_1"} 3"#,
    );
    tree.check(&format!("--warn-saturated --save {tree}/baseline {skips}")).has_status(OK);
    tree.check(&format!("--save {tree}/baseline --skip-counter symbol_error --no-hw-counters"))
        .has_status(OK);
    let saved =
        feed("ib --skip-counter link_downed", fixture_text("perfquery/saturated.txt")).clean();
    saved.expect("infiniband_link_downed_total -\ninfiniband_saturated{counter=\"link_downed\"} -");
}

#[test]
fn only_link_errors_and_link_downs_of_each_driver_are_judged() {
    for (name, code) in [
        ("rx_icrc_encapsulated", 1),
        ("CRC errors", 1),
        ("rx_roce_errors", 1),
        ("link_downed", 1),
        ("local_ack_timeout_err", 0),
        ("sq_num_tree", 0),
        ("rx_drops", 0),
        ("ip4InDiscards", 0),
        ("max_retry_exceeded", 0),
        ("resp_rx_outof_buf", 0),
        ("RcTimeOut", 0),
        ("retry_exceeded_err", 0),
    ] {
        let tree = Scratch::new();
        let port = tree.add_port("a", 1).without("counters").hw_counter(name, 5);
        tree.check(&format!("--save {tree}/baseline")).has_status(OK);
        port.hw_counter(name, 505);
        tree.check(&format!("--since {tree}/baseline"))
            .has_status(code)
            .says(&format!("a/1 added 500 {name}"));
    }
}

#[test]
fn an_error_that_bnxt_re_shows_twice_counts_once() {
    let tree = Scratch::new();
    let set = |count| {
        tree.add_port("bnxt_re0", 1)
            .counter("port_rcv_errors", count)
            .hw_counter("rx_roce_errors", count)
    };
    set(0);
    tree.check(&format!("--save {tree}/baseline")).has_status(OK);
    set(6);
    tree.check(&format!("--since {tree}/baseline"))
        .has_status(OK)
        .says("added 6 port_rcv_errors\n");
}
