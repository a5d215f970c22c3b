//! The PCIe links between an adapter and its root port.

use crate::support::*;

const ROOT: &str = "pci0000:10/0000:10:01.0";
const UPSTREAM: &str = "pci0000:10/0000:10:01.0/0000:11:00.0";
const DOWNSTREAM: &str = "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:08.0";
const ADAPTER: &str = "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:08.0/0000:13:00.0";

/// An adapter behind a PCIe switch, with every link at Gen5 and 16 lanes.
fn node() -> Scratch {
    let tree = Scratch::new();
    tree.add_port("a", 1);
    tree.attach("a", ADAPTER);
    [ROOT, UPSTREAM, DOWNSTREAM, ADAPTER].iter().for_each(|end| tree.pcie(end, [32, 32], [16, 16]));
    tree
}

fn problems(tree: &Scratch) -> Vec<String> {
    let metrics = run(&format!("ib --sysfs {tree}")).clean();
    metrics.labels("infiniband_problem", "problem").into_iter().map(String::from).collect()
}

#[test]
fn without_a_flag_a_link_is_held_to_the_lesser_of_its_ends() {
    let tree = node();
    tree.pcie(ADAPTER, [16, 32], [8, 16]);
    assert_eq!(problems(&tree), ["pcie_narrow", "pcie_slow"]);
    tree.pcie(DOWNSTREAM, [16, 16], [8, 8]);
    assert!(problems(&tree).is_empty());
    tree.check("--expect-pcie-speed gen5")
        .has_status(WARNING)
        .says("WARNING: a PCIe at 16 GT/s, expected 32");
}

#[test]
fn an_uplink_that_has_trained_down_is_named_by_its_bridge() {
    let tree = node();
    tree.pcie(UPSTREAM, [16, 32], [16, 16]);
    let words = "a PCIe uplink of bridge 0000:11:00.0 at 16 GT/s, capable of 32";
    tree.check("--expect-pcie-speed gen5")
        .has_status(WARNING)
        .says(&format!("WARNING: {words}; 1 of 1"));
    tree.check("--expect-pcie-speed gen4").has_status(OK).says(&format!("healthy; {words}\n"));
    let json = run(&format!("check --sysfs {tree} --expect-pcie-speed gen5 --format json")).stdout;
    assert!(json.contains(r#""bridge":"0000:11:00.0""#), "{json}");
    tree.pcie(ADAPTER, [16, 32], [16, 16]);
    assert_eq!(problems(&tree), ["pcie_slow"]);

    tree.pcie(ADAPTER, [32, 32], [16, 16]);
    tree.pcie(ROOT, [16, 16], [16, 16]);
    tree.check("--expect-pcie-speed gen5").has_status(OK).says("OK: 1 of 1 port healthy\n");
}

#[test]
fn a_bridge_that_cannot_be_read_may_hide_a_warning() {
    let tree = node();
    tree.write(&format!("devices/{ROOT}/max_link_speed"), "Unknown");
    tree.check("--expect-pcie-speed gen5").has_status(OK).says("a without a PCIe link to check");
    tree.write(&format!("devices/{UPSTREAM}/current_link_speed"), "");
    tree.check("").has_status(UNKNOWN).says("a PCIe bridge above it");
}

#[test]
fn the_bridges_are_not_read_in_every_cycle() {
    let tree = node();
    let _process = tree.resident("--timeout 1h");
    tree.await_value("infiniband_symbol_error_total", "0");
    tree.hang(&format!("devices/{UPSTREAM}/current_link_speed"));
    for count in 1..4 {
        tree.port("a", 1).counter("symbol_error", count);
        tree.await_value("infiniband_symbol_error_total", &count.to_string());
    }
}
