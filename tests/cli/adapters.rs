//! Which adapters count as healthy, when their links alone do not tell.

use crate::support::node::*;
use crate::support::*;

/// Adapters `d0`, `d1` and so on, each with one port, on functions of the same slot.
fn node(states: &[State]) -> Scratch {
    let tree = Scratch::new();
    for (index, &state) in states.iter().enumerate() {
        tree.add_port(&format!("d{index}"), 1).state(state);
        tree.attach(&format!("d{index}"), &format!("0000:17:00.{index}"));
    }
    tree
}

/// Adds the adapter `other`, on a ConnectX-7 with four functions.
fn add_lookalike_of_the_bridge(tree: &Scratch) {
    tree.add_port("other", 1);
    tree.attach("other", "0000:5e:00.0");
    tree.write("devices/0000:5e:00.0/device", "0x1021\n");
    tree.write("devices/0000:5e:00.3/device", "0x1021\n");
}

#[test]
fn an_unreadable_adapter_does_not_hide_dead_ports() {
    let harms: [fn(&Scratch); 4] = [
        |tree| tree.break_directory("class/infiniband/d3/ports"),
        |tree| tree.break_directory("class/infiniband/d3"),
        |tree| tree.hang(&tree.port("d3", 1).path("state")),
        |tree| {
            tree.remove("class/infiniband/d3");
            tree.link("nowhere", "class/infiniband/d3");
        },
    ];
    for harm in harms {
        let tree = node(&[ACTIVE, POLLING, POLLING, ACTIVE]);
        harm(&tree);
        tree.check("--expect-ports 3 --timeout 2")
            .has_status(CRITICAL)
            .says("CRITICAL: d1/1, d2/1 DOWN (Polling)");
        tree.check("--expect-ports 2 --timeout 2").has_status(UNKNOWN).says("at least 1 of 2");
    }
}

#[test]
fn an_adapter_needs_a_verbs_device_where_another_has_one() {
    let tree = node(&[ACTIVE, ACTIVE, POLLING]);
    tree.write("class/infiniband_verbs/abi_version", "6\n");
    tree.check("--expect-ports 2").has_status(OK);
    tree.add_verbs_device("d0", 0);
    tree.check("--expect-ports 2").has_status(CRITICAL).says(
        "CRITICAL: d1 has no verbs device, so no job can open it; 1 of 2 ports healthy; d2/1 DOWN",
    );

    let _process = tree.resident("--expect-ports 2");
    let problem = r#"infiniband_problem{problem="no_verbs_device"}"#;
    let metrics = tree.await_value("infiniband_check_status", "2");
    metrics.expect(r#"infiniband_problem{device="d1",problem="no_verbs_device"} 1"#);
    tree.add_verbs_device("", 1);
    tree.await_value("infiniband_check_status", "3");
    tree.add_verbs_device("d1", 1);
    tree.await_value("infiniband_check_status", "0");
    tree.add_verbs_device("renamed", 1);
    tree.rename_device("d1", "renamed");
    tree.await_value(r#"infiniband_state_id{device="renamed"}"#, "4")
        .expect(&format!("{problem} -"));
}

#[test]
fn a_function_that_may_be_managed_or_virtual_is_not_certain_to_be_healthy() {
    let tree = node(&[ACTIVE, POLLING]);
    add_lookalike_of_the_bridge(&tree);
    tree.write("devices/0000:5e:00.0/vpd", "");
    tree.check("--expect-ports 2").has_status(UNKNOWN).says("UNKNOWN: other could not be read");
    tree.remove("devices/0000:5e:00.0/vpd");
    // Reading this file gives an I/O error.
    tree.link("/proc/self/mem", "devices/0000:5e:00.0/vpd");
    tree.check("--expect-ports 2 --include-managed").has_status(OK);
    // Without its `device`, the adapter's PCIe link cannot be judged either.
    for (_, status) in [("vpd", OK), ("device", UNKNOWN)] {
        tree.check("--expect-ports 1").has_status(status);
        tree.check("--expect-ports 2").has_status(UNKNOWN).says("UNKNOWN: other could not be read");
        tree.check("--expect-ports 3").has_status(CRITICAL).says("CRITICAL: d1/1 DOWN");
        tree.break_directory("class/infiniband/other/device");
    }
}

#[test]
fn a_resident_process_reads_an_empty_vpd_again() {
    let tree = node(&[ACTIVE; 1]);
    add_lookalike_of_the_bridge(&tree);
    tree.write("devices/0000:5e:00.0/vpd", "");
    let _process = hpc(&format!("ib --sysfs {tree} --textfile-dir {tree} --interval 20ms")).start();
    tree.await_value("hpc_textfile_collect_errors", "1").expect("infiniband_ports_healthy -");
    tree.write("devices/0000:5e:00.0/vpd", "SW_MNG");
    tree.await_value("infiniband_ports", "1").expect("hpc_textfile_collect_errors 0");
}

#[test]
fn fabric_managers_mark_on_one_function_holds_for_its_slot() {
    let tree = node(&[ACTIVE; 4]);
    tree.add_port("adapter", 1);
    tree.attach("adapter", "0000:17:01.0");
    for (function, vpd) in ["plain", "plain", "SMDL=SW_MNG", "SMDL=SW_MNG"].iter().enumerate() {
        tree.write(&format!("devices/0000:17:00.{function}/vpd"), vpd);
    }
    tree.check("--expect-ports 2")
        .has_status(CRITICAL)
        .says("1 port missing; 1 of 2 ports healthy\n");
    tree.check("--expect-ports 2 --device-exclude d2 --device-exclude d3")
        .has_status(CRITICAL)
        .says("1 of 2");
    ["class/infiniband/d1", "devices/0000:17:00.1"].iter().for_each(|name| tree.remove(name));
    tree.check("--expect-ports 2").has_status(CRITICAL).says("1 of 2");
}
