//! Reads that fail with EINVAL, which strace injects into the files of a made-up tree.

use std::process::Command;

use crate::support::*;

fn ib_refusing(tree: &Scratch, device: &str, counters: &[&str]) -> Run {
    let mut command = Command::new("strace");
    command.args(["-f", "-qq", "-o", "/dev/null", "-e", "inject=read,pread64:error=EINVAL"]);
    for name in counters {
        command.args(["-P", &tree.path(&tree.port(device, 1).path(&format!("counters/{name}")))]);
    }
    command.args([&binary(), "ib", "--sysfs", &tree.to_string(), "--device-include", device]).run()
}

#[test]
fn only_bnxt_re_and_only_with_no_counter_alive_takes_its_traffic_from_hw_counters() {
    let tree = Scratch::new();
    for device in ["bnxt_re0", "qedr0"] {
        tree.add_port(device, 1).layer("Ethernet").hw_counter("rx_bytes", 5_000_000);
    }
    let (all, received) = (
        ["port_rcv_data", "symbol_error", "link_downed"],
        "infiniband_port_data_received_bytes_total",
    );
    assert_eq!(ib_refusing(&tree, "bnxt_re0", &all).clean().get(received), Some("5000000"));
    assert_eq!(ib_refusing(&tree, "bnxt_re0", &all[1..]).metrics().get(received), Some("4000"));
    assert_eq!(ib_refusing(&tree, "bnxt_re0", &all[..1]).metrics().get(received), None);
    assert_eq!(ib_refusing(&tree, "qedr0", &all).metrics().get(received), None);
}
