//! What a cycle allocates.
//!
//! Like the program, this test skips Rust's start-up code. That code would make std keep a tree of the
//! live threads, which allocates now and then when a run starts one.

#![no_main]

#[path = "support/allocations.rs"]
mod allocations;
mod support;

use allocations::in_cycles as allocations;
use support::node::POLLING;
use support::{Scratch, samples};

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    std::panic::catch_unwind(steady_cycles_allocate_nothing_and_nodes_nothing_each).is_err().into()
}

/// Adds a bond with a dead member, a port that has died, and a function that has lost its device.
fn add_bond_and_faults(tree: &Scratch) {
    let port = tree.add_port("bonded", 1).layer("Ethernet").without("counters/link_downed");
    port.file("gid_attrs/ndevs/0", "bond0");
    tree.attach("bonded", "0000:70:00.0");
    tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
    tree.write("class/net/bond0/carrier_down_count", "1\n");
    std::fs::create_dir_all(tree.path("bus/pci/devices")).unwrap();
    for (index, status) in ["up", "down"].into_iter().enumerate() {
        let function = format!("devices/0000:70:00.{index}");
        let member = format!("{function}/net/eth{index}");
        tree.write(&format!("{function}/class"), "0x020700\n");
        tree.write(&format!("{member}/bonding_slave/mii_status"), status);
        tree.write(&format!("{member}/speed"), "200000\n");
        tree.write(&format!("{member}/statistics/rx_crc_errors"), "1\n");
        tree.link(&tree.path("class/net/bond0"), &format!("{member}/master"));
        tree.link(&tree.path(&member), &format!("class/net/eth{index}"));
        tree.link(&tree.path(&function), &format!("bus/pci/devices/0000:70:00.{index}"));
    }
    tree.link("../../bus/pci/drivers/mlx5_core", "devices/0000:70:00.1/driver");
    tree.add_port("died", 1).state(POLLING).file("sm_lid", "0x1");
}

fn steady_cycles_allocate_nothing_and_nodes_nothing_each() {
    let (tree, out) = (Scratch::sysfs("mlx5 mlx4 efa narrow"), Scratch::in_memory());
    // A standing fault is steady too.
    tree.write("class/infiniband/mlx5_0/ports/1/counters/symbol_error", "garbled");
    tree.add_verbs_device("mlx5_0", 0);
    tree.write("class/infiniband_verbs/uverbs1/ibdev", "");
    tree.add_port("behind_a_switch", 1);
    tree.attach("behind_a_switch", "0000:10:01.0/0000:11:00.0/0000:12:00.0/0000:13:00.0");
    for bridge in
        ["0000:10:01.0", "0000:10:01.0/0000:11:00.0", "0000:10:01.0/0000:11:00.0/0000:12:00.0"]
    {
        tree.pcie(bridge, [16, 32], [16, 16]);
    }
    add_bond_and_faults(&tree);
    let plan =
        out.write("plan", "device,firmware,switch,cable\nmlx5_0,1.0,leaf07,C1\nib9,,leaf08,C2\n");
    let planned = ["prometheus", "table", "csv"].map(|format| format!("{format} --plan {plan}"));
    let plain = ["prometheus --label a=b", "collectd", "influx", "influx --sum", "table"];
    // The history has recent errors and a lost adapter.
    let stored = format!("prometheus --state-dir {out}/state");
    tree.add_port("lost", 1);
    support::run(&format!("ib --sysfs {tree} --format {stored}")).exits(0);
    tree.remove("class/infiniband/lost");
    tree.port("behind_a_switch", 1).counter("symbol_error", 900).counter("link_downed", 5);
    for format in plain.into_iter().chain(planned.iter().chain([&stored]).map(String::as_str)) {
        let arguments =
            format!("ib --sysfs {tree} --device-exclude x --output {out}/file --format {format}");
        allocations(&arguments, 1);
        let start_up = allocations(&arguments, 3);
        assert!(start_up > 0);
        assert_eq!(allocations(&arguments, 53), start_up, "{format}");
    }

    let text =
        |count: usize| (0..count).map(|n| samples::text_node(&format!("n{n}"), "IDLE")).collect();
    for input in [samples::indented_nodes, text as fn(usize) -> String] {
        let later_cycles = |nodes: usize| {
            let path = out.write("nodes", input(nodes));
            let arguments =
                format!("nodes --input {path} --ignore-features amd --output {out}/file");
            allocations(&arguments, 4) - allocations(&arguments, 2)
        };
        assert_eq!(later_cycles(1000), later_cycles(30));
    }
}
