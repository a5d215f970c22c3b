use crate::support::node::*;
use crate::support::*;

#[test]
fn too_few_healthy_ports_are_critical_and_named() {
    let tree = Scratch::sysfs("mlx4 mlx5");
    tree.check("").has_status(OK).says("OK: 2 of 2 ports healthy; mlx4_0/1 not judged for errors of unknown age; mlx4_0/2 DOWN (Polling)");
    tree.check("--expect-ports 4")
        .has_status(CRITICAL)
        .says("CRITICAL: mlx4_0/2 DOWN (Polling); 3 of 4 ports healthy");
    tree.check("--expect-ports 2 --expect-rate 400")
        .has_status(CRITICAL)
        .says("mlx5_1/1 at 100 Gb/s (2X HDR), expected 400");
    Scratch::new().check("").has_status(CRITICAL).says("1 port missing; 0 of 1 port healthy");
    Scratch::sysfs("vf").check("--expect-ports 2").has_status(CRITICAL).says("1 of 2 ports");
}

#[test]
fn flags_add_warnings_and_a_lost_port_outranks_them() {
    let tree = Scratch::sysfs("narrow mlx5");
    tree.check("").has_status(WARNING).says("WARNING: mthca0/1 symbol_error saturated");
    let port = tree.port("mthca0", 1).counter("local_link_integrity_errors", 0);
    port.counter("symbol_error", 0).counter("port_xmit_discards", 65535);
    tree.check("").has_status(OK);
    tree.check("--warn-saturated").has_status(WARNING).says("port_xmit_discards saturated");
    tree.check("--expect-pcie-width 16").has_status(WARNING).says("mlx5_1 PCIe x8, expected x16");
    tree.check("--expect-pcie-speed Gen5")
        .has_status(WARNING)
        .says("mlx5_1 PCIe at 16 GT/s, expected 32");
    tree.check("--expect-pcie-width 8 --expect-pcie-speed 16")
        .has_status(OK)
        .says("; mthca0 without a PCIe link to check");
    tree.check("--warn-saturated --expect-ports 9").has_status(CRITICAL).says("saturated");
}

#[test]
fn full_traffic_and_wait_counters_are_no_warning() {
    let tree = Scratch::sysfs("narrow");
    tree.port("mthca0", 1).counter("symbol_error", 0).counter("local_link_integrity_errors", 0);
    tree.check("--warn-saturated").has_status(OK);
}

#[test]
fn something_unreadable_is_unknown_only_where_it_decides() {
    let tree = Scratch::sysfs("mlx5");
    tree.write("class/infiniband/mlx5_0/ports/1/state", "");
    tree.check("--expect-ports 1").has_status(OK);
    tree.check("--expect-ports 2").has_status(UNKNOWN).says("mlx5_0/1 could not be read");
    tree.check("--expect-ports 3").has_status(CRITICAL).says("at least 1 of 3 ports healthy");
}

#[test]
fn what_could_hide_a_warning_is_unknown_only_on_a_fabric_port() {
    for file in ["ports/1/counters/link_downed", "device/current_link_width"] {
        let tree = Scratch::sysfs("mlx5");
        tree.write(&format!("class/infiniband/mlx5_1/{file}"), "");
        tree.check("").has_status(OK).says(file);
        tree.check("--expect-link-layer roce").has_status(UNKNOWN).says(file);
    }
}

#[test]
fn a_hung_counter_matters_only_if_it_is_read() {
    let tree = Scratch::sysfs("mlx5");
    tree.hang(&tree.port("mlx5_0", 1).path("counters/link_downed"));
    tree.check("--skip-counter link_downed").has_status(OK);
    tree.check("--timeout 0.5").has_status(UNKNOWN).says("mlx5_0: no answer");
}

#[test]
fn wrong_usage_and_a_wrong_mount_are_unknown() {
    Scratch::new().check("--expect-ports many").has_status(UNKNOWN).says("--expect-ports");
    Scratch::new().check("--interval 1").has_status(UNKNOWN).says("--interval");
    assert!(run("check --sysfs /no/such").exits(3).stdout.contains("/no/such"));
}

#[test]
fn the_worst_fault_comes_first_and_disabled_ports_last() {
    let tree = Scratch::new();
    for (number, state) in (1..).zip([DISABLED, ACTIVE, DISABLED, POLLING, INIT, POLLING]) {
        tree.add_port("a", number).state(state);
    }
    let line = "CRITICAL: a/5 INIT (no subnet manager); a/4, a/6 DOWN (Polling); \
        a/1, a/3 DOWN (Disabled); 1 of 4 ports healthy\n";
    tree.check("--expect-ports 4").has_status(CRITICAL).says(line);
    tree.port("a", 2).counter("link_downed", 255);
    tree.check("--warn-saturated")
        .has_status(WARNING)
        .says("WARNING: a/2 link_downed saturated; a/5 INIT");
}

#[test]
fn only_ports_of_the_expected_layer_count() {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1).state(POLLING);
    tree.add_port("irdma0", 1).layer("Ethernet");
    tree.add_port("efa0", 1).layer("Unknown");
    tree.check("").has_status(WARNING).says("mlx5_0/1 DOWN (Polling); 2 of 2");
    tree.check("--expect-link-layer InfiniBand")
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_0/1 DOWN (Polling); efa0/1 not");
    tree.check("--expect-link-layer RoCE").has_status(OK).says("OK: 1 of 1");
    tree.check("--expect-link-layer unknown --expect-ports 2")
        .has_status(CRITICAL)
        .says("1 port missing");
    tree.port("irdma0", 1).layer("garbled");
    tree.check("--expect-link-layer infiniband")
        .has_status(UNKNOWN)
        .says("UNKNOWN: irdma0/1 could not be read");
}

#[test]
fn a_filter_that_matches_nothing_says_so() {
    let tree = Scratch::sysfs("mlx5");
    tree.check("--device-include mlx5_*").has_status(CRITICAL).says("regular expression");
    run(&format!("ib --sysfs {tree} --device-include mlx5")).exits(0).says(&["regular expression"]);
}

#[test]
fn a_card_of_another_layer_neither_leads_the_line_nor_warns() {
    let tree = Scratch::sysfs("mlx5");
    tree.port("mlx5_1", 1).state(POLLING);
    let flags = "--expect-link-layer infiniband --expect-pcie-width 16";
    tree.check(flags).has_status(OK).says("; mlx5_1/1 DOWN (no carrier)");
    tree.add_port("mlx5_3", 1).state(POLLING);
    tree.check(&format!("{flags} --expect-ports 2"))
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_3/1 DOWN (Polling); 1 of 2");
}

#[test]
fn the_sites_settings_give_further_flags() {
    let tree = Scratch::sysfs("mlx5");
    let with = |settings: &str| format!("--settings {}", tree.write("settings", settings));
    let ib = "IB_OPTIONS=\"--skip-counter 'CRC errors' --expect-ports=3 --expect-rate 400\"\n";
    tree.check(&with(ib)).has_status(CRITICAL).says("1 of 3 ports");
    let both = with(&format!("{ib}CHECK_OPTIONS='--expect-ports 2 --max-link-errors 5'"));
    tree.check(&both).has_status(CRITICAL).says("1 of 2 ports");
    tree.check(&format!("{both} --expect-rate 100")).has_status(OK).says("2 of 2 ports");
    for wrong in ["IB_OPTIONS=--misspelt", "IB_OPTIONS=--help", "CHECK_OPTIONS=--lean"] {
        tree.check(&with(wrong)).has_status(UNKNOWN).says("settings: ");
    }
    tree.check(&with("export IB_OPTIONS='--expect-ports 8'")).has_status(UNKNOWN).says("export");
    tree.check(&format!("--settings {tree}/absent"))
        .has_status(UNKNOWN)
        .says("absent: No such file");

    let of_check: Vec<String> = flags_of("check").into_iter().map(|flag| flag.name).collect();
    for Flag { name, takes_value } in flags_of("ib") {
        if !of_check.contains(&name) || name == "--format" {
            let value = if takes_value { "x" } else { "" };
            tree.check(&with(&format!("IB_OPTIONS={name} {value} --expect-ports 3")))
                .has_status(CRITICAL)
                .says("of 3");
        }
    }
}
