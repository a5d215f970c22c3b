//! What a RoCE port's network interface adds to it.

use crate::support::*;

/// A bond of two members of 200 Gb/s, for which the kernel shows the first one's rate.
fn bond() -> Scratch {
    let tree = Scratch::new();
    let port = tree.add_port("mlx5_bond_0", 1).layer("Ethernet");
    port.file("rate", "200 Gb/sec (4X HDR)").file("gid_attrs/ndevs/0", "bond0");
    tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
    for member in ["eth0", "eth1"] {
        tree.write(&format!("class/net/{member}/bonding_slave/mii_status"), "up\n");
        tree.write(&format!("class/net/{member}/speed"), "200000\n");
    }
    tree
}

#[test]
fn a_bond_shows_the_rate_of_its_live_members() {
    let tree = bond();
    let output = |flags: &str| run(&format!("ib --sysfs {tree} {flags}")).exits(0).stdout;
    let shows = |gigabits: u64, of_a_lane: &str| {
        let metrics = Metrics::parse(&output(""));
        metrics.expect(&format!("infiniband_rate_bytes_per_second {}", gigabits * 125_000_000));
        let table = output("--format table --window 1ms");
        assert!(table.contains(&format!("ACTIVE   {gigabits}")), "{table}");
        let collectd = output("--format collectd");
        let line = collectd.lines().find(|line| line.contains("ib_speed")).unwrap();
        assert!(line.ends_with(of_a_lane), "{line}");
    };
    shows(400, ":50");
    tree.write("class/net/eth1/bonding_slave/mii_status", "down\n");
    shows(200, ":50");
    tree.write("class/net/eth1/bonding_slave/mii_status", "up\n");
    tree.write("class/net/eth0/bonding_slave/mii_status", "down\n");
    tree.port("mlx5_bond_0", 1).file("rate", "40 Gb/sec (4X QDR)");
    shows(200, ":U");
}

#[test]
fn a_bond_that_hangs_costs_its_rate_and_not_its_state() {
    let tree = bond();
    tree.hang("class/net/eth1/speed");
    let metrics = run(&format!("ib --sysfs {tree} --timeout 2")).exits(1).metrics();
    metrics.expect("infiniband_state_id 4\ninfiniband_rate_bytes_per_second -");
}

#[test]
fn without_link_downed_the_interface_counts_the_link_downs() {
    let tree = Scratch::new();
    let port = tree.add_port("ionic_0", 1).layer("Ethernet").without("counters/link_downed");
    port.file("gid_attrs/ndevs/0", "eth0");
    tree.write("class/net/eth0/carrier_down_count", "1\n");
    tree.check(&format!("--save {tree}/baseline")).has_status(OK);
    tree.write("class/net/eth0/carrier_down_count", "2\n");
    let since = format!("--since {tree}/baseline");
    tree.check(&since).has_status(WARNING).says("ionic_0/1 added 1 carrier_down_count");
    tree.check(&format!("{since} --skip-counter carrier_down_count")).has_status(OK);
    let page = run(&format!("ib --sysfs {tree}")).exits(0).stdout;
    assert!(!page.contains("carrier_down_count"), "{page}");
}
