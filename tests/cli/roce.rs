//! What a RoCE port's network interface adds to it.

use crate::support::node::DISABLED;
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
fn a_plan_may_give_each_member_of_a_bond_its_cable() {
    let tree = bond();
    tree.write("class/net/eth1/bonding_slave/mii_status", "down\n");
    for (rows, name) in [("eth0,C0\neth1,C1", "/1 (cable C1)"), ("eth0,C0", "/1")] {
        let plan = tree.write("plan.csv", format!("device,cable\n{rows}\n"));
        tree.check(&format!("--plan {plan}"))
            .has_status(WARNING)
            .says(&format!("{name} bond member eth1 is down; 1 of 1"));
    }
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

#[test]
fn a_member_that_flaps_or_leaves_the_bond_is_a_warning() {
    let tree = bond();
    let state = format!("--state-dir {tree}/state");
    tree.write("class/net/eth1/carrier_down_count", "1\n");
    tree.check(&state).has_status(OK);
    tree.write("class/net/eth1/carrier_down_count", "21\n");
    tree.check(&state).has_status(WARNING).says("mlx5_bond_0/1 flapping");
    tree.check(&format!("{state} --forget")).has_status(OK);
    tree.write("class/net/bond0/bonding/slaves", "eth0\n");
    tree.check(&state).has_status(WARNING).says("mlx5_bond_0/1 bond has lost a member");
    tree.check(&format!("{state} --forget")).has_status(OK);
}

#[test]
fn a_member_is_slow_only_if_it_has_been_faster() {
    let tree = bond();
    let state = format!("--state-dir {tree}/state");
    tree.check(&state).has_status(OK);
    for member in ["eth0", "eth1"] {
        tree.write(&format!("class/net/{member}/speed"), "100000\n");
    }
    tree.check("--expect-rate 200").has_status(OK);
    tree.check(&format!("{state} --expect-rate 200")).has_status(CRITICAL).says("member at 100");

    let state = format!("--state-dir {tree}/other");
    tree.write("class/net/bond0/bonding/mode", "active-backup 1\n");
    tree.write("class/net/eth1/speed", "25000\n");
    tree.write("class/net/eth1/bonding_slave/mii_status", "down\n");
    tree.check(&state).has_status(WARNING);
    tree.write("class/net/eth1/bonding_slave/mii_status", "up\n");
    tree.check(&state).has_status(OK);
}

#[test]
fn in_switchdev_mode_the_virtual_functions_are_judged_in_place_of_the_adapter() {
    let tree = Scratch::new();
    let state = format!("--state-dir {tree}/state");
    tree.add_port("front", 1).layer("Ethernet").file("rate", "25 Gb/sec (1X EDR)");
    let uplink = tree.add_port("mlx5_0", 1).layer("Ethernet").guid(1);
    tree.attach("mlx5_0", "0000:17:00.0");
    tree.check(&state).has_status(OK);
    uplink.without("gids/0");
    tree.check(&state).has_status(WARNING).says("mlx5_0/1 no longer carries RDMA");
    let function = tree.add_port("vf", 1).layer("Ethernet");
    tree.attach_virtual("vf", "0000:17:00.0");
    tree.check(&state).has_status(OK).says("OK: 1 of 1 port healthy\n");
    function.state(DISABLED);
    tree.check(&state).has_status(CRITICAL).says("CRITICAL: vf/1 DOWN");
}

#[test]
fn the_interface_also_counts_them_until_link_downed_has_shown_that_it_works() {
    let tree = Scratch::new();
    let state = format!("--state-dir {tree}/state");
    let port = tree.add_port("mlx5_0", 1).layer("Ethernet").file("gid_attrs/ndevs/0", "eth0");
    tree.write("class/net/eth0/carrier_down_count", "1\n");
    tree.check(&state).has_status(OK);
    tree.write("class/net/eth0/carrier_down_count", "9\n");
    tree.check(&state).has_status(WARNING).says("mlx5_0/1 flapping");

    tree.check(&format!("{state} --forget")).has_status(OK);
    port.counter("link_downed", 2);
    tree.write("class/net/eth0/carrier_down_count", "11\n");
    tree.check(&state).has_status(OK).says("healthy; mlx5_0/1 added 2 link_downed\n");
}
