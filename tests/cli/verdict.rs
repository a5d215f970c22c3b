//! The verdict as metrics and as a table. `check.rs` has it as a line.

use crate::support::node::*;
use crate::support::*;

fn ib(tree: &Scratch, flags: &str) -> Metrics {
    run(&format!("ib --sysfs {tree} {flags}")).exits(0).metrics()
}

#[test]
fn each_problem_has_its_series() {
    let tree = Scratch::sysfs("mlx5");
    for (number, state) in (1..).zip([POLLING, DISABLED, INIT, ("garbled", "5: LinkUp")]) {
        tree.add_port("a", number).state(state);
    }
    tree.write("class/infiniband/mlx5_1/device/current_link_speed", "2.5 GT/s PCIe\n");
    let metrics = ib(&tree, "--expect-rate 400");
    assert_eq!(metrics.all("infiniband_problem").len(), 7);
    metrics.expect(
        r#"infiniband_problem{device="a",port="1",problem="down"} 1
        infiniband_problem{device="a",port="2",problem="disabled"} 1
        infiniband_problem{device="a",port="3",problem="no_subnet_manager"} 1
        infiniband_problem{device="a",port="4",problem="unreadable"} 1
        infiniband_problem{device="mlx5_1",port="1",problem="slow"} 1
        infiniband_problem{device="mlx5_1",problem="pcie_narrow"} 1
        infiniband_problem{device="mlx5_1",problem="pcie_slow"} 1
        infiniband_check_status 3"#,
    );
}

#[test]
fn a_lesser_pcie_link_changes_the_status_only_against_a_flag() {
    let tree = Scratch::sysfs("mlx5");
    ib(&tree, "--expect-ports 2").expect("infiniband_check_status 0");
    ib(&tree, "--expect-ports 2 --expect-pcie-width 16").expect("infiniband_check_status 1");
    ib(&tree, "--expect-ports 2 --expect-pcie-width 8 --expect-pcie-speed gen4")
        .expect("infiniband_check_status 0\ninfiniband_problem -");
}

#[test]
fn check_status_is_written_even_when_nothing_can_be_read() {
    let result = run("ib --sysfs /no/such --expect-ports 1").exits(1);
    result.metrics().expect("infiniband_check_status 3");
}

#[test]
fn a_familys_own_label_wins_over_a_given_one() {
    let metrics = ib(&Scratch::sysfs("mlx4"), "--label problem=x --label guid=y");
    metrics.expect(
        "infiniband_problem{problem=\"down\",guid=\"y\"} 1\ninfiniband_ports{problem=\"x\"} 2",
    );
}

#[test]
fn a_port_has_its_guid_description_and_interface() {
    let tree = Scratch::new();
    tree.add_port("ib", 1).file("gids/0", "fe80:0000:0000:0000:0c42:a103:0017:c078");
    tree.add_port("ib", 2).file("gids/0", "0000:0000:0000:0000:0000:0000:0000:0000");
    tree.add_port("roce", 1).layer("Ethernet").file("gid_attrs/ndevs/0", "bond0");
    tree.attach("ib", "0000:17:00.0");
    tree.write("class/infiniband/ib/node_desc", "n1 \"HCA-1\"\n");
    for (netdev, index) in [("ib0", "0\n"), ("ib1", "1\n"), ("ib1.8001", "1\n")] {
        tree.write(&format!("devices/0000:17:00.0/net/{netdev}/dev_port"), index);
    }
    tree.write("devices/0000:17:00.0/net/ib1.8001/parent", "ib1\n");
    let _process = tree.resident("");
    tree.await_value("hpc_textfile_collect_errors", "0").expect(
        r#"infiniband_port_identity_info{port="1",guid="0x0c42a1030017c078",node_description="n1 \"HCA-1\"",netdev="ib0"} 1
        infiniband_port_identity_info{port="2",guid="",netdev="ib1"} 1
        infiniband_port_identity_info{device="roce",node_description="",netdev="bond0"} 1"#,
    );
    let net = tree.path("devices/0000:17:00.0/net");
    std::fs::rename(format!("{net}/ib0"), format!("{net}/ibp23s0")).unwrap();
    tree.await_value("infiniband_port_identity_info{netdev=\"ibp23s0\"}", "1");
}

#[test]
fn the_table_shows_layers_pcie_and_roce_errors() {
    let tree = Scratch::sysfs("mlx5");
    tree.add_port("roce", 1).layer("Ethernet").hw_counter("rx_icrc_encapsulated", 7500);
    let table = run(&format!("ib --sysfs {tree} --format table --window 1ms --expect-ports 4"))
        .exits(0)
        .stdout;
    let row = table.lines().find(|line| line.starts_with("roce/1 ")).unwrap();
    assert!(row.contains(" Eth ") && row.ends_with("7.5k  rx_icrc_encapsulated 7500"), "{table}");
    assert!(table.contains("mlx5_1/1: PCIe x8, capable of x16, link_downed 3"), "{table}");
    assert!(table.ends_with("CRITICAL: 3 ports, 3 healthy, 4 expected\n"), "{table}");
}
