//! What can be counted exactly: bytes and system calls.

use std::collections::BTreeSet;

use crate::support::samples::{adapters, add_bare_port};
use crate::support::*;

fn trace(tree: &Scratch, options: &str, arguments: &str) -> Vec<String> {
    tree.sh(&format!(
        "strace -f -qq -o trace {options} $HPC {arguments} --sysfs . --timeout 60m >/dev/null 2>&1"
    ));
    tree.read("trace")
        .lines()
        .filter(|line| !line.contains(" resumed>"))
        .map(String::from)
        .collect()
}

/// The files that were read, once for each read.
fn reads(tree: &Scratch, arguments: &str) -> Vec<String> {
    let calls = trace(tree, "-y -e trace=read,pread64", arguments);
    let path =
        |call: &String| Some(call.split_once("/infiniband/")?.1.split_once('>')?.0.to_owned());
    calls.iter().filter_map(path).collect()
}

/// The limits are alarms. If one rings, find what has grown, and do not bend code to silence it.
#[test]
fn the_binary_is_static_and_within_its_limit() {
    for (path, limit) in [(binary(), 832 << 10), (crate::minimal::path(), 400 << 10)] {
        let size = std::fs::metadata(&path).unwrap().len();
        assert!(size <= limit, "{path}: {size} bytes");
    }
    let headers = shell("readelf -lW \"$HPC\"").run().exits(0).stdout;
    assert!(!headers.contains("INTERP") && run("--version").stdout.contains("musl"), "{headers}");
}

#[test]
fn a_resident_cycle_makes_one_call_a_value_and_a_few_a_device() {
    for devices in [1, 8] {
        let tree = adapters(devices);
        let calls = |cycles: usize| {
            trace(&tree, "", &format!("ib --textfile-dir . --interval 1ms --count {cycles}")).len()
        };
        let a_cycle = (calls(22) - calls(2)) / 20;
        let values: usize = tree.sh("find devices -type f | wc -l").trim().parse().unwrap();
        assert!(
            (values..=values + 8 * devices + 32).contains(&a_cycle),
            "{a_cycle} calls, {values} values"
        );
    }
}

#[test]
fn no_file_is_read_twice_or_in_vain() {
    let tree = adapters(2);
    let all = reads(&tree, "ib --device-exclude mlx5_1");
    assert_eq!(all.len(), all.iter().collect::<BTreeSet<_>>().len());
    assert!(all.len() > 50 && all.iter().all(|path| path.starts_with("mlx5_0/")), "{all:?}");
    assert_eq!(reads(&tree, "ib --device-exclude mlx5_1 --format influx --sum").len(), 4);
    assert_eq!(
        reads(&tree, "ib --link-layer ethernet"),
        ["mlx5_0/ports/1/link_layer", "mlx5_1/ports/1/link_layer"]
    );
    let of_check = reads(&tree, "check --device-exclude mlx5_1");
    assert!(
        of_check.iter().all(|path| all.contains(path) && !path.contains("_data")),
        "{of_check:?}"
    );

    let physical_states = |arguments: &str| {
        let paths = reads(&tree, &format!("{arguments} --expect-ports 1")).into_iter();
        paths.filter(|path| path.ends_with("phys_state")).collect::<Vec<_>>()
    };
    tree.write("class/infiniband/mlx5_1/ports/1/state", "1: DOWN\n");
    assert_eq!(physical_states("ib").len(), 2);
    assert_eq!(physical_states("ib --lean"), ["mlx5_1/ports/1/phys_state"]);
    assert_eq!(physical_states("check"), ["mlx5_1/ports/1/phys_state"]);
}

#[test]
fn a_plan_that_has_not_changed_is_opened_once() {
    let tree = adapters(1);
    tree.write("plan.csv", "device\nmlx5_0\n");
    let opens = trace(&tree, "-e trace=openat", "ib --interval 1ms --count 20 --plan plan.csv");
    assert_eq!(opens.iter().filter(|call| call.contains("plan.csv")).count(), 1);
}

#[test]
fn slow_and_failing_files_are_spared() {
    let tree = adapters(1);
    tree.sh("echo data >class/infiniband/mlx5_0/device/vpd; cd class/infiniband/mlx5_0/ports/1/counters; rm link_downed; mkdir link_downed");
    let opens = trace(&tree, "-e trace=openat", "ib --interval 1ms --count 100");
    let count = |name: &str| opens.iter().filter(|call| call.contains(name)).count();
    assert_eq!((count("\"vpd"), count("\"symbol_error")), (1, 1));
    assert!((10..20).contains(&count("\"link_downed")), "{}", count("\"link_downed"));
}

#[test]
fn a_directory_that_cannot_be_opened_is_spared_and_costs_the_rest_nothing() {
    let tree = adapters(1);
    tree.break_directory(&tree.port("mlx5_0", 1).path("hw_counters"));
    let opens = trace(&tree, "-e trace=openat", "ib --interval 1ms --count 100");
    let count = |name: &str| opens.iter().filter(|call| call.contains(name)).count();
    assert_eq!(count("\"symbol_error"), 1);
    assert!((10..20).contains(&count("hw_counters\"")), "{}", count("hw_counters\""));
}

#[test]
fn four_times_the_devices_cost_less_than_five_times_the_instructions() {
    let instructions = |devices: usize| -> u64 {
        let tree = Scratch::in_memory();
        for index in 0..devices {
            add_bare_port(&tree, &format!("mlx5_{index}"), 1);
        }
        let mut command = std::process::Command::new("valgrind");
        command.args(["--tool=callgrind", "--callgrind-out-file=/dev/null", &binary()]);
        let log = command
            .args(["ib", "--timeout", "1h", "--sysfs", &tree.to_string()])
            .run()
            .exits(0)
            .stderr;
        log.split_once("Collected : ")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    let few = instructions(512);
    let many = instructions(2048);
    assert!(many < 5 * few, "{few} and {many}");
}
