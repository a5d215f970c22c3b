use super::tree::*;
use crate::ib::counters::Class;
use crate::ib::error_counters::Origin;
use crate::ib::reader::Reader;

/// A card with two interfaces, of which only the first has an RDMA device.
fn card() -> Tree {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "Ethernet");
    tree.interface("eth0", "0000:10:00.0", 2);
    tree.interface("eth1", "0000:10:00.1", 3);
    tree
}

fn bonded_card() -> Tree {
    let tree = card();
    tree.bond(&["eth0", "eth1"]);
    tree.set("mlx5_0", "gid_attrs/ndevs/0", "bond0");
    tree
}

#[track_caller]
fn gigabits(reader: &mut Reader) -> u64 {
    first_port(reader).link.megabits().unwrap() / 1000
}

#[track_caller]
fn members(reader: &mut Reader) -> Option<Vec<String>> {
    Some(first_port(reader).bond()?.members.iter().map(|member| text(&member.name)).collect())
}

#[test]
fn a_bonds_rate_is_what_its_live_members_carry() {
    let tree = bonded_card();
    let mut reader = tree.reader();
    assert_eq!(gigabits(&mut reader), 400);
    tree.net("bond0", "bonding/mode", "active-backup 1");
    assert_eq!(gigabits(&mut reader), 200);
    tree.net("bond0", "bonding/mode", "balance-xor 2");
    tree.net("eth0", "bonding_slave/mii_status", "going down");
    tree.set("mlx5_0", "rate", "40 Gb/sec (4X QDR)");
    let port = first_port(&mut reader);
    let states = port.bond().unwrap().members.iter().map(|it| (it.is_live, it.megabits));
    assert_eq!(Vec::from_iter(states), [(Some(false), None), (Some(true), Some(200_000))]);
    let rate = port.link.rate.unwrap();
    assert_eq!((rate.megabits, rate.lanes, &*rate.speed), (200_000, None, &b""[..]));
}

#[test]
fn a_member_is_dead_without_a_carrier_even_if_the_bond_does_not_monitor_it() {
    let tree = bonded_card();
    tree.net("eth1", "operstate", "down");
    assert_eq!(gigabits(&mut tree.reader()), 200);
}

#[test]
fn a_member_of_unknown_state_leaves_the_rate_unknown() {
    let tree = bonded_card();
    tree.net("eth1", "bonding_slave/mii_status", "garbled");
    let (sample, errors) = read_within(&mut tree.reader(), std::time::Duration::from_secs(60));
    assert_eq!((sample.devices[0].ports[0].link.megabits(), errors), (None, 1));
}

#[test]
fn a_members_speed_is_read_only_when_it_may_have_changed() {
    let tree = bonded_card();
    tree.remove("class/net/eth0/speed");
    tree.net("eth1", "speed", -1);
    tree.net("eth1", "carrier_changes", 2);
    let mut reader = tree.reader();
    assert_eq!(gigabits(&mut reader), 200);
    for (file, content, speed, expected) in [
        ("mtu", "1500", 100, 300),
        ("mtu", "9000", 50, 300),
        ("bonding_slave/link_failure_count", "1", 50, 250),
        ("carrier_changes", "4", 25, 225),
        ("bonding_slave/mii_status", "down", 10, 200),
        ("bonding_slave/mii_status", "up", 10, 210),
    ] {
        tree.net("eth1", file, content);
        tree.net("eth1", "speed", speed * 1000);
        assert_eq!(gigabits(&mut reader), expected, "{file} {content}");
    }
}

#[test]
fn a_bond_that_forms_and_dissolves_is_followed_without_a_gid() {
    let tree = card();
    let mut reader = tree.reader();
    assert_eq!(members(&mut reader), None);
    tree.bond(&["eth0", "eth1"]);
    assert_eq!(members(&mut reader).unwrap(), ["eth0", "eth1"]);
    tree.net("bond0", "bonding/slaves", "eth0");
    assert_eq!(members(&mut reader).unwrap(), ["eth0"]);
    tree.remove("class/net/eth0/master");
    tree.remove("class/net/eth0/bonding_slave");
    assert_eq!(members(&mut reader), None);
}

#[test]
fn a_software_device_stands_for_a_bond_only_if_it_runs_on_it() {
    let tree = Tree::new();
    tree.interface("eth0", "virtual", 2);
    tree.interface("eth1", "virtual", 3);
    tree.bond(&["eth0", "eth1"]);
    tree.interface("vlan7", "virtual", 4);
    tree.link("class/net/vlan7/lower_bond0", "devices/virtual/net/bond0");
    tree.set("soft", "link_layer", "Ethernet");
    for (parent, is_whole) in [("bond0", true), ("vlan7", true), ("eth1", false)] {
        tree.write("class/infiniband/soft/parent", parent);
        let interface = first_port(&mut tree.reader()).interface.unwrap();
        assert_eq!(interface.bond.is_some(), is_whole, "{parent}");
        assert_eq!(interface.member_of.is_some(), !is_whole, "{parent}");
    }
}

#[test]
fn crc_errors_are_the_members_sum_and_start_afresh_with_other_members() {
    let tree = bonded_card();
    let crc = |reader: &mut Reader| {
        let [(_, value, origin)] = &errors(&read(reader), 0, Class::Link)[..] else { panic!() };
        (value.unwrap(), *origin)
    };
    let mut reader = tree.reader();
    let (sum, of_both) = crc(&mut reader);
    assert_eq!(sum, 5);
    tree.net("bond0", "bonding/slaves", "eth1 eth0");
    assert_eq!(crc(&mut reader), (5, of_both));
    tree.net("bond0", "bonding/slaves", "eth0");
    let (sum, of_one) = crc(&mut reader);
    assert!(sum == 2 && of_one != of_both);
    tree.remove("class/net/eth0/statistics");
    assert_eq!(crc(&mut tree.reader()), (100, Origin::Interface(100)));
}

#[test]
fn a_member_with_its_own_device_keeps_its_own_rate_and_errors() {
    let tree = bonded_card();
    let mut reader = tree.reader();
    assert_eq!(gigabits(&mut reader), 400);
    tree.adapter("mlx5_1", "0000:10:00.1", "Ethernet");
    tree.net("eth0", "bonding_slave/mii_status", "down");
    let sample = read(&mut reader);
    for (index, name, crc) in [(0, "eth0", 2), (1, "eth1", 3)] {
        let port = &sample.devices[index].ports[0];
        let membership = port.interface.clone().unwrap().member_of.unwrap();
        assert_eq!((&*text(&membership.name), membership.is_bond_live), (name, true));
        assert!(port.bond().is_none() && port.link.megabits() == Some(200_000));
        assert_eq!(errors(&sample, index, Class::Link)[0].1, Some(crc));
    }
    tree.net("eth1", "bonding_slave/mii_status", "down");
    assert!(!first_port(&mut reader).interface.unwrap().member_of.unwrap().is_bond_live);
}
