//! Real umad devices under QEMU, cabled to a fabric of ibsim and opensm. The checks are in `guest/`.

use std::fs;

use crate::allocations::in_cycles;
use crate::support::*;
use crate::{cached, kernel};

const TOOLS: [&str; 7] = [
    "/usr/bin/ibsim",
    "/usr/bin/ibsim-run",
    "/usr/sbin/opensm",
    "/usr/sbin/perfquery",
    "/usr/sbin/smpquery",
    "/usr/sbin/ibstat",
    "/usr/sbin/ibportstate",
];
const PRELOAD: &str = "/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so";

pub fn boot_on_fabric(checks: &str, more_files: &[&str]) -> String {
    let read = |name| fs::read_to_string(project(&format!("tests/lab/guest/{name}.sh"))).unwrap();
    let scratch = Scratch::new();
    let script = scratch.write("checks.sh", ["common", "adapters", checks].map(read).concat());
    let own_files = [
        format!("{script}:checks.sh"),
        format!("{PRELOAD}:{PRELOAD}"),
        project("tests/lab/fabric.sh"),
        cached("simhca/simhca.ko:simhca.ko"),
        cached("simhca/relay"),
    ];
    let own_files = own_files.each_ref().map(String::as_str);
    kernel::boot("cabling", &[&own_files, &TOOLS[..], more_files].concat(), None)
}

/// The guest runs this test again, to count allocations beside its devices.
#[test]
fn values_equal_the_tools_and_cost_little() {
    if std::env::var_os("LAB_TEST").is_some() {
        return steady_cycles_allocate_nothing();
    }
    let this_program = format!("{}:bin/lab", std::env::current_exe().unwrap().display());
    let files = [&this_program, "/usr/bin/strace", "/usr/bin/prometheus-node-exporter"];
    boot_on_fabric("datagram-values", &files);
}

fn steady_cycles_allocate_nothing() {
    for format in ["prometheus", "table"] {
        let arguments = format!("ib --source mad --peer --output /tmp/counted --format {format}");
        in_cycles(&arguments, 1);
        assert_eq!(in_cycles(&arguments, 13), in_cycles(&arguments, 3), "{format}");
        assert!(fs::read_to_string("/tmp/counted").unwrap().contains("switch"));
    }
}

#[test]
fn each_fault_costs_only_its_values() {
    boot_on_fabric("datagram-faults", &[]);
}
