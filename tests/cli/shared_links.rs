//! Ports that share another's link must not make up for a dead adapter.

use crate::formats::points;
use crate::support::node::*;
use crate::support::*;

/// Two adapters, of which the second is down and has moved nothing.
fn one_of_two_dead() -> Scratch {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1);
    tree.add_port("mlx5_1", 1).state(POLLING).counter("port_rcv_data", 0);
    tree.attach("mlx5_0", "0000:17:00.0");
    tree.attach("mlx5_1", "0000:97:00.0");
    tree
}

#[track_caller]
fn counts_once(tree: &Scratch, received: f64) {
    tree.check("--expect-ports 2")
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_1/1 DOWN (Polling); 1 of 2 ports healthy\n");
    assert_eq!(points(&format!("ib --sysfs {tree} --sum"))["ib_recv"], received);
    let own = run(&format!("ib --sysfs {tree} --skip-vfs")).clean();
    own.expect("infiniband_ports 2\ninfiniband_ports_healthy 1");
}

#[test]
fn a_sub_device_is_neither_a_link_nor_more_traffic() {
    let tree = one_of_two_dead();
    (1..=4).for_each(|plane| drop(tree.add_port("any_name", plane)));
    tree.attach("any_name", "0000:17:00.0");
    counts_once(&tree, 4000.0);
    tree.check("--device-exclude mlx5_0").has_status(CRITICAL).says("0 of 1");
}

#[test]
fn a_second_driver_on_a_function_makes_no_sub_device() {
    let tree = Scratch::new();
    for (device, port) in [("mlx4_0", 1), ("mlx4_0", 2), ("siw0", 1)] {
        tree.add_port(device, port);
    }
    ["mlx4_0", "siw0"].iter().for_each(|device| tree.attach(device, "0000:17:00.0"));
    tree.link("../../bus/pci/drivers/mlx4_core", "devices/0000:17:00.0/driver");
    tree.check("--expect-ports 3").has_status(OK).says("3 of 3");
}

#[test]
fn virtual_and_scalable_functions_are_no_links_but_have_their_own_traffic() {
    let tree = one_of_two_dead();
    tree.add_port("mlx5_2", 1).counter("port_rcv_data", 20);
    tree.attach("mlx5_2", "0000:17:00.0/mlx5_core.sf.2");
    tree.add_port("mlx5_3", 1).counter("port_rcv_data", 3);
    tree.attach_virtual("mlx5_3", "0000:17:00.0");
    counts_once(&tree, 4092.0);

    // A query of the physical port counts the traffic of its functions too.
    let answer = "# Port extended counters: Lid 7 port 1\nPortRcvData:.5";
    let tool = tree.script("perfquery", &format!("echo '{answer}'"));
    let queried = points(&format!("ib --sysfs {tree} --sum --source perfquery --perfquery {tool}"));
    assert_eq!(queried["ib_recv"], 40.0);
}

#[test]
fn a_representor_is_told_by_its_interface() {
    let tree = one_of_two_dead();
    for (port, netdev, name) in [(1, "eth0", "p0"), (2, "eth1", "pf0vf0"), (3, "eth2", "c1pf0sf2")]
    {
        tree.add_port("mlx5_0", port).layer("Ethernet").file("gid_attrs/ndevs/0", netdev);
        tree.write(&format!("class/net/{netdev}/phys_port_name"), name);
    }
    counts_once(&tree, 4000.0);
}

#[test]
fn skip_vfs_leaves_out_the_ports_without_gids() {
    let tree = Scratch::new();
    for (port, state) in [(1, DISABLED), (2, ACTIVE)] {
        let gids = tree.add_port("mlx5_0", port).layer("Ethernet").state(state).path("gids");
        std::fs::create_dir(tree.path(&gids)).unwrap();
    }
    tree.add_port("mlx5_1", 1);
    tree.check("--expect-ports 2 --skip-vfs").has_status(CRITICAL).says("1 of 2");
}
