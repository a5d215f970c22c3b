//! `ib --format csv`, and what `--plan` finds. `tests/lab/rack.rs` has the cables.

use serde_json::{Value, json};

use crate::support::node::*;
use crate::support::*;

/// Three adapters of one port, on the PCI functions 10, 11 and 12.
fn node() -> Scratch {
    let tree = Scratch::new();
    for index in 0..3 {
        let device = format!("mlx5_{index}");
        tree.add_port(&device, 1);
        tree.attach(&device, &format!("0000:1{index}:00.0"));
        tree.write(&format!("class/infiniband/{device}/fw_ver"), "28.39.1002\n");
    }
    tree
}

fn flags(tree: &Scratch, plan: &str) -> String {
    format!("--hostname n1.example.org --plan {}", tree.write("plan.csv", plan))
}

const TWO_RAILS: &str = "device,pci_address,switch,switch_port
mlx5_0,0000:10:00.0,MF0;leaf07:MQM9700/U1,12
mlx5_1,0000:11:00.0,leaf08,12
";

#[test]
fn the_inventory_has_a_row_for_each_port_that_counts() {
    let tree = node();
    tree.port("mlx5_0", 1)
        .guid(0x10)
        .counter("symbol_error", 7)
        .counter("port_rcv_errors", 30)
        .counter("link_downed", 2);
    tree.port("mlx5_1", 1)
        .state(POLLING)
        .file("rate", "2.5 Gb/sec (1X SDR)")
        .file("counters/symbol_error", "garbled");
    tree.add_port("mlx5_3", 1);
    tree.attach_virtual("mlx5_3", "0000:10:00.0");
    assert_eq!(
        run(&format!("ib --sysfs {tree} --format csv --hostname n1 --device-exclude mlx5_2")).exits(0).stdout,
        "host,device,port,pci_address,guid,link_layer,state,rate,firmware,switch,switch_guid,switch_port,link_errors,link_downs
n1,mlx5_0,1,0000:10:00.0,0x0002c90300000010,InfiniBand,ACTIVE,400,28.39.1002,,,,37,2
n1,mlx5_1,1,0000:11:00.0,,InfiniBand,DOWN,2.5,28.39.1002,,,,,
"
    );
}

#[test]
fn a_cell_is_never_a_formula_and_reads_back_as_it_was() {
    for (name, cell) in
        [("=1+1", "'=1+1"), ("@a,b", "\"'@a,b\""), ("'-x", "''-x"), ("a\"b;=c", "\"a\"\"b;=c\"")]
    {
        let tree = Scratch::new();
        tree.add_port("a", 1);
        tree.write("class/infiniband/a/fw_ver", name);
        let inventory =
            run(&format!("ib --sysfs {tree} --format csv --hostname n1")).exits(0).stdout;
        assert!(inventory.contains(&format!(",400,{cell},,")), "{inventory}");
        tree.check(&flags(&tree, &inventory)).has_status(OK).says("1 of 1 port healthy\n");
    }
}

#[test]
fn the_inventories_of_sound_nodes_are_their_plan() {
    let mut trees: Vec<Scratch> =
        names_in(&fixture("sysfs")).iter().map(|name| Scratch::sysfs(name)).collect();
    trees.push(Scratch::sysfs("mlx5 vf efa irdma"));
    // The sub-device of a multi-plane adapter has its parent's address, and one of its planes is down.
    let planes = node();
    (1..=4).for_each(|plane| drop(planes.add_port("a_smi", plane)));
    planes.port("a_smi", 1).state(POLLING);
    planes.attach("a_smi", "0000:10:00.0");
    planes.link("../../bus/pci/drivers/mlx5_core", "devices/0000:10:00.0/driver");
    planes.port("mlx5_2", 1).layer("Ethernet");
    trees.push(planes);

    let arguments = |index: usize| format!("--sysfs {} --hostname n{index}", trees[index]);
    let inventories = (0..trees.len())
        .map(|index| run(&format!("ib --format csv {}", arguments(index))).exits(0).stdout);
    let (inventories, scratch): (Vec<String>, _) = (inventories.collect(), Scratch::new());
    let plan = scratch.write("plan.csv", inventories.concat());
    for (index, inventory) in inventories.iter().enumerate() {
        let active = inventory.matches(",ACTIVE,").count();
        // One tree has saturated counters, which are a warning with or without a plan.
        let code = i32::from(inventory.contains("mthca0"));
        let line = run(&format!("check --plan {plan} {}", arguments(index))).exits(code).stdout;
        assert!(
            active > 0 && line.contains(&format!(" {active} of {active} port")),
            "{inventory}{line}"
        );
    }
    assert!(!inventories.last().unwrap().contains("a_smi"));
}

#[test]
fn no_other_port_makes_up_for_a_planned_one() {
    let tree = node();
    let plan = flags(&tree, TWO_RAILS);
    tree.check(&plan).has_status(OK).says("OK: 2 of 2 ports healthy\n");
    tree.port("mlx5_0", 1).state(POLLING);
    tree.check(&plan)
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_0/1 to leaf07 port 12 DOWN (Polling); 1 of 2 ports healthy\n");
    tree.check(&format!("{plan} --expect-ports 1"))
        .has_status(CRITICAL)
        .says("1 of 2 ports healthy\n");
    tree.check(&format!("{plan} --expect-ports 3"))
        .has_status(CRITICAL)
        .says("2 of 3 ports healthy\n");

    tree.port("mlx5_0", 1).state(ACTIVE);
    tree.port("mlx5_2", 1).state(POLLING);
    tree.check(&plan).has_status(OK).says("OK: 2 of 2 ports healthy; mlx5_2/1 DOWN (Polling)\n");
    tree.check(&format!("{plan} --expect-ports 3"))
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_2/1 DOWN");
}

#[test]
fn a_missing_adapter_is_named_by_its_address_when_the_names_have_shifted() {
    let tree = node();
    let plan = flags(&tree, TWO_RAILS);
    tree.remove("class/infiniband/mlx5_0");
    tree.check(&plan)
        .has_status(CRITICAL)
        .says("CRITICAL: mlx5_0/1 to leaf07 port 12 missing; 1 of 2 ports healthy\n");
    tree.rename_device("mlx5_1", "mlx5_0");
    tree.rename_device("mlx5_2", "mlx5_1");
    tree.check(&plan)
        .has_status(CRITICAL)
        .says("CRITICAL: 0000:10:00.0/1 to leaf07 port 12 missing; 1 of 2");
    run(&format!("ib --sysfs {tree} {plan}")).clean().expect(
        r#"infiniband_problem{device="0000:10:00.0",port="1",problem="missing"} 1
        infiniband_plan_info{device="0000:10:00.0",port="1",switch="leaf07",switch_port="12"} 1
        infiniband_plan_info{device="mlx5_0",port="1",switch="leaf08",switch_port="12"} 1
        infiniband_ports_healthy 1
        infiniband_ports_expected 2
        infiniband_check_status 2"#,
    );
    let table =
        run(&format!("ib --sysfs {tree} {plan} --format table --window 1ms")).exits(0).stdout;
    for part in [
        "FAR END",
        "leaf08 port 12",
        "0000:10:00.0/1: missing, planned leaf07 port 12",
        "CRITICAL: 2 ports, 1 healthy, 2 expected",
    ] {
        assert!(table.contains(part), "{table}");
    }
}

#[test]
fn each_row_has_its_own_rate_layer_and_firmware() {
    let tree = node();
    tree.port("mlx5_1", 1).file("rate", "200 Gb/sec (2X NDR)");
    tree.port("mlx5_2", 1).layer("Ethernet");
    for (rows, more_flags, code, words) in [
        ("mlx5_0,400,,,\nmlx5_1,200,,,", "", 0, "2 of 2"),
        ("mlx5_1,400,,,", "", 2, "mlx5_1/1 at 200 Gb/s (2X NDR), expected 400; 0 of 1"),
        ("mlx5_1,100,,,", "--expect-rate 400", 2, "expected 400"),
        ("mlx5_1,100,,,\nmlx5_1,400,,,", "", 2, "expected 400; 0 of 1"),
        ("mlx5_2,,InfiniBand,,", "", 2, "mlx5_2/1 missing"),
        ("mlx5_2,,,,", "--expect-link-layer infiniband", 2, "mlx5_2/1 missing"),
        ("mlx5_9,,Ethernet,,", "--expect-link-layer infiniband", 0, "2 of 2"),
        ("mlx5_0,,,,\nmlx5_2,,Ethernet,,", "--link-layer infiniband", 0, "1 of 1"),
        ("mlx5_9,,,DOWN,\nmlx5_0,,,active,", "", 0, "1 of 1"),
        ("mlx5_0,,,,28.39.1002", "", 0, "1 of 1"),
        (
            "mlx5_0,,,,28.40.1000",
            "",
            1,
            "mlx5_0 has firmware 28.39.1002, planned 28.40.1000; 1 of 1",
        ),
    ] {
        let plan = flags(&tree, &format!("device,rate,link_layer,state,firmware\n{rows}\n"));
        tree.check(&format!("{plan} {more_flags}")).has_status(code).says(words);
    }
}

#[test]
fn what_cannot_be_read_is_neither_missing_nor_as_planned() {
    let tree = node();
    let plan = flags(&tree, "pci_address,firmware\n0000:10:00.0,28.39.1002\n");
    tree.remove("class/infiniband/mlx5_0/fw_ver");
    tree.check(&plan).has_status(UNKNOWN).says("mlx5_0 without a firmware version to check");
    tree.break_directory("class/infiniband/mlx5_0/ports");
    tree.check(&plan).has_status(UNKNOWN).says("mlx5_0 could not be read; at least 0 of 1");
    // That adapter has another address, so it cannot be the one that is missing here.
    tree.check(&flags(&tree, "pci_address\n0000:99:00.0\n"))
        .has_status(CRITICAL)
        .says("0000:99:00.0/1 missing");
    // These ports have no umad device, so their far ends cannot be asked.
    tree.check(&(flags(&tree, "device,switch\nmlx5_1,leaf08\n") + " --peer"))
        .has_status(UNKNOWN)
        .says("mlx5_1/1 to leaf08 not confirmed");
}

#[test]
fn the_json_has_the_planned_and_the_found_values() {
    let tree = node();
    let plan = flags(
        &tree,
        "device,firmware,switch_guid,switch_port\nmlx5_0,1.2,,\nmlx5_7,,0x2c90000000100,3\n",
    );
    let result: Value = serde_json::from_str(
        &run(&format!("check --sysfs {tree} {plan} --format json")).exits(2).stdout,
    )
    .unwrap();
    let expected = json!([
        {"problem": "wrong_firmware", "severity": "warning", "device": "mlx5_0", "firmware": "28.39.1002",
            "planned_firmware": "1.2", "text": "mlx5_0 has firmware 28.39.1002, planned 1.2"},
        {"problem": "missing", "severity": "critical", "device": "mlx5_7", "port": 1,
            "planned_peer": {"guid": "0x0002c90000000100", "port": 3},
            "text": "mlx5_7/1 to 0x0002c90000000100 port 3 missing"},
    ]);
    assert_eq!((&result["findings"], &result["expected"]), (&expected, &json!(2)));
}

#[test]
fn each_fault_of_a_port_names_its_cable() {
    let tree = node();
    let plan = flags(
        &tree,
        "device,switch,switch_port,cable\nmlx5_0,leaf07,1/12/2,R07-C12\nmlx5_1,,,R07-C13\nmlx5_7,,,\"a\"\"\n\u{1b}b\"\n",
    );
    tree.port("mlx5_0", 1).state(POLLING);
    tree.check(&plan).has_status(CRITICAL).says(
        "mlx5_0/1 to leaf07 port 1/12/2 (cable R07-C12) DOWN (Polling); mlx5_7/1 (cable a\"  b) missing; 1 of 3",
    );
    let json = run(&format!("check --sysfs {tree} {plan} --format json")).exits(2).stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap()["findings"][0],
        json!({"problem": "down", "severity": "critical", "device": "mlx5_0", "port": 1,
            "cable": "R07-C12", "planned_peer": {"name": "leaf07", "port_label": "1/12/2"},
            "text": "mlx5_0/1 to leaf07 port 1/12/2 DOWN (Polling) (cable R07-C12)"})
    );
    run(&format!("ib --sysfs {tree} {plan}"))
        .clean()
        .expect(r#"infiniband_plan_info{device="mlx5_0",switch_port="1/12/2",cable="R07-C12"} 1"#);
    let table = run(&format!("ib --sysfs {tree} {plan} --format table --window 1ms")).stdout;
    assert!(table.contains("cable R07-C12") && table.contains("missing, cable a"), "{table}");
    assert!(!table.contains("R07-C13"), "{table}");
}

#[test]
fn the_pcie_columns_act_as_the_flags_do_for_their_own_adapter() {
    let tree = node();
    tree.pcie("0000:10:00.0", [16, 16], [8, 8]);
    tree.pcie("0000:11:00.0", [16, 16], [8, 8]);
    tree.port("mlx5_0", 1).file("rate", "100 Gb/sec (4X EDR)");
    tree.port("mlx5_1", 1).file("rate", "100 Gb/sec (4X EDR)");
    for (cells, code, words) in [
        ("x8,gen4", OK, "OK: 2 of 2"),
        ("16,", WARNING, "WARNING: mlx5_0 PCIe x8, expected x16; 2 of 2"),
        (",32 GT/s", WARNING, "WARNING: mlx5_0 PCIe at 16 GT/s, expected 32; 2 of 2"),
    ] {
        let plan = format!("device,pcie_width,pcie_speed\nmlx5_0,{cells}\nmlx5_[0-1],,\n");
        tree.check(&flags(&tree, &plan)).has_status(code).says(words);
    }
}

#[test]
fn a_port_may_be_named_by_its_interface() {
    let tree = node();
    tree.add_port("mlx5_1", 2).state(POLLING);
    tree.write("devices/0000:11:00.0/net/ib0/dev_port", "0\n");
    tree.write("devices/0000:11:00.0/net/ib1/dev_port", "1\n");
    tree.check(&flags(&tree, "device\nib0\n")).has_status(OK).says("1 of 1");
    tree.check(&flags(&tree, "device\nib[0-1]\n")).has_status(CRITICAL).says(": mlx5_1/2 DOWN");
    let plan = flags(&tree, "device\nib2\n");
    tree.check(&plan).has_status(CRITICAL).says("ib2/1 missing");
    tree.break_directory("class/infiniband/mlx5_2/ports");
    tree.check(&plan).has_status(UNKNOWN).says("mlx5_2 could not be read");
}

#[test]
fn a_node_without_an_adapter_is_critical_only_if_the_plan_expects_a_port() {
    let tree = Scratch::new();
    tree.write("class/net/lo/mtu", "65536\n");
    for (rows, code, words) in [
        ("n1,,unused,", OK, "the plan expects no port"),
        ("n2,mlx5_0,,", UNKNOWN, "no row is for the host n1"),
        ("n1,,unsued,", UNKNOWN, "state is 'unsued'"),
        ("n1,mlx5_0,,", CRITICAL, "mlx5_0/1 missing"),
        ("n1,mlx5_0,,fast", CRITICAL, "rate is 'fast'"),
    ] {
        let plan = flags(&tree, &format!("host,device,state,rate\n{rows}\n"));
        tree.check(&plan).has_status(code).says(words);
        tree.check(&format!("{plan} --expect-ports 1")).has_status(CRITICAL);
    }
    tree.check("--plan /no/such").has_status(UNKNOWN);
    tree.add_port("mlx5_0", 1).state(POLLING);
    tree.check(&flags(&tree, "device,state\nmlx5_0,unused\n")).has_status(OK);
    tree.check(
        &flags(&tree, "device,link_layer\nmlx5_1,Ethernet\n")
            .replace("--plan", "--expect-link-layer infiniband --plan"),
    )
    .has_status(CRITICAL);
}

#[test]
fn an_error_in_the_plan_hides_no_dead_port() {
    let tree = node();
    let plan = format!(
        "{} --state-dir {}",
        flags(&tree, "device,rate\nmlx5_0,fast\n"),
        tree.path("state")
    );
    tree.check(&plan).has_status(UNKNOWN);
    tree.port("mlx5_1", 1).state(POLLING);
    tree.check(&plan).has_status(CRITICAL).says("mlx5_1/1 DOWN (Polling); ");
    tree.check(&plan).has_status(CRITICAL).says("row 2: rate is 'fast'");
}

#[test]
fn a_missing_port_with_a_row_by_name_and_one_by_address_counts_once() {
    let tree = node();
    let plan = flags(&tree, "device,pci_address\nmlx5_[0-2],\n,10:00.0\n,11:00.0\n,12:00.0\n");
    tree.check(&plan).has_status(OK).says("3 of 3");
    tree.remove("class/infiniband/mlx5_2");
    tree.check(&plan).has_status(CRITICAL).says(" 0000:12:00.0/1, mlx5_2/1 missing; 2 of 3");
    tree.remove("class/infiniband/mlx5_1");
    tree.check(&plan).has_status(CRITICAL).says("missing; 1 of 3");
}

#[test]
fn a_resident_process_follows_the_file_and_keeps_its_counters_without_it() {
    let tree = node();
    let _resident = tree.resident(&flags(&tree, TWO_RAILS));
    tree.await_value("infiniband_check_status", "0").expect("infiniband_ports_expected 2");
    tree.write("plan.csv", TWO_RAILS.replace("11:00", "19:00"));
    tree.await_value("infiniband_check_status", "2");
    tree.remove("plan.csv");
    tree.await_value("infiniband_check_status", "3").expect(
        r#"infiniband_ports_expected -
        infiniband_plan_info -
        infiniband_symbol_error_total{device="mlx5_0"} 0
        hpc_textfile_collect_errors 1"#,
    );
    tree.write("plan.csv", TWO_RAILS);
    tree.await_value("infiniband_check_status", "0");
}
