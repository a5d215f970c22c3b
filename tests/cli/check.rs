use crate::support::node::*;
use crate::support::*;

#[track_caller]
pub fn check(tree: &Scratch, flags: &str, code: i32, words: &str) {
    let line = run(&format!("check --sysfs {tree} {flags}")).exits(code).stdout;
    let verdict = ["OK: ", "WARNING: ", "CRITICAL: ", "UNKNOWN: "][code as usize];
    assert!(
        line.starts_with(verdict) && line.contains(words) && line.lines().count() == 1,
        "{line}"
    );
}

#[test]
fn too_few_healthy_ports_are_critical_and_named() {
    let tree = Scratch::sysfs("mlx4 mlx5");
    check(&tree, "", 0, "OK: mlx4_0/2 DOWN (Polling); 3 of 4 ports healthy\n");
    check(
        &tree,
        "--expect-ports 4",
        2,
        "CRITICAL: mlx4_0/2 DOWN (Polling); 3 of 4 ports healthy\n",
    );
    check(
        &tree,
        "--expect-ports 2 --expect-rate 400",
        2,
        "mlx5_1/1 at 100 Gb/s (2X HDR), expected 400",
    );
    check(&Scratch::new(), "", 2, "1 port missing; 0 of 1 port healthy");
    check(&Scratch::sysfs("vf"), "--expect-ports 2", 2, "1 of 2 ports");
}

#[test]
fn warnings_must_be_asked_for_and_are_outranked() {
    let tree = Scratch::sysfs("narrow mlx5");
    check(&tree, "", 0, "");
    check(&tree, "--warn-saturated", 1, "WARNING: mthca0/1 symbol_error saturated");
    check(&tree, "--expect-pcie-width 16", 1, "mlx5_1 PCIe x8, expected x16");
    check(&tree, "--expect-pcie-speed Gen5", 1, "mlx5_1 PCIe at 16 GT/s, expected 32");
    check(
        &tree,
        "--expect-pcie-width 8 --expect-pcie-speed 16",
        0,
        "healthy; mthca0 without a PCIe link to check",
    );
    check(&tree, "--warn-saturated --expect-ports 9", 2, "saturated");
}

#[test]
fn full_traffic_and_wait_counters_are_no_warning() {
    let tree = Scratch::sysfs("narrow");
    tree.port("mthca0", 1).counter("symbol_error", 0).counter("local_link_integrity_errors", 0);
    check(&tree, "--warn-saturated", 0, "");
}

#[test]
fn something_unreadable_is_unknown_only_where_it_decides() {
    let tree = Scratch::sysfs("mlx5");
    tree.write("@mlx5_0/ports/1/state", "");
    check(&tree, "--expect-ports 1", 0, "");
    check(&tree, "--expect-ports 2", 3, "mlx5_0/1 could not be read");
    check(&tree, "--expect-ports 3", 2, "");
    tree.write("@mlx5_1/ports/1/counters/link_downed", "");
    tree.write("@mlx5_1/device/current_link_width", "");
    check(&tree, "--warn-saturated", 3, "link_downed");
    check(&tree, "--expect-pcie-width 8", 3, "current_link_width");
    check(&tree, "--expect-pcie-speed 8", 0, "");
}

#[test]
fn a_hung_counter_matters_only_if_it_is_read() {
    let tree = Scratch::sysfs("mlx5");
    tree.hang(&tree.port("mlx5_0", 1).path("counters/link_downed"));
    check(&tree, "--expect-ports 2", 0, "");
    check(&tree, "--expect-ports 2 --warn-saturated --timeout 0.5", 3, "mlx5_0: no answer");
}

#[test]
fn wrong_usage_and_a_wrong_mount_are_unknown() {
    check(&Scratch::new(), "--expect-ports many", 3, "--expect-ports");
    check(&Scratch::new(), "--interval 1", 3, "--interval");
    assert!(run("check --sysfs /no/such").exits(3).stdout.contains("/no/such"));
}

#[test]
fn the_worst_fault_comes_first_and_disabled_ports_last() {
    let tree = Scratch::new();
    for (number, state) in (1..).zip([DISABLED, ACTIVE, DISABLED, POLLING, INIT, POLLING]) {
        tree.add_port("a", number).state(state);
    }
    let line = "CRITICAL: a/4, a/6 DOWN (Polling); a/5 INIT (no subnet manager); \
        a/1, a/3 DOWN (Disabled); 1 of 4 ports healthy\n";
    check(&tree, "--expect-ports 4", 2, line);
    tree.port("a", 2).counter("link_downed", 255);
    check(&tree, "--warn-saturated", 1, "WARNING: a/2 link_downed saturated; a/4");
}

#[test]
fn only_ports_of_the_expected_layer_count() {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1).state(POLLING);
    tree.add_port("irdma0", 1).layer("Ethernet");
    tree.add_port("efa0", 1).layer("Unknown");
    check(&tree, "", 0, "mlx5_0/1 DOWN (Polling); 2 of 3");
    check(
        &tree,
        "--expect-link-layer InfiniBand",
        2,
        "CRITICAL: mlx5_0/1 DOWN (Polling); efa0/1 not",
    );
    check(&tree, "--expect-link-layer RoCE", 0, "OK: 1 of 1");
    check(&tree, "--expect-link-layer unknown --expect-ports 2", 2, "1 port missing");
    tree.port("irdma0", 1).layer("garbled");
    check(&tree, "--expect-link-layer infiniband", 3, "UNKNOWN: irdma0/1 could not be read");
}

#[test]
fn a_filter_that_matches_nothing_says_so() {
    let tree = Scratch::sysfs("mlx5");
    check(&tree, "--device-include mlx5_*", 2, "regular expression");
    run(&format!("ib --sysfs {tree} --device-include mlx5")).exits(0).says(&["regular expression"]);
}

#[test]
fn a_card_of_another_layer_neither_leads_the_line_nor_warns() {
    let tree = Scratch::sysfs("mlx5");
    tree.port("mlx5_1", 1).state(POLLING);
    let flags = "--expect-link-layer infiniband --expect-pcie-width 16";
    check(&tree, flags, 0, "OK: 1 of 1 port healthy; mlx5_1/1 DOWN");
    tree.add_port("mlx5_3", 1).state(POLLING);
    check(
        &tree,
        &format!("{flags} --expect-ports 2"),
        2,
        "CRITICAL: mlx5_3/1 DOWN (Polling); 1 of 2",
    );
}

#[test]
fn the_sites_settings_give_further_flags() {
    let tree = Scratch::sysfs("mlx5");
    let with = |settings: &str| format!("--settings {}", tree.write("settings", settings));
    let ib = "IB_OPTIONS=\"--skip-counter 'CRC errors' --expect-ports=3 --expect-rate 400\"\n";
    check(&tree, &with(ib), 2, "1 of 3 ports");
    let both = with(&format!("{ib}CHECK_OPTIONS='--expect-ports 2 --max-link-errors 5'"));
    check(&tree, &both, 2, "1 of 2 ports");
    check(&tree, &format!("{both} --expect-rate 100"), 0, "2 of 2 ports");
    for wrong in ["IB_OPTIONS=--misspelt", "IB_OPTIONS=--help", "CHECK_OPTIONS=--lean"] {
        check(&tree, &with(wrong), 3, "settings: ");
    }
    check(&tree, &with("export IB_OPTIONS='--expect-ports 8'"), 3, "export");
    check(&tree, &format!("--settings {tree}/absent"), 3, "absent: No such file");

    let of_check: Vec<String> = flags_of("check").into_iter().map(|flag| flag.name).collect();
    for Flag { name, takes_value } in flags_of("ib") {
        if !of_check.contains(&name) || name == "--format" {
            let value = if takes_value { "x" } else { "" };
            check(&tree, &with(&format!("IB_OPTIONS={name} {value} --expect-ports 3")), 2, "of 3");
        }
    }
}
