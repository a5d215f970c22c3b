//! The node's history, as `ib` and `check` share it. `tests/faults/history.rs` has what can go wrong.

use crate::support::node::*;
use crate::support::stored::*;
use crate::support::*;

/// A node of two ports that has been read once, and the flag that names its history.
fn known_node() -> (Scratch, String) {
    let tree = Scratch::new();
    for (device, address) in [("a", "0000:17:00.0"), ("b", "0000:18:00.0")] {
        tree.add_port(device, 1);
        tree.attach(device, address);
    }
    let flag = format!("--state-dir {tree}/state");
    tree.check(&flag).has_status(OK).says("OK: 2 of 2 ports healthy\n");
    (tree, flag)
}

#[test]
fn a_made_up_tree_has_no_history_unless_it_is_given_one() {
    let (tree, state) = known_node();
    tree.remove("class/infiniband/b");
    tree.check("").has_status(OK).says("1 of 1 port");
    tree.check(&state).has_status(CRITICAL).says("b/1 missing from 0000:18:00.0; 1 of 2");
    tree.check("--forget").has_status(UNKNOWN).says("needs --state-dir");
}

#[test]
fn every_reader_sees_one_burst_of_errors() {
    let (tree, state) = known_node();
    tree.port("b", 1).counter("symbol_error", 900);
    for flags in ["", "--lean"] {
        tree.check(&state).has_status(WARNING).says("WARNING: b/1 added 900 symbol_error; 2 of 2");
        run(&format!("ib --sysfs {tree} {state} {flags}")).clean().expect(
            r#"infiniband_check_status 1
            infiniband_finding{device="b",port="1",problem="link_errors",severity="warning"} 1
            infiniband_recent_errors{device="b",end="near",class="link",counter="symbol_error",window="5m"} 900
            infiniband_recent_errors{device="b",window="15m"} 900
            infiniband_recent_errors{device="a"} -"#,
        );
    }
    tree.check(&format!("{state} --max-link-errors 900")).has_status(OK);
}

#[test]
fn link_downs_in_a_row_are_flapping() {
    let (tree, state) = known_node();
    tree.port("a", 1).counter("link_downed", 2);
    tree.check(&state).has_status(OK).says("a/1 added 2 link_downed");
    tree.check(&format!("{state} --flaps 2/1h")).has_status(WARNING);
    tree.port("a", 1).counter("link_downed", 3);
    tree.check(&state).has_status(WARNING).says("WARNING: a/1 flapping");
    tree.check(&format!("{state} --flaps off")).has_status(OK);
}

#[test]
fn a_resident_process_follows_forget() {
    let (tree, state) = known_node();
    let _process = tree.resident(&state);
    tree.port("a", 1).file("rate", "100 Gb/sec (1X NDR)").counter("symbol_error", 900);
    tree.port("b", 1).dead();
    tree.await_value(r#"infiniband_finding{device="b",problem="down"}"#, "1");
    tree.await_value(r#"infiniband_finding{problem="link_errors"}"#, "1");
    tree.check(&format!("{state} --forget")).has_status(OK).says("1 of 1 port healthy; b/1 DOWN");
    tree.await_value("infiniband_check_status", "0").expect("infiniband_recent_errors -");

    tree.port("b", 1).state(ACTIVE);
    tree.await_value("infiniband_ports_healthy", "2");
    tree.port("b", 1).dead();
    tree.await_value("infiniband_check_status", "2");
}

#[test]
fn a_resident_process_remembers_without_a_file() {
    let (tree, _) = known_node();
    let _process = tree.resident("");
    tree.await_value("infiniband_ports_healthy", "2");
    tree.rename_device("b", "../b");
    tree.await_value("infiniband_check_status", "2");
    tree.await_value(r#"infiniband_finding{device="b",problem="missing"}"#, "1");
}

#[test]
fn a_file_of_version_1_is_read_whole() {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1)
        .state(DISABLED)
        .counter("symbol_error", 1000)
        .counter("link_downed", 3);
    tree.attach("mlx5_0", "0000:18:00.0");
    tree.add_port("mlx5_3", 1).file("rate", "100 Gb/sec (4X EDR)");
    tree.attach("mlx5_3", "0000:60:00.0");
    tree.write("state/history", of_boot(&fixture_text("history/version-1.txt"), &boot_id()));
    // The stored link downs are as old as this machine's boot.
    let line = run(&format!("check --sysfs {tree} --state-dir {tree}/state --flaps 3/100000h"));
    let line = line.exits(CRITICAL).stdout;
    for words in [
        "mlx5_0/1 to leaf07 port 12 (serial MT2244FT01234)",
        "DOWN (Disabled)",
        "flapping",
        "added 88 symbol_error",
        "mlx5_1/1 missing from 0000:5e:00.0",
        "mlx5_3/1 at 100 Gb/s (4X EDR), was 200",
        "0 of 3 ports healthy",
    ] {
        assert!(line.contains(words), "no {words:?} in: {line}");
    }
    let saved = tree.read("state/history");
    for kept in ["forgotten 2000", "=0000:70:00.0", "=MT2244FT01234", "CRC%20errors", "retired"] {
        assert!(saved.contains(kept), "no {kept:?} in: {saved}");
    }
}

#[test]
fn an_unchanged_history_is_not_written() {
    let (tree, state) = known_node();
    let stamp = || tree.sh("stat -c '%i %y' state/history");
    // The time of the last reading is stored again only after five minutes.
    let before = stamp();
    run(&format!("ib --sysfs {tree} {state} --interval 1ms --count 20")).exits(0);
    tree.check(&state).has_status(OK);
    assert_eq!(stamp(), before);
}

#[test]
fn sources_that_take_turns_count_each_error_once() {
    let (tree, state) = known_node();
    let tool = tree.script(
        "perfquery",
        "echo '# Port counters: Lid 7 port 1 (CapMask: 0x5A00)'
        echo SymbolErrorCounter:....$(cat class/infiniband/a/ports/1/counters/symbol_error)",
    );
    let sysfs = format!("{state} --device-include a");
    let perfquery = format!("{sysfs} --source perfquery --perfquery {tool}");
    for (count, flags, words) in [
        (1, &sysfs, "added 1 symbol_error"),
        (5001, &perfquery, "errors of unknown age"),
        (5002, &perfquery, "added 2 symbol_error"),
        (5002, &sysfs, "added 5002 symbol_error"),
        (5003, &perfquery, "added 5002 symbol_error"),
        (5004, &sysfs, "added 5004 symbol_error"),
    ] {
        tree.port("a", 1).counter("symbol_error", count);
        let line = run(&format!("check --sysfs {tree} {flags}")).stdout;
        assert!(line.contains(words), "{count}: {line}");
    }
}

#[test]
fn a_filter_by_name_does_not_hide_a_card_that_has_no_name() {
    let (tree, _) = known_node();
    tree.write("bus/pci/devices/0000:5e:00.0/class", "0x020700\n");
    tree.check("--device-include [ab]").has_status(WARNING).says("0000:5e:00.0 has no RDMA device");
}
