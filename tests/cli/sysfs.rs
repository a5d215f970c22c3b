use crate::support::*;

fn ib(tree: &str, flags: &str) -> Metrics {
    run(&format!("ib --sysfs fixtures/sysfs/{tree} {flags}")).clean()
}

#[test]
fn mlx5_gives_identity_link_pcie_and_counters() {
    ib("mlx5", "").expect(
        r#"infiniband_ports 2
        infiniband_ports_healthy 1
        infiniband_ports_expected -
        infiniband_info{device="mlx5_0",board_id="MT_0000000838",firmware_version="28.39.1002",hca_type="MT4129"} 1
        infiniband_port_info{device="mlx5_0",port="1",link_layer="InfiniBand",lid="0x58",width="4X",speed="NDR",pci_address="0000:18:00.0",source="sysfs"} 1
        infiniband_port_info{device="mlx5_1",link_layer="Ethernet",lid="0x0",width="2X"} 1
        infiniband_state_id{device="mlx5_0"} 4
        infiniband_physical_state_id{device="mlx5_0"} 5
        infiniband_rate_bytes_per_second{device="mlx5_0"} 50000000000
        infiniband_port_data_received_bytes_total{device="mlx5_1"} 4000000
        infiniband_port_packets_transmitted_total{device="mlx5_1"} 4000
        infiniband_duplicate_requests_packets_total{device="mlx5_0"} 100
        infiniband_lifespan_seconds{device="mlx5_0"} 0.012
        infiniband_hw_stat_total{device="mlx5_0",port="1",counter="req_rnr_retries_exceeded"} 110
        infiniband_hw_stat_total{counter="duplicate_request"} -
        infiniband_pcie_link_width{device="mlx5_1"} 8
        infiniband_pcie_max_link_width{device="mlx5_1"} 16
        infiniband_pcie_link_speed_transfers_per_second{device="mlx5_0"} 32000000000
        infiniband_saturated -"#,
    );
}

#[test]
fn mlx4_has_two_ports_and_extended_counters() {
    ib("mlx4", "").expect(
        r#"infiniband_ports 2
        infiniband_ports_healthy 1
        infiniband_state_id{port="2"} 1
        infiniband_port_info{port="2",width="4X",speed=""} 1
        infiniband_legacy_data_received_bytes_total{port="1"} 36000000000
        infiniband_legacy_multicast_packets_transmitted_total{port="1"} 5"#,
    );
}

#[test]
fn extended_counters_keep_their_scale_beside_hw_counters_alone() {
    let tree = Scratch::sysfs("mlx4");
    tree.sh("cd class/infiniband/mlx4_0/ports/1; rm -r counters; mkdir hw_counters");
    let metrics = run(&format!("ib --sysfs {tree}")).clean();
    metrics.expect("infiniband_legacy_data_received_bytes_total{port=\"1\"} 36000000000");
}

#[test]
fn full_narrow_counters_are_marked_and_kept() {
    let metrics = ib("narrow", "");
    let full = ["local_link_integrity_errors", "port_rcv_data", "port_xmit_wait", "symbol_error"];
    assert_eq!(metrics.labels("infiniband_saturated", "counter"), full);
    metrics.expect("infiniband_symbol_error_total 65535\ninfiniband_port_data_received_bytes_total 17179869180");
}

#[test]
fn wide_counters_are_exact_and_never_saturated() {
    let tree = Scratch::sysfs("switch");
    tree.write("class/infiniband/switch0/ports/0/counters/port_rcv_data", "4294967295\n");
    tree.write(
        "class/infiniband/switch0/ports/0/counters/port_xmit_data",
        "18446744073709551615\n",
    );
    run(&format!("ib --sysfs {tree}")).clean().expect(
        r#"infiniband_saturated -
        infiniband_port_data_transmitted_bytes_total{port="0"} 73786976294838206460
        infiniband_info{board_id="",firmware_version=""} 1"#,
    );
}

#[test]
fn omni_path_counts_flits_and_is_told_by_its_driver() {
    ib("hfi1", "").expect(
        r#"infiniband_port_data_received_bytes_total 40000
        infiniband_hw_stat_total{port="1",counter="SwLinkUp,32"} 3
        infiniband_hw_stat_total{counter="DcRxFlits"} 5001
        infiniband_hw_level{counter="lifespan"} 10"#,
    );
    let tree = Scratch::sysfs("hfi1 vf");
    tree.sh("cp -a class/infiniband/hfi1_0 class/infiniband/opa0; mv class/infiniband/mlx5_0 class/infiniband/hfi1_1; rm class/infiniband/hfi1_0/device");
    run(&format!("ib --sysfs {tree}")).clean().expect(
        r#"infiniband_port_data_received_bytes_total{device="opa0"} 40000
        infiniband_port_data_received_bytes_total{device="hfi1_0"} 40000
        infiniband_port_data_received_bytes_total{device="hfi1_1"} 4000"#,
    );
}

#[test]
fn efa_fills_the_traffic_families_unscaled() {
    ib("efa", "").expect(
        r#"infiniband_port_data_received_bytes_total 123456789012
        infiniband_port_packets_received_total 4294967295
        infiniband_hw_stat_total{counter="rx_bytes"} 123456789012
        infiniband_saturated -
        infiniband_pcie_link_width -
        infiniband_pcie_link_speed_transfers_per_second -"#,
    );
    ib("efa", "--no-hw-counters")
        .expect("infiniband_port_data_received_bytes_total -\ninfiniband_hw_level -");
}

#[test]
fn any_drivers_names_and_gauges_are_kept_apart() {
    let tree = Scratch::sysfs("irdma");
    tree.write("class/infiniband/irdma0/ports/1/hw_counters/active_qps", "5\n");
    run(&format!("ib --sysfs {tree}")).clean().expect(
        r#"infiniband_hw_stat_total{counter="ip4InOctets"} 5550001
        infiniband_hw_level{counter="active_qps"} 5
        infiniband_hw_stat_total{counter="active_qps"} -
        infiniband_port_data_received_bytes_total -"#,
    );
}

#[test]
fn virtual_functions_are_healthy_only_among_themselves() {
    ib("vf", "").expect("infiniband_ports 2\ninfiniband_ports_healthy 1");
    ib("vf", "--device-include mlx5_2").expect("infiniband_ports_healthy 1");
    assert_eq!(ib("vf", "--skip-vfs").labels("infiniband_info", "device"), ["mlx5_0"]);
}

#[test]
fn expectations_are_written_and_judged() {
    ib("mlx5", "--expect-ports 8 --expect-rate 400 --prefix x").expect(
        "x_ports_expected 8\nx_rate_expected_bytes_per_second 50000000000\nx_ports_healthy 1",
    );
}

#[test]
fn filters_match_whole_names_and_exclusion_wins() {
    for (flags, devices) in [
        ("--device-include mlx5_0|x", &["mlx5_0"][..]),
        ("--device-include mlx5_0 --device-include .*1", &["mlx5_0", "mlx5_1"]),
        ("--device-include mlx.* --device-exclude .*_0", &["mlx5_1"]),
        ("--link-layer ethernet", &["mlx5_1"]),
        ("--link-layer infiniband", &["mlx5_0"]),
    ] {
        let metrics = ib("mlx5", flags);
        assert_eq!(metrics.labels("infiniband_info", "device"), devices, "{flags}");
        assert_eq!(metrics.labels("infiniband_link_downed_total", "device"), devices, "{flags}");
    }
}

#[test]
fn a_missing_link_layer_means_infiniband() {
    let tree = Scratch::sysfs("narrow");
    tree.sh("rm class/infiniband/mthca0/ports/1/link_layer");
    run(&format!("ib --sysfs {tree} --link-layer infiniband")).clean().expect("infiniband_ports 1");
}

#[test]
fn fabric_manager_functions_are_left_alone() {
    let tree = Scratch::sysfs("mlx5");
    tree.write("class/infiniband/mlx5_1/device/vpd", [&[0x82; 1021][..], b"SW_MNG\x78"].concat());
    run(&format!("ib --sysfs {tree}")).clean().expect("infiniband_ports 1");
    run(&format!("ib --sysfs {tree} --include-managed")).clean().expect("infiniband_ports 2");
}

#[test]
fn one_bad_file_costs_one_value() {
    let whole = ib("mlx5", "").data();
    let damages = [
        ": >$f",
        "echo 12x >$f",
        "echo -1 >$f",
        "echo 18446744073709551616 >$f",
        "seq 200 | tr -d '\\n' >$f",
        "rm $f; mkdir $f",
    ];
    for damage in damages {
        let tree = Scratch::sysfs("mlx5");
        tree.sh(&format!("f=class/infiniband/mlx5_0/ports/1/counters/symbol_error; {damage}"));
        let metrics =
            run(&format!("ib --sysfs {tree}")).exits(0).says(&["counters/symbol_error"]).metrics();
        metrics.expect(
            "hpc_textfile_collect_errors 1\ninfiniband_symbol_error_total{device=\"mlx5_0\"} -",
        );
        assert_eq!(metrics.data().len(), whole.len() - 1, "{damage}");
    }
}

#[test]
fn absences_are_no_errors() {
    let tree = Scratch::sysfs("narrow");
    tree.sh("cd class/infiniband/mthca0; rm board_id; cd ports/1/counters; rm link_downed; echo 'N/A (no PMA)' >symbol_error");
    run(&format!("ib --sysfs {tree}"))
        .clean()
        .expect("infiniband_link_downed_total -\ninfiniband_symbol_error_total -");
}

#[test]
fn an_unreadable_state_leaves_the_healthy_count_out() {
    let tree = Scratch::sysfs("mlx5");
    tree.write("class/infiniband/mlx5_0/ports/1/state", "4 ACTIVE\n");
    run(&format!("ib --sysfs {tree}"))
        .exits(0)
        .metrics()
        .expect("infiniband_ports 2\ninfiniband_ports_healthy -");
}

#[test]
fn odd_names_stay_text_and_never_give_a_series_twice() {
    let tree = Scratch::sysfs("irdma");
    tree.sh(r#"cd class/infiniband; echo 1 >"irdma0/ports/1/hw_counters/$(printf 'x\376')"
        echo 2 >"irdma0/ports/1/hw_counters/$(printf 'x\377')"
        echo 3 | tee 'irdma0/ports/1/hw_counters/y y' >"irdma0/ports/1/hw_counters/$(printf 'y\ty')"
        cp -a irdma0 "$(printf 'a"\\\n\376')"; mv irdma0 "$(printf 'a"\\\n\377')""#);
    let metrics = run(&format!("ib --sysfs {tree}")).exits(0).metrics();
    assert_eq!(metrics.labels("infiniband_state_id", "device"), ["a\"\\\n\u{fffd}"]);
    metrics.expect("hpc_textfile_collect_errors 1\ninfiniband_ports -");
    let odd = metrics.labels("infiniband_hw_stat_total", "counter");
    assert_eq!(
        odd.iter().filter(|name| name.starts_with(['x', 'y'])).collect::<Vec<_>>(),
        [&"y y"]
    );
}

#[test]
fn a_node_without_adapters_is_a_success() {
    let tree = Scratch::new();
    run(&format!("ib --sysfs {tree}"))
        .clean()
        .expect("infiniband_ports 0\ninfiniband_ports_healthy 0");
    tree.sh("mkdir -p class/infiniband");
    run(&format!("ib --sysfs {tree}")).clean().expect("infiniband_ports 0");
}

#[test]
fn a_wrong_mount_fails_with_its_remedy() {
    run("ib --sysfs /no/such").fails(&["/no/such: No such file", "such as /sys"]);
    run("ib --sysfs fixtures/sysfs/mlx5/class/infiniband")
        .fails(&["class directory", "such as /sys"]);
    let tree = Scratch::new();
    tree.sh("mkdir -p class/infiniband; ln -s ../../devices/x/mlx5_0 class/infiniband/mlx5_0");
    run(&format!("ib --sysfs {tree}")).fails(&["links are broken", "whole /sys"]);
}

#[test]
fn a_failure_replaces_the_old_values() {
    let tree = Scratch::sysfs("narrow");
    run(&format!("ib --sysfs {tree} --textfile-dir {tree}")).exits(0);
    run(&format!("ib --sysfs /no/such --textfile-dir {tree}")).exits(1);
    assert!(tree.await_value("hpc_textfile_collect_success", "0").data().is_empty());
}
