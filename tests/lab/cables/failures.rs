//! Each way in which the real tool fails gives a message with the cause.

use std::process::Command;

use super::adapter::*;
use crate::public_binary;
use crate::support::*;

#[test]
fn without_root() {
    let node = Node::with(&[SOUND]);
    let mut command = Command::new("setpriv");
    command.args([
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        &public_binary(&node.tree),
        "cables",
    ]);
    command.args(["--sysfs", &node.tree.to_string(), "--mlxlink", &node.tree.path("mstlink")]);
    node.tree.sh("touch starts && chmod 666 starts");
    command.run().fails(&["mlx5_0: ", "Permission denied", "needs root"]);
}

#[test]
fn under_kernel_lockdown() {
    let node = Node::with(&[SOUND]);
    node.tree.write(&node.adapter(0).file("lockdown"), "");
    node.tree.write("kernel/security/lockdown", "none [integrity] confidentiality\n");
    node.cables("").run().fails(&["Failed to open device", "kernel lockdown"]);
}

#[test]
fn a_locked_adapter_costs_only_its_port() {
    let node = Node::with(&[SOUND; 2]);
    node.tree.write(&node.adapter(0).file("state"), [1]);
    node.tree.write("kernel/security/lockdown", "[none] integrity confidentiality\n");
    let run = node.cables("").run().exits(0).says(&[
        "mlx5_0: ",
        "may be locked",
        "mstmcra -c 0000:18:00.0",
    ]);
    run.metrics().expect("hpc_textfile_collect_errors 1");
    assert_eq!(run.metrics().labels("infiniband_cable_info", "device"), ["mlx5_1"]);
}

#[test]
fn refused_counters_are_an_error_and_not_zero_although_the_tool_succeeds() {
    let node = Node::with(&[SOUND]);
    node.adapter(0).refuse("5008.16");
    node.cables("")
        .run()
        .exits(0)
        .says(&["mlx5_0: ", "could not read its counters"])
        .metrics()
        .expect(
            "hpc_textfile_collect_errors 1
        infiniband_phy_symbol_errors_total -
        infiniband_phy_raw_errors_total -
        infiniband_phy_bit_error_ratio -
        infiniband_cable_temperature_celsius 54",
        );
}

#[test]
fn a_refused_module_costs_only_its_values_although_the_tool_fails() {
    let node = Node::with(&[SOUND]);
    node.adapter(0).refuse("5012");
    node.cables("")
        .run()
        .exits(0)
        .says(&["mlx5_0: the tool reports", "Module Info"])
        .metrics()
        .expect(
            "hpc_textfile_collect_errors 1
        infiniband_phy_symbol_errors_total 0
        infiniband_cable_info -",
        );
}
