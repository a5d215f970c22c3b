use super::tree::*;
use crate::ib::config::{Config, HwCounterSet};
use crate::ib::counters::Class;
use crate::ib::error_counters::Origin;
use crate::ib::reader::Reader;

fn roce() -> Tree {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "Ethernet");
    tree.interface("eth0", "0000:10:00.0", 2);
    tree
}

#[test]
fn an_interface_tells_whether_it_is_up_and_has_had_a_carrier() {
    let tree = roce();
    let facts = || {
        let interface = first_port(&mut tree.reader()).interface.unwrap();
        (interface.is_up, interface.had_carrier, interface.mtu)
    };
    assert_eq!(facts(), (Some(true), true, Some(4200)));
    tree.set("mlx5_0", "state", "1: DOWN");
    tree.net("eth0", "flags", "0x1002");
    assert_eq!(facts(), (Some(false), false, Some(4200)));
    for (file, count, had_carrier) in [
        ("carrier_changes", 1, false),
        ("carrier_changes", 2, true),
        ("carrier_up_count", 0, false),
        ("carrier_up_count", 1, true),
    ] {
        tree.net("eth0", file, count);
        assert_eq!(facts().1, had_carrier, "{file} {count}");
    }
    tree.remove("class/net/eth0/flags");
    tree.remove("class/net/eth0/mtu");
    assert_eq!(facts(), (None, true, None));
    tree.set("mlx5_0", "link_layer", "InfiniBand");
    assert!(first_port(&mut tree.reader()).interface.is_none());
}

#[test]
fn an_interface_that_appears_later_is_found() {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "Ethernet");
    tree.set("mlx5_0", "gid_attrs/ndevs/0", "eth0");
    let mut reader = tree.reader();
    assert!(first_port(&mut reader).interface.is_none());
    tree.interface("eth0", "virtual", 2);
    assert_eq!(first_port(&mut reader).interface.unwrap().mtu, Some(4200));
}

#[test]
fn every_mode_gives_the_same_judged_errors() {
    let tree = roce();
    tree.remove("class/infiniband/mlx5_0/ports/1/counters/link_downed");
    tree.net("eth0", "carrier_down_count", 3);
    tree.set("mlx5_0", "hw_counters/rx_icrc_encapsulated", 4);
    tree.write("class/infiniband/mlx5_0/hw_counters/no_completion_cmds", 5);
    for stats in [HwCounterSet::Errors, HwCounterSet::Lean, HwCounterSet::All] {
        let mut config = tree.config();
        config.wanted.stats = stats;
        let mut reader = Reader::new(config);
        read(&mut reader);
        let sample = read(&mut reader);
        let found = [Class::Link, Class::LinkDown, Class::Adapter].map(|it| errors(&sample, 0, it));
        assert_eq!(
            found.concat(),
            [
                ("rx_icrc_encapsulated".into(), Some(4), Origin::Driver),
                ("rx_crc_errors".into(), Some(2), Origin::Interface(2)),
                ("carrier_down_count".into(), Some(3), Origin::Interface(2)),
                ("no_completion_cmds".into(), Some(5), Origin::Driver),
            ]
        );
    }
}

#[test]
fn a_link_down_is_counted_once() {
    let tree = roce();
    tree.net("eth0", "carrier_down_count", 3);
    let counters = || {
        let sample = read_within(&mut tree.reader(), std::time::Duration::from_secs(60)).0;
        Vec::from_iter(errors(&sample, 0, Class::LinkDown).into_iter().map(|(name, ..)| name))
    };
    assert_eq!(counters(), ["link_downed", "carrier_down_count"]);
    tree.set("mlx5_0", "counters/link_downed", 1);
    assert_eq!(counters(), ["link_downed"]);
    tree.set("mlx5_0", "counters/link_downed", "garbled");
    assert_eq!(counters(), ["link_downed"]);
    tree.remove("class/infiniband/mlx5_0/ports/1/counters");
    assert_eq!(counters(), ["carrier_down_count"]);
    tree.set("mlx5_0", "hw_counters/link_downed", 1);
    assert_eq!(counters(), ["link_downed"]);
}

#[test]
fn the_managers_lid_is_read_once_for_each_time_that_a_port_is_down() {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "InfiniBand");
    tree.set("mlx5_0", "sm_lid", "0x0");
    let mut reader = tree.reader();
    for (state, lid, in_file, expected) in [
        ("4: ACTIVE", "0x7", 1, None),
        ("1: DOWN", "0x7", 2, Some(2)),
        ("1: DOWN", "0x7", 3, Some(2)),
        ("2: INIT", "0x7", 4, Some(4)),
        ("2: INIT", "0x8", 5, Some(5)),
        ("4: ACTIVE", "0x8", 6, None),
        ("2: INIT", "0x8", 7, Some(7)),
        ("1: DOWN", "0xffff", 8, None),
    ] {
        tree.set("mlx5_0", "state", state);
        tree.set("mlx5_0", "lid", lid);
        tree.set("mlx5_0", "sm_lid", in_file);
        assert_eq!(first_port(&mut reader).link.manager_lid, expected, "{in_file}");
    }
    tree.set("mlx5_0", "lid", "0x7");
    tree.remove("class/infiniband/mlx5_0/ports/1/sm_lid");
    assert_eq!(first_port(&mut tree.reader()).link.manager_lid, None);
}

#[test]
fn an_ethernet_ports_lid_is_read_again_only_on_another_layer() {
    let tree = roce();
    let mut reader = tree.reader();
    assert_eq!(first_port(&mut reader).link.lid, Some(0));
    tree.set("mlx5_0", "lid", "0x9");
    assert_eq!(first_port(&mut reader).link.lid, Some(0));
    tree.set("mlx5_0", "link_layer", "InfiniBand");
    assert_eq!(first_port(&mut reader).link.lid, Some(9));
}

#[test]
fn only_an_mlx5_ethernet_port_with_an_empty_gid_table_carries_no_rdma() {
    for (name, layer, table, expected) in [
        ("mlx5_0", "Ethernet", "gids", true),
        ("mlx5_0", "Ethernet", "gids/1", false),
        ("mlx5_0", "Ethernet", "pkeys", false),
        ("mlx5_0", "InfiniBand", "gids", false),
        ("irdma0", "Ethernet", "gids", false),
    ] {
        let tree = Tree::new();
        tree.adapter(name, "0000:10:00.0", layer);
        let table = tree.path(&format!("class/infiniband/{name}/ports/1/{table}"));
        std::fs::create_dir_all(&table).unwrap();
        assert_eq!(first_port(&mut tree.reader()).carries_no_rdma, expected, "{layer} {table:?}");
        let mut skipping = Reader::new(Config { skip_shared: true, ..tree.config() });
        assert_eq!(read(&mut skipping).ports().count(), usize::from(!expected));
    }
}
