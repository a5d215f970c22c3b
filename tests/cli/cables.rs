//! `cables` on saved replies, and with a stand-in for the tool. The lab has the real tool.

use serde_json::{Value, json};

use crate::support::node::{DISABLED, POLLING};
use crate::support::*;

const COUNTERS: &str = "Physical Counters and BER Info";
const MODULE: &str = "Module Info";
const LINK: &str = "Operational Info";

/// A sound optical NDR link whose counters are 100 minutes old, with these values changed.
fn reply(changes: &[(&str, &str, &str)]) -> String {
    let mut reply: Value = serde_json::from_str(&fixture_text("mlxlink/4.21-ndr.json")).unwrap();
    for (section, key, value) in changes {
        reply["result"]["output"][section][key] = json!(value);
    }
    reply.to_string()
}

fn problems(flags: &str, changes: &[(&str, &str, &str)]) -> String {
    let metrics = feed(&format!("cables {flags}"), reply(changes)).clean();
    metrics.labels("infiniband_cable_problem", "problem").join(" ")
}

/// A node with these devices on the functions `0000:1N:00.0`. Its `tool` logs its arguments, and then runs `script`.
fn node(devices: &[&str], script: &str) -> Scratch {
    let tree = Scratch::new();
    for (index, device) in devices.iter().enumerate() {
        tree.add_port(device, 1).hw_counter("out_of_buffer", 0);
        tree.attach(device, &format!("0000:1{index}:00.0"));
    }
    tree.write("reply", reply(&[]));
    tree.script("tool", &format!("echo \"$*\" >>calls\n{script}"));
    tree
}

fn cables(tree: &Scratch, flags: &str) -> Run {
    run(&format!("cables --sysfs {tree} --mlxlink {tree}/tool {flags}"))
}

#[test]
fn ratios_and_readings_are_exact() {
    let changes = [
        (COUNTERS, "Raw Physical BER", "15E-254"),
        (COUNTERS, "Effective Physical BER", "0E-0"),
        (COUNTERS, "Raw Physical Errors Per Lane", "18446744073709551615,N/A,1"),
        (COUNTERS, "Time Since Last Clear [Min]", "6750.4"),
        (MODULE, "Rx Power Current [dBm]", "-0.004,-0,1.940,-15.229 [-17.423..6.99]"),
    ];
    let metrics = feed("cables", reply(&changes)).clean();
    metrics.expect(
        r#"infiniband_phy_bit_error_ratio{device="saved",port="1",stage="raw"} 15e-254
        infiniband_phy_bit_error_ratio{stage="effective"} -
        infiniband_phy_bit_error_ratio{stage="symbol"} 0
        infiniband_phy_raw_errors_total{lane="0"} 18446744073709551615
        infiniband_phy_raw_errors_total{lane="1"} -
        infiniband_phy_raw_errors_total{lane="2"} 1
        infiniband_phy_counters_age_seconds 405024
        infiniband_cable_power_limit_dbm{direction="rx",bound="low"} -17.423"#,
    );
    assert_eq!(
        metrics.all(r#"infiniband_cable_power_dbm{direction="rx"}"#),
        ["-0.004", "0", "1.94", "-15.229"]
    );
}

#[test]
fn a_copper_cable_that_claims_sensors_has_no_readings() {
    let changes = [
        (MODULE, "Temperature [C]", "0 [0..0]"),
        (MODULE, "Rx Power Current [dBm]", "0,0,0,0 [0..0]"),
        (MODULE, "Tx Power Current [dBm]", "-40,-40,-40,-40 [-40..-40]"),
        (MODULE, "Rx LOS [per lane]", "1,0,1,1"),
    ];
    let metrics = feed("cables", reply(&changes)).clean();
    let of_cable: Vec<_> = metrics.types.keys().filter(|name| name.contains("_cable_")).collect();
    assert_eq!(of_cable, ["infiniband_cable_info"]);
}

#[test]
fn optics_are_judged_by_the_modules_limits_on_lanes_in_use() {
    for (key, value, expected) in [
        ("Temperature [C]", "80 [-10..80]", ""),
        ("Temperature [C]", "81 [-10..80]", "optics"),
        ("Temperature [C]", "54 [0..0]", ""),
        ("Temperature [C]", "54 [80..-10]", ""),
        ("Rx Power Current [dBm]", "0,0,0,-7.423 [-7.423..5]", ""),
        ("Rx Power Current [dBm]", "0,0,0,-7.424 [-7.423..5]", "optics"),
        ("Rx Power Current [dBm]", "0,-40,-40,-40 [-10..5]", ""),
        ("Rx Power Current [dBm]", "0,0,0,0,-20,-20,-20,-20 [-10..5]", ""),
        ("Tx Power Current [dBm]", "5.001,0,0,0 [-10..5]", "optics"),
    ] {
        assert_eq!(problems("", &[(MODULE, key, value)]), expected, "{value}");
    }
    for (state, expected) in [("Physical LinkUp", "optics"), ("Polling", "")] {
        assert_eq!(
            problems("", &[(MODULE, "Temperature [C]", "99 [0..80]"), (LINK, "State", state)]),
            expected
        );
    }
}

#[test]
fn each_limit_allows_its_share_of_125_minutes() {
    for (flags, speed, key, allowed) in [
        ("", "IB-NDR", "Symbol Errors", 15),
        ("", "IB-XDR", "Symbol Errors", 30),
        ("", "IB-NDR", "Effective Physical Errors", 15_000),
        ("--max-symbol-ber 1e-13", "IB-NDR", "Symbol Errors", 300),
        ("--max-effective-ber 0", "IB-HDR", "Effective Physical Errors", 0),
        ("--max-effective-ber 2.5E-12", "100GbE", "Effective Physical Errors", 1875),
        ("--max-raw-ber 0.00001", "IB-EDR", "Raw Physical Errors Per Lane", 7_500_000_000_u64),
    ] {
        for (count, expected) in [(allowed, ""), (allowed + 1, "high_ber")] {
            let changes = [(LINK, "Speed", speed), (COUNTERS, key, &count.to_string())];
            assert_eq!(problems(flags, &changes), expected, "{flags} {speed} {count}");
        }
    }
}

#[test]
fn what_cannot_be_read_or_judged_is_an_error_and_costs_one_value() {
    let sound = feed("cables", reply(&[])).clean().data().len();
    for (change, words, lost) in [
        ((COUNTERS, "Symbol Errors", "-1"), "cannot read Symbol Errors: -1", 1),
        ((COUNTERS, "Raw Physical BER", "15E-0"), "cannot read Raw Physical BER", 1),
        ((COUNTERS, "Raw Physical BER", "2E-999"), "cannot read Raw Physical BER", 1),
        ((MODULE, "Temperature [C]", "nan [0..80]"), "cannot read Temperature", 3),
        ((LINK, "Speed", ""), "not judged", 0),
        ((LINK, "Speed", "IB-GDR"), "not judged", 0),
    ] {
        let metrics = feed("cables", reply(&[change])).exits(0).says(&["saved: ", words]).metrics();
        metrics.expect("hpc_textfile_collect_errors 1");
        assert_eq!(metrics.data().len(), sound - lost, "{words}");
        assert!(feed("cables --format table", reply(&[change])).stdout.ends_with("  unreadable\n"));
    }
    let no_module = reply(&[]).replace(MODULE, "Other");
    feed("cables", no_module)
        .exits(0)
        .says(&["no Module Info", "-m"])
        .metrics()
        .expect("infiniband_cable_info -");
}

#[test]
fn cut_and_foreign_input_is_refused_with_its_cause() {
    let whole = reply(&[]);
    for (input, words) in [
        (&whole[..whole.len() - 1], "cut off"),
        (&whole.repeat(2), "text follows"),
        ("", "no JSON object"),
        ("Operational Info\n----\nState : Active\n", "--json"),
        (r#"{"nodes": []}"#, "no link state"),
        (r#"{"result": null, "status": {"code": 1, "message": "No such port"}}"#, "No such port"),
        (&" ".repeat(2 << 20), "1 MiB"),
    ] {
        feed("cables", input).fails(&["standard input: ", words]);
    }
}

#[test]
fn a_prompt_a_byte_order_mark_and_crlf_change_nothing() {
    let plain = fixture_text("mlxlink/4.33-bad.json");
    for above in ["\u{feff}", "[root@n017 ~]# mlxlink -d mlx5_0 -m -c --json\r\n"] {
        let saved = format!("{above}{}", plain.replace('\n', "\r\n"));
        assert_eq!(feed("cables", saved).clean().data(), feed("cables", &plain).clean().data());
    }
}

#[test]
fn a_vendors_strings_stay_text_in_every_format() {
    let odd = reply(&[
        (MODULE, "Vendor Serial Number", "=1,\"x\"\n\x1b[2J"),
        (MODULE, "Temperature [C]", "-5 [-10..80]"),
    ]);
    let metrics = feed("cables", &odd).clean();
    assert_eq!(metrics.labels("infiniband_cable_info", "serial_number"), ["=1,\"x\"\n [2J"]);
    let table = feed("cables --format table", &odd).exits(0).stdout;
    assert!(table.lines().count() == 2 && table.contains("  =1,\"x\"  [2J  "), "{table}");
    let csv = feed("cables --format csv", &odd).exits(0).stdout;
    assert!(
        csv.lines().count() == 2 && csv.ends_with(",\"'=1,\"\"x\"\"  [2J\",,2e-9,0,0,-5,0,\n"),
        "{csv}"
    );
}

#[test]
fn the_tool_is_asked_once_about_each_physical_mlx5_function() {
    let tree = node(
        &["mlx5_10", "mlx5_9", "mlx4_0", "mlx5_managed", "ibp20s0", "mlx5_bond_0"],
        "cat reply",
    );
    tree.write("devices/0000:13:00.0/vpd", "SW_MNG");
    tree.add_port("smi0", 1);
    tree.attach("smi0", "0000:14:00.0");
    tree.add_port("mlx5_vf", 1);
    tree.attach("mlx5_vf", "0000:10:00.2");
    tree.sh("cd devices && ln -s ../0000:10:00.0 0000:10:00.2/physfn && mkdir -p 0000:15:00.1 ../bus/pci/drivers/mlx5_core &&
        for name in 0000:10:00.2 0000:13:00.0 0000:14:00.0 0000:15:00.0 0000:15:00.1; do
            ln -s ../../bus/pci/drivers/mlx5_core $name/driver && ln -s $PWD/$name $name/driver/$name
        done");
    let devices =
        |flags| cables(&tree, flags).clean().labels("infiniband_cable_info", "device").join(" ");

    assert_eq!(devices(""), "0000:15:00.1 ibp20s0 mlx5_10 mlx5_9 mlx5_bond_0");
    let asked = ["11:00.0", "14:00.0", "10:00.0", "15:00.0", "15:00.1"];
    assert_eq!(
        tree.read("calls"),
        asked.map(|address| format!("-d 0000:{address} -m -c --json\n")).concat()
    );
    assert_eq!(devices("--device-exclude (mlx5_|ib).*"), "0000:15:00.1");
    assert_eq!(devices("--include-managed --device-include .*managed"), "mlx5_managed");
    cables(&tree, "--device-include mlx5").exits(0).says(&["filters leave none"]);
    run("cables --sysfs fixtures/absent").fails(&["--sysfs takes"]);
}

#[test]
fn one_ports_failure_costs_only_that_port() {
    for (failure, words) in [
        ("echo '-E- Bad luck' >&2; exit 1", "Bad luck"),
        ("head -c 500 reply; exit", "cut off"),
        ("echo '{}'; exit", "no link state"),
        ("kill -SEGV $$", "signal 11"),
    ] {
        let tree = node(
            &["mlx5_0", "mlx5_1"],
            &format!("if [ $2 = 0000:10:00.0 ]; then {failure}; fi; cat reply"),
        );
        let metrics = cables(&tree, "").exits(0).says(&["mlx5_0: ", words]).metrics();
        metrics.expect("hpc_textfile_collect_errors 1\ninfiniband_cable_info{device=\"mlx5_1\"} 1");
        assert!(
            cables(&tree, "--format csv")
                .stdout
                .contains(",mlx5_0,1,0000:10:00.0,,,,,,,,,,,,,unreadable\n")
        );
        cables(&tree, "--device-include mlx5_0").fails(&[words]);
    }
}

#[test]
fn a_missing_tool_is_one_message() {
    let tree = node(&["mlx5_0", "mlx5_1"], "");
    hpc(&format!("cables --sysfs {tree}"))
        .env("PATH", tree.to_string())
        .run()
        .fails(&["mlxlink or mstlink: not found", "mstflint"]);
    tree.remove("tool");
    cables(&tree, "")
        .fails(&["/tool -d 0000:10:00.0", "No such file"])
        .expect("hpc_textfile_collect_errors 2");
}

#[test]
fn earlier_readings_are_kept_in_the_state_directory_or_in_memory() {
    let old = |errors| {
        reply(&[
            (COUNTERS, "Time Since Last Clear [Min]", "90000.0"),
            (COUNTERS, "Symbol Errors", errors),
        ])
    };
    let tree = node(&["mlx5_0"], "cat reply; cp burst reply");
    tree.write("burst", old("116"));
    let state = format!("--state-dir {tree}/state");

    tree.write("reply", old("100"));
    cables(&tree, &state).clean().expect("infiniband_cable_problem -");
    tree.rename_device("mlx5_0", "mlx5_1");
    for _ in 0..2 {
        let table = cables(&tree, &format!("{state} --format table")).exits(0).stdout;
        assert!(table.contains("\nmlx5_1: 16 symbol errors in "), "{table}");
    }

    tree.write("state/bit-errors", tree.read("state/bit-errors").replace(" 116 ", " 117 "));
    cables(&tree, &state)
        .exits(0)
        .says(&["bit-errors: damaged"])
        .metrics()
        .expect("hpc_textfile_collect_errors 1");
    cables(&tree, &state).clean().expect("infiniband_cable_problem -");
    let unusable =
        cables(&tree, &format!("--state-dir {tree}/reply")).exits(0).says(&["earlier readings"]);
    unusable.metrics().expect("hpc_textfile_collect_errors 1\ninfiniband_cable_info 1");

    tree.write("reply", old("100"));
    cables(&tree, &format!("--interval 1ms --count 2 --textfile-dir {tree}")).exits(0);
    Metrics::parse(&tree.read("hpc_cables.prom")).expect("infiniband_cable_problem 1");
}

#[test]
fn readings_of_a_later_release_are_left_alone() {
    let tree = node(&["mlx5_0"], "cat reply");
    let state = format!("--state-dir {tree}/state");
    cables(&tree, &state).clean();
    let later = tree.read("state/bit-errors").replace("bit-errors 1 ", "bit-errors 2 ");
    tree.write("state/bit-errors", &later);
    let run = cables(&tree, &state).exits(0).says(&["later release"]);
    run.metrics().expect("hpc_textfile_collect_errors 1\ninfiniband_cable_info 1");
    assert_eq!(tree.read("state/bit-errors"), later);
}

#[test]
fn the_state_directory_is_made_readable_and_is_not_used_if_others_can_write_there() {
    let tree = node(&["mlx5_0"], "cat reply");
    let modes = tree
        .sh("umask 077 && $HPC cables --sysfs . --mlxlink ./tool --state-dir state >page &&
        stat -c %a state state/history");
    assert_eq!(modes.split_whitespace().collect::<Vec<_>>(), ["755", "644"]);
    tree.sh("chmod 777 state");
    cables(&tree, &format!("--state-dir {tree}/state")).exits(0).says(&["other users can write"]);
}

/// Two ports whose cables `cables` has read. The second's serial number is `OLD`. Returns the flag of their history.
fn remembered() -> (Scratch, String) {
    let tree = node(&["mlx5_0", "mlx5_1"], "cat $2 2>/dev/null || cat reply");
    let state = format!("--state-dir {tree}/state");
    tree.write("0000:11:00.0", reply(&[(MODULE, "Vendor Serial Number", "OLD")]));
    cables(&tree, &state).clean();
    (tree, state)
}

#[test]
fn check_names_the_cable_with_each_fault_of_its_port() {
    let (tree, state) = remembered();
    tree.check(&state).has_status(OK).says("OK: 2 of 2 ports healthy\n");
    tree.port("mlx5_1", 1).counter("symbol_error", 900);
    tree.check(&state).has_status(WARNING).says("mlx5_1/1 (serial OLD) added 900 symbol_error");

    tree.port("mlx5_1", 1).state(DISABLED);
    tree.write("0000:11:00.0", fixture_text("mlxlink/4.21-unplugged.json"));
    cables(&tree, &state).clean();
    tree.port("mlx5_0", 1).state(DISABLED);
    tree.check(&state)
        .has_status(CRITICAL)
        .says("mlx5_0/1 (serial MT0000FAKE01), mlx5_1/1 (serial OLD) ");
    let json = run(&format!("check --sysfs {tree} {state} --format json")).stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    let findings = json["findings"].as_array().unwrap();
    let serials: Vec<_> = findings.iter().map(|it| it["serial_number"].as_str()).collect();
    assert_eq!(serials, [Some("MT0000FAKE01"), Some("OLD"), Some("OLD")]);
}

#[test]
fn check_names_the_cable_of_a_lost_adapter() {
    let (tree, state) = remembered();
    tree.check(&state).has_status(OK);
    tree.remove("class/infiniband/mlx5_1");
    let by_name = tree.write("names.csv", "device\nmlx5_0\nmlx5_1\n");
    let by_address = tree.write("addresses.csv", "pci_address\n0000:10:00.0\n0000:11:00.0\n");
    for plan in [String::new(), format!("--plan {by_name}"), format!("--plan {by_address}")] {
        tree.check(&format!("{state} {plan}")).has_status(CRITICAL).says("/1 (serial OLD) ");
    }
    let labelled = tree.write("labels.csv", "device,cable\nmlx5_1,R07-C12\n");
    tree.check(&format!("{state} --plan {labelled}")).says("(cable R07-C12, serial OLD) missing");
}

#[test]
fn a_replaced_cable_does_not_keep_the_old_serial_number() {
    for (link, serial, named) in [
        ("Active", "NEW", "mlx5_1/1 (serial NEW) "),
        ("Polling", "NEW", "mlx5_1/1 (serial NEW) "),
        ("Active", "A\n\x1b|", "mlx5_1/1 (serial A  "),
        ("Active", "N/A", "mlx5_1/1 DOWN"),
        ("Polling", "", "mlx5_1/1 DOWN"),
    ] {
        let (tree, state) = remembered();
        tree.check(&state).has_status(OK);
        let changes = [(LINK, "State", link), (MODULE, "Vendor Serial Number", serial)];
        tree.write("0000:11:00.0", reply(&changes));
        cables(&tree, &state).clean();
        tree.port("mlx5_1", 1).state(POLLING);
        tree.check(&state).has_status(CRITICAL).says(named);
    }
}

#[test]
fn a_serial_number_outlasts_a_failed_or_filtered_run_but_not_forget() {
    let (tree, state) = remembered();
    tree.write("0000:11:00.0", "");
    cables(&tree, &state).exits(0).says(&["mlx5_1: "]);
    cables(&tree, &format!("{state} --device-include mlx5_0")).clean();
    let slow = format!("{state} --expect-rate 800");
    tree.check(&slow).has_status(CRITICAL).says("(serial OLD)");
    tree.check(&format!("{state} --forget")).has_status(OK);
    tree.check(&slow).has_status(CRITICAL).says("mlx5_0/1, mlx5_1/1 ");
}

#[test]
fn a_bond_is_not_given_the_cable_of_one_member() {
    let (tree, state) = remembered();
    tree.port("mlx5_1", 1).layer("Ethernet").file("gid_attrs/ndevs/0", "bond0");
    tree.write("class/net/bond0/bonding/slaves", "eth0 eth1\n");
    for (member, status) in [("eth0", "up"), ("eth1", "down")] {
        tree.write(&format!("class/net/{member}/bonding_slave/mii_status"), status);
    }
    let line = run(&format!("check --sysfs {tree} {state}")).stdout;
    assert!(line.contains("eth1") && !line.contains("OLD"), "{line}");
}

#[test]
fn a_drains_reason_names_the_cable() {
    let (tree, state) = remembered();
    tree.port("mlx5_1", 1).state(POLLING);
    tree.script("scontrol", "echo NodeName=n1; echo '   State=IDLE'; echo \"$*\" >>updates");
    tree.script("logger", "");
    let settings = format!(
        "IB_OPTIONS='--sysfs {tree} {state} --expect-ports 2'\nDRAIN_OPTIONS='--wait 0 --limit 100%'\nTEXTFILE_DIR={tree}\n"
    );
    hpc("drain")
        .envs([
            ("PATH", tree.to_string()),
            ("HPC_TEXTFILE_SETTINGS", tree.write("settings", settings)),
            ("HPC_TEXTFILE_BASELINES", tree.path("baselines")),
            ("SLURMD_NODENAME", "n1".into()),
        ])
        .run()
        .exits(0);
    let updates = tree.read("updates");
    assert!(updates.contains("mlx5_1/1 DOWN") && updates.contains(" (serial OLD)"), "{updates}");
}

#[test]
fn another_state_directory_starts_no_second_tool() {
    let tree = node(&["mlx5_0"], "while [ -e hold ]; do sleep 0.05; done");
    tree.write("hold", "");
    let first = format!("cables --sysfs {tree} --mlxlink {tree}/tool --state-dir {tree}/first");
    let _first = hpc(&first).start();
    eventually("the tool's start", || (!tree.read("calls").is_empty()).then_some(()));
    for state in [String::new(), format!("--state-dir {tree}/second")] {
        cables(&tree, &format!("{state} --timeout 0.3")).fails(&["still runs"]);
    }
    assert_eq!(tree.read("calls").lines().count(), 1);
}

#[test]
fn a_request_to_stop_starts_no_tool() {
    let tree = node(&["mlx5_0"], "cat reply");
    already_stopped(&format!("cables --sysfs {tree} --mlxlink {tree}/tool")).run().exits(1);
    assert_eq!(tree.read("calls"), "");
}

#[test]
fn wrong_usage_is_refused() {
    for (flags, words) in [
        ("--max-raw-ber 5e12", "such as 5e-12"),
        ("--max-raw-ber 2", "from 0 to 1"),
        ("--max-raw-ber -1e-5", "--max-raw-ber"),
        ("--format influx", "prometheus|table|csv"),
        ("--format table --prefix a", "no meaning"),
        ("--label lane=1", "in use"),
        ("--input x --mlxlink y", "contradicts"),
        ("--input x --state-dir y", "contradicts"),
    ] {
        run(&format!("cables {flags}")).exits(2).says(&[words]);
    }
}

#[test]
fn the_table_says_if_a_links_bit_errors_are_not_judged() {
    let is_said = |name: &str, flags: &str| {
        let arguments =
            format!("cables --format table --input fixtures/mlxlink/{name}.json {flags}");
        run(&arguments).exits(0).stdout.contains("judged only on NDR")
    };
    assert!(is_said("4.33-eth", "") && !is_said("4.21-ndr", ""));
    assert!(!is_said("4.33-eth", "--max-effective-ber 5e-12"));
}
