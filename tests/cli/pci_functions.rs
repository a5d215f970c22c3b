//! PCI functions whose files give no usable answer.

use crate::support::*;

const BRIDGE: &str = "pci0000:10/0000:10:01.0";
const ADAPTER: &str = "pci0000:10/0000:10:01.0/0000:11:00.0";

fn node() -> Scratch {
    let tree = Scratch::new();
    tree.add_port("a", 1);
    tree.attach("a", ADAPTER);
    [BRIDGE, ADAPTER].iter().for_each(|end| tree.pcie(end, [32, 32], [16, 16]));
    tree
}

#[test]
fn a_link_of_63_lanes_is_unreadable() {
    for function in [ADAPTER, BRIDGE] {
        let tree = node();
        tree.pcie(function, [32, 32], [63, 63]);
        tree.check("--expect-pcie-width 16").has_status(UNKNOWN).says("a could not be read");
        let metrics = run(&format!("ib --sysfs {tree}")).metrics();
        assert!(!metrics.data().values().any(|value| value == "63"));
    }
}

#[test]
fn a_card_that_is_no_nvswitch_bridge_needs_no_vpd() {
    let tree = node();
    tree.write(&format!("devices/{ADAPTER}/vendor"), "0x15b3\n");
    // Each read of a directory fails, as it does of a blank VPD.
    std::fs::create_dir(tree.path(&format!("devices/{ADAPTER}/vpd"))).unwrap();
    for device in ["0x101b\n", "0x1021\n"] {
        tree.write(&format!("devices/{ADAPTER}/device"), device);
        tree.check("--expect-ports 1").has_status(OK).says("OK: 1 of 1 port healthy\n");
        run(&format!("ib --sysfs {tree}")).clean().expect("infiniband_ports_healthy 1");
    }
}
