//! The static binary has no panic messages and no unwinding, and must still not die in silence.

use crate::support::*;

#[test]
fn running_out_of_memory_is_said_and_replaces_the_old_values() {
    let scratch = Scratch::new();
    let reason = format!(r#","reason":"{}""#, "r".repeat(256));
    let collect = |count: usize| {
        let nodes = (0..count).map(|index| samples::json_node(&format!("n{index}"), &reason));
        let input = scratch.write("nodes.json", samples::json_list(nodes));
        limited("--as=8000000", &format!("nodes --input {input} --textfile-dir {scratch}")).run()
    };
    collect(10).exits(0);
    collect(40_000).exits(1).says(&["out of memory"]);
    let page = Metrics::parse(&scratch.read("hpc_nodes.prom"));
    page.expect("hpc_textfile_collect_success 0\nslurm_nodes_total -");
}

/// A panic is an illegal instruction in this build. No input is known to cause one.
#[test]
fn a_panic_is_called_our_bug() {
    let tree = Scratch::sysfs("mlx5");
    let mut process = tree.resident("--expect-ports 2");
    tree.await_value("infiniband_check_status", "0");
    assert_eq!(process.stop("ILL"), 1);
    assert!(tree.read("stderr").contains("bug in hpc-textfile"));
    tree.await_value("hpc_textfile_collect_success", "0")
        .expect("infiniband_check_status 3\ninfiniband_ports -");
}
