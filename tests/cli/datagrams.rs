//! `--source mad` and `--peer` on trees that list no umad device, so nothing is opened or sent.
//! The lab has the real thing.

use crate::support::samples::add_container_port;
use crate::support::*;

#[test]
fn without_ib_umad_a_port_loses_its_counters_and_keeps_its_state() {
    let tree = Scratch::sysfs("mlx5");
    let run = run(&format!("ib --sysfs {tree} --source mad"));
    let metrics = run.exits(1).says(&["mlx5_0 port 1", "load ib_umad", "--sysfs"]).metrics();
    metrics.expect(
        "infiniband_state_id{device=\"mlx5_0\"} 4\ninfiniband_link_downed_total{device=\"mlx5_0\"} -",
    );
    metrics.expect("infiniband_port_info{device=\"mlx5_0\",source=\"mad\"} 1");
}

#[test]
fn omni_path_and_other_layers_keep_their_sysfs_counters_and_have_no_peer() {
    let tree = Scratch::sysfs("hfi1 efa");
    let usual = run(&format!("ib --sysfs {tree}")).clean();
    assert_eq!(run(&format!("ib --sysfs {tree} --source mad --peer")).clean().data(), usual.data());
}

#[test]
fn a_peer_that_cannot_be_asked_is_counted_and_changes_no_status() {
    let tree = Scratch::new();
    add_container_port(&tree, "mlx5_0", 1, "0xb");
    tree.write("class/infiniband/mlx5_0/ports/1/counters/link_downed", "3\n");
    let flags = format!("--sysfs {tree} --peer --expect-best-rate --expect-ports 1");
    let metrics =
        run(&format!("ib {flags}")).exits(0).says(&["port 1: cannot read its peer"]).metrics();
    metrics.expect(
        "infiniband_link_downed_total 3\ninfiniband_check_status 0\nhpc_textfile_collect_errors 1",
    );
    let line = run(&format!("check {flags}")).exits(0).stdout;
    assert!(line.starts_with("OK: 1 of 1 port healthy; mlx5_0/1 without a best rate"), "{line}");
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for (arguments, words) in [
        ("ib --expect-best-rate", "needs --peer"),
        ("ib --peer --format collectd", "has no meaning"),
        ("ib --peer --input -", "contradicts --input"),
        ("ib --source mad --input -", "contradicts --input"),
    ] {
        run(&format!("{arguments} --sysfs fixtures/sysfs/efa")).exits(2).says(&[words]);
    }
}

#[test]
fn perfquerys_counters_are_left_out_if_the_lid_changed_meanwhile() {
    let tree = Scratch::new();
    let port = tree.add_port("mlx5_0", 1).file("lid", "0xb");
    let read = |lid_afterwards: &str| {
        let (file, answer) = (tree.path(&port.path("lid")), fixture("perfquery/C-P.txt"));
        let body = format!("[ $1 != -x ] && echo {lid_afterwards} >{file} && cat '{answer}'");
        let tool = tree.script("perfquery", &body);
        run(&format!("ib --sysfs {tree} --source perfquery --perfquery {tool}"))
    };
    assert_eq!(read("0xb").exits(0).metrics().all("infiniband_symbol_error_total").len(), 1);
    let moved = read("0x2c").exits(1).says(&["LID may have changed"]).metrics();
    moved.expect("infiniband_symbol_error_total -\ninfiniband_ports 1");
}
