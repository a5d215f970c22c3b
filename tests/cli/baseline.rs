//! `check --save` and `--since`.

use crate::support::node::*;
use crate::support::stored::*;
use crate::support::*;

/// A node of one port with 100 symbol errors, whose baseline has been saved.
fn saved_node() -> (Scratch, String) {
    let tree = Scratch::new();
    tree.add_port("a", 1).counter("symbol_error", 100).counter("port_xmit_discards", 0);
    tree.check(&format!("--save {tree}/baseline")).has_status(OK).says("errors of unknown age");
    let since = format!("--since {tree}/baseline");
    (tree, since)
}

#[test]
fn more_than_the_allowance_is_a_warning() {
    let (tree, since) = saved_node();
    let port = tree.port("a", 1).counter("symbol_error", 110).counter("port_xmit_discards", 9999);
    tree.check(&since)
        .has_status(OK)
        .says("healthy; a/1 added 10 symbol_error, 9999 port_xmit_discards");
    let port = port.counter("symbol_error", 111);
    tree.check(&since).has_status(WARNING).says("WARNING: a/1 added 11 symbol_error; 1 of 1");
    tree.check(&format!("{since} --max-link-errors 11")).has_status(OK);
    let port = port.counter("symbol_error", 100).counter("link_downed", 1);
    tree.check(&since).has_status(WARNING).says("WARNING: a/1 added 1 link_downed");
    tree.check(&format!("{since} --max-link-downs 1")).has_status(OK);
    port.state(POLLING);
    tree.check(&since)
        .has_status(CRITICAL)
        .says("CRITICAL: a/1 DOWN (Polling); a/1 added 1 link_downed");
    tree.check("--max-link-downs 1").has_status(UNKNOWN).says("needs --since");
}

#[test]
fn a_counter_that_fell_counts_from_zero_and_a_full_one_is_named() {
    let (tree, since) = saved_node();
    let rolling = format!("{since} --save {tree}/baseline");
    for (value, code, words) in [
        (40, 1, "added 40 symbol_error"),
        (40, 0, "healthy\n"),
        (65535, 1, "added 65495+ symbol_error"),
        (65535, 1, "symbol_error saturated; 1 of 1 port healthy\n"),
    ] {
        tree.port("a", 1).counter("symbol_error", value);
        tree.check(&rolling).has_status(code).says(words);
    }
}

#[test]
fn a_counter_that_fails_once_is_unknown_and_loses_no_errors() {
    let (tree, since) = saved_node();
    let rolling = format!("{since} --save {tree}/baseline");
    let port = tree.port("a", 1).file("counters/symbol_error", "garbled");
    tree.check(&rolling).has_status(UNKNOWN).says("UNKNOWN: a/1 with unreadable error counters");
    tree.check(&format!("--save {tree}/other"))
        .has_status(UNKNOWN)
        .says("unreadable error counters");
    port.counter("symbol_error", 600);
    tree.check(&rolling).has_status(WARNING).says("added 500 symbol_error");
}

#[test]
fn a_missing_file_and_another_boot_are_no_baseline() {
    let (tree, since) = saved_node();
    tree.port("a", 1).counter("symbol_error", 9000);
    let saved = tree.read("baseline");
    tree.write("baseline", saved.replace(&boot_id(), OTHER_BOOT));
    tree.check(&since).has_status(UNKNOWN).says("damaged");
    tree.write("baseline", of_boot(&saved, OTHER_BOOT));
    tree.check(&since).has_status(OK).says("another boot");
    tree.remove("baseline");
    tree.check(&since).has_status(OK).says("no baseline");
}

#[test]
fn another_source_is_not_compared() {
    let (tree, since) = saved_node();
    let answer = "# Port extended counters: Lid 7 port 1\nSymbolErrorCounter:.900000";
    let tool = tree.script("perfquery", &format!("echo '{answer}'"));
    tree.check(&format!("{since} --source perfquery --perfquery {tool}"))
        .has_status(OK)
        .says("no baseline of the same source");
}

#[test]
fn a_file_of_version_1_is_read_however_it_was_copied() {
    let tree = Scratch::sysfs("mlx5");
    tree.port("mlx5_1", 1).counter("symbol_error", 41);
    let stored = fixture_text("baseline/version-1.txt");
    let text = stored.replace("5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77", &boot_id());
    for variant in
        [text.clone(), text.replace('\n', "\r\n"), format!("\u{feff}{}", text.trim_end())]
    {
        let since = format!("--since {} --expect-link-layer roce", tree.write("baseline", variant));
        tree.check(&since).has_status(WARNING).says("WARNING: mlx5_1/1 added 40 symbol_error; ");
        assert!(!run(&format!("check --sysfs {tree} {since}")).stdout.contains("no baseline"));
    }
}

#[test]
fn a_bad_file_is_unknown_unless_the_node_is_critical() {
    let (tree, since) = saved_node();
    let sound = tree.read("baseline");
    let head: String = sound.split_inclusive('\n').take(2).collect();
    for (content, words) in [
        (String::new(), "empty"),
        ("root:x:0:0\n".into(), "not written by check --save"),
        (sound.replace("baseline 3", "baseline 4"), "version 4, of a later release"),
        (sound.replace("symbol_error 100", "symbol_error 700"), "damaged"),
        (sound[..sound.len() - 3].into(), "cut off"),
        (head.clone(), "cut off"),
        (head + &format!("port 0x1 {} 1\n", "x".repeat(60_000)).repeat(600), "32 MiB"),
    ] {
        tree.write("baseline", content);
        // A debug build on a busy machine needs more than the default time for the largest file.
        tree.check(&format!("{since} --timeout 1h")).has_status(UNKNOWN).says(words);
        tree.check(&format!("{since} --timeout 1h --expect-ports 2"))
            .has_status(CRITICAL)
            .says(words);
    }
    tree.hang("baseline");
    tree.check(&format!("{since} --expect-ports 2 --timeout 2"))
        .has_status(CRITICAL)
        .says("baseline: timed out");
}

#[test]
fn a_failed_save_is_unknown_and_leaves_the_old_file_whole() {
    let (tree, _) = saved_node();
    let old = tree.read("baseline");
    tree.port("a", 1).counter("symbol_error", 101);
    tree.link("baseline", "link");
    for name in ["baseline", "link"] {
        let result =
            limited("--fsize=20", &format!("check --sysfs {tree} --save {tree}/{name}")).run();
        assert!(result.exits(3).stdout.starts_with("UNKNOWN: cannot write"));
    }
    assert_eq!((tree.read("baseline"), tree.names("").len()), (old, 3));
}

#[test]
fn a_counter_that_fills_up_is_a_warning_however_little_it_gained() {
    let (tree, since) = saved_node();
    let port = tree.port("a", 1).counter("symbol_error", 65530);
    tree.check(&format!("--save {tree}/baseline")).has_status(OK);
    port.counter("symbol_error", 65535);
    tree.check(&since).has_status(WARNING).says("added 5+ symbol_error");
}

#[test]
fn a_file_of_a_later_release_is_not_saved_over() {
    let (tree, since) = saved_node();
    let later = tree.read("baseline").replace("baseline 3", "baseline 4");
    tree.write("baseline", &later);
    for flags in [
        format!("{since} --save {tree}/baseline"),
        format!("{since} --save {tree}/./baseline"),
        format!("--save {tree}/baseline"),
    ] {
        tree.check(&flags).has_status(UNKNOWN).says("later release");
        assert_eq!(tree.read("baseline"), later);
    }
}

#[test]
fn a_file_of_version_2_finds_its_ports_by_guid_and_names_the_far_end_of_a_dead_link() {
    let tree = Scratch::new();
    tree.add_port("ibp1s0", 1)
        .guid(0x10)
        .dead()
        .counter("link_downed", 2)
        .counter("symbol_error", 12);
    tree.add_port("mlx5_1", 1).hw_counter("CRC errors", 47);
    let stored = of_boot(&fixture_text("baseline/version-2.txt"), &boot_id());
    let rolling =
        format!("--since {0} --save {0} --expect-ports 2", tree.write("baseline", stored));
    let dead = "ibp1s0/1 to leaf07 port 12";
    let line = format!(
        "{dead} DOWN (Polling); {dead} added 1 link_downed; mlx5_1/1 added 40 CRC errors; 1 of 2 ports healthy\n"
    );
    tree.check(&rolling).has_status(CRITICAL).says(&line);
    tree.check(&rolling)
        .has_status(CRITICAL)
        .says(&format!("{dead} DOWN (Polling); 1 of 2 ports healthy\n"));
    assert!(
        tree.read("baseline").contains("\npeer:0x0002c90000000100:12 narrow symbol_error 900\n")
    );
}

#[test]
fn a_file_of_version_3_knows_which_ports_were_active_and_how_fast() {
    let tree = Scratch::new();
    tree.add_port("mlx5_0", 1).file("rate", "100 Gb/sec (1X NDR)");
    tree.add_port("mlx5_1", 1).state(DISABLED);
    let stored = of_boot(&fixture_text("baseline/version-3.txt"), &boot_id());
    let rolling = format!("--since {0} --save {0}", tree.write("baseline", stored));
    for _ in ["as stored", "as saved again"] {
        tree.check(&rolling).has_status(CRITICAL).says(
            "CRITICAL: mlx5_0/1 at 100 Gb/s (1X NDR), was 400; mlx5_1/1 DOWN (Disabled); \
            mlx5_2/1 missing from 0000:5e:00.0; 0 of 3 ports healthy",
        );
    }
    tree.check(&format!("{rolling} --device-include mlx5_1")).has_status(CRITICAL).says("0 of 1");
    tree.check(&format!("--forget --state-dir {tree}/state")).has_status(OK);
    tree.check(&format!("{rolling} --state-dir {tree}/state")).has_status(OK).says("1 of 1 port");
    tree.check(&rolling).has_status(OK).says("1 of 1 port");
}

#[test]
fn errors_that_could_not_be_printed_are_reported_by_the_next_run() {
    let (tree, since) = saved_node();
    let rolling = format!("{since} --save {tree}/baseline");
    tree.port("a", 1).counter("symbol_error", 600);
    shell(&format!("$HPC check --sysfs {tree} {rolling} >/dev/full")).run().says(&["No space"]);
    tree.check(&rolling).has_status(WARNING).says("added 500 symbol_error");
    tree.check(&rolling).has_status(OK);
}

#[test]
fn saving_over_version_1_keeps_what_was_not_read() {
    let tree = Scratch::sysfs("mlx5");
    let stored = fixture_text("baseline/version-1.txt");
    let stored = stored.replace("5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77", &boot_id());
    let rolling = format!("--since {0} --save {0}", tree.write("baseline", stored));
    tree.check(&format!("{rolling} --device-exclude mlx5_1"))
        .has_status(OK)
        .says("OK: 1 of 1 port healthy\n");
    assert!(tree.read("baseline").starts_with("hpc-textfile baseline 3\n"));
    tree.port("mlx5_1", 1).counter("symbol_error", 41);
    tree.check(&rolling).has_status(OK).says("mlx5_1/1 added 40 symbol_error\n");
}

#[test]
fn errors_follow_the_adapter_and_not_its_name() {
    let tree = Scratch::new();
    tree.add_port("a", 1).guid(1).counter("symbol_error", 900);
    tree.add_port("b", 1).guid(2);
    let rolling = format!("--since {tree}/baseline --save {tree}/baseline");
    tree.check(&rolling).has_status(OK);
    [("a", "c"), ("b", "a"), ("c", "b")].iter().for_each(|(from, to)| tree.rename_device(from, to));
    tree.check(&rolling).has_status(OK).says("OK: 2 of 2 ports healthy\n");
    tree.port("a", 1).counter("symbol_error", 40_000);
    tree.rename_device("a", "ibp1s0");
    tree.check(&rolling)
        .has_status(WARNING)
        .says("WARNING: ibp1s0/1 added 40000 symbol_error; 2 of 2 ports healthy\n");
    tree.port("b", 1).guid(3).counter("symbol_error", 5000);
    tree.check(&rolling).has_status(OK).says("b/1 with no baseline");
}

#[test]
fn the_name_serves_where_the_guid_is_unreadable_zero_or_shared() {
    let zero = "0000:0000:0000:0000:0000:0000:0000:0000";
    for gid in ["garbled", zero, "fe80:0000:0000:0000:0002:c903:0000:0001"] {
        let tree = Scratch::new();
        tree.add_port("a", 1).guid(1).counter("symbol_error", 900);
        tree.add_port("b", 1).file("gids/0", gid);
        let rolling = format!("--since {tree}/baseline --save {tree}/baseline");
        tree.check(&rolling).has_status(OK);
        tree.port("b", 1).counter("symbol_error", 50);
        tree.check(&format!("{rolling} --device-exclude a"))
            .has_status(WARNING)
            .says("b/1 added 50 symbol_error; 1");
        tree.port("a", 1).file("gids/0", gid).counter("symbol_error", 960);
        tree.check(&rolling).has_status(WARNING).says("WARNING: a/1 added 60 symbol_error; 2 of");
    }
}

#[test]
fn a_port_whose_guid_changes_never_tells_the_same_errors_twice() {
    let changes: [fn(&Scratch); 3] = [
        |tree| drop(tree.port("b", 1).guid(1)),
        |tree| drop(tree.port("b", 1).guid(9)),
        |tree| {
            tree.port("b", 1).file("gids/0", "garbled");
            tree.rename_device("b", "c");
        },
    ];
    for (change, is_followed) in changes.into_iter().zip([true, false, false]) {
        let tree = Scratch::new();
        tree.add_port("a", 1).guid(1);
        tree.add_port("b", 1).guid(2);
        tree.attach("b", "0000:17:00.0");
        let rolling = format!("--since {tree}/baseline --save {tree}/baseline");
        tree.check(&rolling).has_status(OK);
        tree.port("b", 1).counter("symbol_error", 100);
        change(&tree);
        let (code, words) = if is_followed { (1, "added 100 ") } else { (0, "no baseline") };
        tree.check(&rolling).has_status(code).says(words);
        let name = tree.names("class/infiniband").pop().unwrap();
        let port = tree.port(&name, 1).counter("symbol_error", 600);
        tree.check(&rolling).has_status(WARNING).says("added 500 ");
        port.guid(2);
        tree.check(&rolling).has_status(OK);
    }
}

#[test]
fn version_1_may_have_a_counter_from_several_sources() {
    let tree = Scratch::new();
    tree.add_port("a", 1).counter("symbol_error", 5000);
    let lines = "a 1 perfquery narrow symbol_error 500\na 1 sysfs narrow symbol_error 1000\n";
    let text = format!("hpc-textfile baseline 1\nboot {}\n{lines}{}", boot_id(), end_line(lines));
    tree.check(&format!("--since {}", tree.write("old", text)))
        .has_status(WARNING)
        .says("added 4000 symbol_error");
}

#[test]
fn a_reset_restarts_each_standard_counter_and_a_drivers_counter_shows_none() {
    let tree = Scratch::new();
    let port = tree.add_port("a", 1).counter("symbol_error", 1000).counter("link_downed", 7);
    let port = port.counter("port_rcv_errors", 50).counter("link_error_recovery", 30);
    let port = port.hw_counter("rx_icrc_encapsulated", 500);
    let rolling = format!("--since {tree}/baseline --save {tree}/baseline");
    tree.check(&rolling).has_status(OK);
    let port = port.hw_counter("rx_icrc_encapsulated", 2).counter("symbol_error", 1003);
    tree.check(&rolling)
        .has_status(OK)
        .says("healthy; a/1 added 3 symbol_error, 2 rx_icrc_encapsulated\n");
    let port = port.counter("link_downed", 0).counter("symbol_error", 1005);
    let port = port.hw_counter("rx_icrc_encapsulated", 3).file("counters/port_rcv_errors", "?");
    tree.check(&rolling)
        .has_status(WARNING)
        .says("WARNING: a/1 added 1005 symbol_error, 1 rx_icrc_encapsulated; ");
    port.counter("port_rcv_errors", 55);
    tree.check(&rolling).has_status(OK).says("healthy; a/1 with no baseline");
}

#[test]
fn only_a_damaged_file_is_replaced_without_having_been_read() {
    let (tree, since) = saved_node();
    let (good, rolling) = (tree.read("baseline"), format!("{since} --save {tree}/baseline"));
    tree.port("a", 1).counter("symbol_error", 40_000);
    let stopped = already_stopped(&format!("check --sysfs {tree} {rolling}")).run().exits(3);
    assert_eq!((stopped.stdout, tree.read("baseline")), (String::new(), good.clone()));

    tree.write("baseline", "damaged");
    Scratch::new().check(&rolling).has_status(CRITICAL).says("not written by check --save");
    assert_eq!(tree.read("baseline"), "damaged");
    tree.check(&rolling).has_status(UNKNOWN).says("not written by check --save");
    tree.check(&rolling).has_status(OK).says("OK: 1 of 1 port healthy\n");

    // Reading this file gives an I/O error.
    tree.remove("baseline");
    tree.link("/proc/self/mem", "baseline");
    for flags in [rolling, format!("--save {tree}/baseline"), format!("{since} --save {tree}/new")]
    {
        tree.check(&flags).has_status(UNKNOWN).says("baseline: I");
        assert!(std::fs::read_link(tree.path("baseline")).is_ok() && tree.read("new").is_empty());
    }
}

#[test]
fn errors_on_a_port_of_another_layer_are_named_and_not_judged() {
    let (tree, since) = saved_node();
    let port = tree.add_port("eth", 1).layer("Ethernet");
    tree.check(&format!("--save {tree}/baseline")).has_status(OK);
    port.counter("link_downed", 255).file("counters/symbol_error", "garbled");
    tree.check(&since).has_status(OK).says("healthy; eth/1 added 255+ link_downed");
    let flags = format!("{since} --expect-link-layer infiniband --warn-saturated");
    tree.check(&flags)
        .has_status(OK)
        .says("healthy; eth/1 link_downed saturated; eth/1 added 255+ link_downed");
}

#[test]
fn a_roce_cables_errors_come_from_its_interface() {
    let tree = Scratch::new();
    tree.add_port("bond", 1).layer("Ethernet").file("gid_attrs/ndevs/0", "bond0");
    for (device, layer) in [("no_gid", "Ethernet"), ("ib", "InfiniBand")] {
        tree.add_port(device, 1).layer(layer);
        tree.attach(device, device);
    }
    let set = |count: &str| {
        for interface in ["class/net/bond0", "devices/no_gid/net/eth0", "devices/ib/net/ib0"] {
            tree.write(&format!("{interface}/statistics/rx_crc_errors"), count);
        }
    };
    let rolling =
        format!("--since {tree}/baseline --save {tree}/baseline --expect-link-layer roce");
    set("5\n");
    tree.check(&rolling).has_status(OK);
    set("garbled\n");
    tree.check(&rolling)
        .has_status(UNKNOWN)
        .says("UNKNOWN: bond/1, no_gid/1 with unreadable error counters");
    set("905\n");
    tree.check(&format!("{rolling} --skip-counter rx_crc_errors")).has_status(OK);
    tree.check(&rolling)
        .has_status(WARNING)
        .says("WARNING: bond/1, no_gid/1 added 900 rx_crc_errors; 2 of 2");
    tree.write("class/net/eth7/ifindex", "7\n");
    tree.write("class/net/eth7/statistics/rx_crc_errors", "400\n");
    tree.port("bond", 1).file("gid_attrs/ndevs/0", "eth7");
    tree.check(&rolling).has_status(OK).says("healthy; bond/1 with no baseline");
}

#[test]
fn a_command_that_efas_firmware_leaves_unanswered_is_a_warning() {
    let tree = Scratch::sysfs("efa");
    let file = "class/infiniband/rdmap16s27/hw_counters/no_completion_cmds";
    let rolling = format!("--since {tree}/baseline --save {tree}/baseline");
    tree.write(file, "2\n");
    tree.check(&rolling).has_status(OK);
    tree.write(file, "3\n");
    let json = run(&format!("check --sysfs {tree} --since {tree}/baseline --format json")).stdout;
    assert!(
        json.contains(r#""adapter_errors","severity":"warning","device":"rdmap16s27","counter""#)
    );
    tree.check(&rolling)
        .has_status(WARNING)
        .says("WARNING: rdmap16s27 added 1 no_completion_cmds; 1 of 1");
    tree.check(&rolling).has_status(OK);
    run(&format!("ib --sysfs {tree} --lean")).clean().expect(
        r#"infiniband_hw_stat_total{counter="no_completion_cmds"} 3
        infiniband_hw_stat_total{counter="keep_alive_rcvd"} -"#,
    );
}
