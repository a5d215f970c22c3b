use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::tree::*;
use crate::ib::config::Config;
use crate::ib::name_filter::NamePattern;
use crate::ib::reader::Reader;
use crate::ib::reader::slot::Turn;

/// Each bare function as its address, and whether it is of InfiniBand and whether it is lent.
#[track_caller]
fn bare(reader: &mut Reader) -> Vec<String> {
    let functions = read(reader).bare_functions.into_iter();
    functions
        .map(|it| format!("{} {} {}", text(&it.address), it.is_infiniband, it.is_lent))
        .collect()
}

#[test]
fn a_device_is_known_by_its_driver_and_its_board() {
    let tree = Tree::new();
    tree.adapter("a", "0000:10:00.0", "InfiniBand");
    tree.link("devices/0000:10:00.0/driver", "bus/pci/drivers/mlx5_core");
    tree.write("class/infiniband/a/board_id", "MT_1");
    tree.adapter("b", "0000:20:00.0", "Ethernet");
    for address in ["0000:10:00.0", "0000:20:00.0"] {
        tree.write(&format!("devices/{address}/vendor"), "0x8086");
        tree.write(&format!("devices/{address}/device"), "0x1592");
    }
    tree.write("class/infiniband/c/parent", "eth0");
    tree.write("class/infiniband/d/node_type", "4: RNIC");
    let mut reader = tree.reader();
    read(&mut reader);
    let devices = read(&mut reader).devices;
    assert_eq!(
        Vec::from_iter(devices.iter().map(|it| (it.is_mlx5, it.is_software, it.identity.pci_id))),
        [
            (true, false, None),
            (false, false, Some(0x8086_1592)),
            (false, true, None),
            (false, true, None)
        ]
    );
}

#[test]
fn a_device_that_hangs_in_discovery_keeps_its_address() {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "InfiniBand");
    mknodat(CWD, tree.path("devices/0000:10:00.0/vpd"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let (sample, errors) = read_within(&mut tree.reader(), Duration::from_secs(1));
    let device = &sample.devices[0];
    assert!(errors == 1 && device.ports.is_empty() && device.is_mlx5);
    assert_eq!(text(&device.pci_address), "0000:10:00.0");
}

#[test]
fn a_device_that_was_late_goes_last_until_it_has_been_read_whole() {
    let tree = Tree::new();
    tree.adapter("a", "0000:10:00.0", "InfiniBand");
    tree.adapter("b", "0000:20:00.0", "InfiniBand");
    let vpd = tree.path("devices/0000:10:00.0/vpd");
    mknodat(CWD, &vpd, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let mut reader = tree.reader();
    let mut turns = || {
        read_within(&mut reader, Duration::from_secs(1));
        [b"a", b"b"].map(|name| reader.listing.slot(name).unwrap().turn())
    };
    assert!(turns() == [Turn::PhysicalLaggard, Turn::Physical]);
    std::fs::rename(&vpd, tree.path("pipe")).unwrap();
    std::fs::write(tree.path("pipe"), "plain").unwrap();
    let has_recovered = |_| {
        std::thread::sleep(Duration::from_millis(20));
        turns() == [Turn::Physical; 2]
    };
    assert!((0..500).any(has_recovered));
}

#[test]
fn filtered_and_managed_devices_are_listed_and_their_functions_are_not_bare() {
    let tree = Tree::new();
    tree.adapter("excluded", "0000:10:00.0", "InfiniBand");
    tree.adapter("managed", "0000:20:00.0", "InfiniBand");
    tree.write("devices/0000:20:00.0/vpd", "SW_MNG");
    tree.write("class/infiniband/stray_file", "");
    let mut config = tree.config();
    config.names.exclude.push(NamePattern::new(|name| name == b"excluded"));
    let memory = Arc::clone(&config.memory);
    let sample = read(&mut Reader::new(config));
    let listed = sample.listed.iter().map(|it| text(&it.name) + " " + &text(&it.pci_address));
    assert_eq!(Vec::from_iter(listed), ["excluded 0000:10:00.0", "managed 0000:20:00.0"]);
    assert!(sample.devices.is_empty() && sample.bare_functions.is_empty());
    assert_eq!(memory.lock().unwrap().marks, [], "only a real sysfs has lasting inodes");
}

#[test]
fn a_function_without_its_device_is_followed() {
    let tree = Tree::new();
    tree.adapter("mlx5_0", "0000:10:00.0", "InfiniBand");
    tree.adapter("mlx5_1", "0000:20:00.0", "Ethernet");
    tree.function("0000:10:00.2", "0x020700");
    tree.link("devices/0000:10:00.2/physfn", "devices/0000:10:00.0");
    tree.function("0000:30:00.0", "0x0c0600");
    let mut reader = tree.reader();
    assert_eq!(bare(&mut reader), ["0000:30:00.0 true false"]);
    tree.remove("bus/pci/devices/0000:30:00.0");
    assert_eq!(bare(&mut reader), [""; 0]);
    tree.remove("class/infiniband/mlx5_0");
    tree.remove("class/infiniband/mlx5_1");
    assert_eq!(bare(&mut reader), ["0000:10:00.0 true false"]);
    reader.watch(b"0000:10:00.0");
    reader.watch(b"0000:20:00.0");
    assert_eq!(bare(&mut reader), ["0000:10:00.0 true false", "0000:20:00.0 false false"]);
    for (driver, is_lent) in
        [("vfio-pci", true), ("mlx5_vfio_pci", true), ("pci-stub", true), ("mlx5_core", false)]
    {
        tree.link("devices/0000:20:00.0/driver", &format!("bus/pci/drivers/{driver}"));
        assert_eq!(read(&mut reader).bare_functions[1].is_lent, is_lent, "{driver}");
        tree.remove("devices/0000:20:00.0/driver");
    }
}

#[test]
fn a_bond_excuses_a_function_only_if_its_card_serves_that_bond() {
    for (name, address, members, is_lent) in [
        ("mlx5_0", "0000:10:00.1", &["eth0", "eth1"][..], true),
        ("mlx5_0", "0000:10:00.1", &["eth1"], false),
        ("mlx5_0", "0000:20:00.0", &["eth0", "eth1"], false),
        ("mlx5_bond_0", "0000:20:00.0", &["eth0", "eth1"], true),
    ] {
        let tree = Tree::new();
        tree.adapter(name, "0000:10:00.0", "Ethernet");
        tree.interface("eth0", "0000:10:00.0", 2);
        tree.function(address, "0x020000");
        tree.interface("eth1", address, 3);
        tree.bond(members);
        let mut reader = tree.reader();
        reader.watch(address.as_bytes());
        assert_eq!(bare(&mut reader), [format!("{address} false {is_lent}")], "{name} {members:?}");
    }
}

#[test]
fn the_bus_is_searched_only_at_discovery_and_only_if_it_has_changed() {
    let tree = Tree::new();
    tree.function("0000:10:00.0", "0x020700");
    let mut reader = tree.reader();
    let found = bare(&mut reader);
    assert_eq!(found, ["0000:10:00.0 true false"]);

    tree.write("devices/0000:10:00.0/class", "0x030000");
    let memory = Arc::clone(&reader.config().memory);
    assert_eq!(bare(&mut Reader::new(Config { memory, ..tree.config() })), found);
    tree.function("0000:20:00.0", "0x020700");
    assert_eq!(bare(&mut reader), found);
    tree.adapter("mlx5_0", "0000:30:00.0", "InfiniBand");
    assert_eq!(bare(&mut reader), ["0000:20:00.0 true false"]);
}
