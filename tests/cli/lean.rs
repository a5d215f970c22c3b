//! `ib --lean`.

use crate::support::*;

fn full_and_lean(tree: &Scratch, flags: &str) -> [Metrics; 2] {
    ["", "--lean"].map(|lean| run(&format!("ib --sysfs {tree} {flags} {lean}")).clean())
}

#[test]
fn is_at_most_half_of_the_series_on_mlx5() {
    for tree in [Scratch::sysfs("mlx5"), samples::adapters(1), samples::adapters(8)] {
        let [full, lean] = full_and_lean(&tree, "--expect-ports 8 --expect-rate 100");
        let (full, lean) = (full.series.len(), lean.series.len());
        assert!(2 * lean <= full, "{lean} of {full}");
    }
}

#[test]
fn changes_no_value_and_no_verdict() {
    for name in names_in(&fixture("sysfs")) {
        for flags in ["--expect-ports 2 --expect-rate 400", "--expect-ports 1 --warn-saturated"] {
            let [full, lean] = full_and_lean(&Scratch::sysfs(&name), flags);
            for (series, value) in lean.data() {
                assert_eq!(full.series.get(&series), Some(&value), "{name}: {series:?}");
            }
            for family in ["check_status", "problem", "ports_healthy"] {
                let family = format!("infiniband_{family}");
                assert_eq!(lean.all(&family), full.all(&family), "{name}: {family}");
            }
        }
    }
}

#[test]
fn a_full_counter_outside_the_set_still_warns() {
    let tree = samples::adapters(1);
    tree.write("class/infiniband/mlx5_0/ports/1/counters/VL15_dropped", "65535\n");
    let [_, lean] = full_and_lean(&tree, "--expect-ports 1 --warn-saturated");
    lean.expect(
        "infiniband_check_status 1
        infiniband_saturated{counter=\"VL15_dropped\"} 1
        infiniband_vl15_dropped_total -",
    );
}

#[test]
fn does_not_read_what_it_leaves_out() {
    let tree = samples::adapters(1);
    for file in ["counters/port_rcv_packets", "hw_counters/rx_write_requests"] {
        tree.write(&format!("class/infiniband/mlx5_0/ports/1/{file}"), "garbled\n");
    }
    run(&format!("ib --sysfs {tree}")).metrics().expect("hpc_textfile_collect_errors 2");
    run(&format!("ib --sysfs {tree} --lean")).clean();
}

#[test]
fn traffic_from_hw_counters_is_written_once() {
    let [full, lean] = full_and_lean(&Scratch::sysfs("efa"), "");
    let bytes = full.get("infiniband_hw_stat_total{counter=\"rx_bytes\"}").unwrap();
    lean.expect(&format!("infiniband_port_data_received_bytes_total {bytes}"));
    let written = lean.labels("infiniband_hw_stat_total", "counter");
    assert!(written.contains(&"rx_drops") && !written.contains(&"rx_bytes"), "{written:?}");
}
