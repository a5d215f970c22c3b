//! `check --save` and `--since`.

use crate::check::check;
use crate::support::node::*;
use crate::support::*;

/// A node of one port with 100 symbol errors, whose baseline has been saved.
fn saved_node() -> (Scratch, String) {
    let tree = Scratch::new();
    tree.add_port("a", 1).counter("symbol_error", 100).counter("port_xmit_discards", 0);
    check(&tree, &format!("--save {tree}/baseline"), 0, "OK: 1 of 1 port healthy\n");
    let since = format!("--since {tree}/baseline");
    (tree, since)
}

fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap().trim().to_owned()
}

#[test]
fn more_than_the_allowance_is_a_warning() {
    let (tree, since) = saved_node();
    let port = tree.port("a", 1).counter("symbol_error", 110).counter("port_xmit_discards", 9999);
    check(&tree, &since, 0, "healthy; a/1 added 10 symbol_error, 9999 port_xmit_discards");
    let port = port.counter("symbol_error", 111);
    check(&tree, &since, 1, "WARNING: a/1 added 11 symbol_error; 1 of 1");
    check(&tree, &format!("{since} --max-link-errors 11"), 0, "");
    let port = port.counter("symbol_error", 100).counter("link_downed", 1);
    check(&tree, &since, 1, "WARNING: a/1 added 1 link_downed");
    check(&tree, &format!("{since} --max-link-downs 1"), 0, "");
    port.state(POLLING);
    check(&tree, &since, 2, "CRITICAL: a/1 DOWN (Polling); a/1 added 1 link_downed");
    check(&tree, "--max-link-downs 1", 3, "needs --since");
}

#[test]
fn a_counter_that_fell_counts_from_zero_and_a_full_one_is_named() {
    let (tree, since) = saved_node();
    let rolling = format!("{since} --save {tree}/baseline");
    for (value, code, words) in [
        (40, 1, "added 40 symbol_error"),
        (40, 0, "healthy\n"),
        (65535, 1, "added 65495+ symbol_error"),
        (65535, 0, "can show no new errors"),
    ] {
        tree.port("a", 1).counter("symbol_error", value);
        check(&tree, &rolling, code, words);
    }
}

#[test]
fn a_counter_that_fails_once_is_unknown_and_loses_no_errors() {
    let (tree, since) = saved_node();
    let rolling = format!("{since} --save {tree}/baseline");
    let port = tree.port("a", 1).file("counters/symbol_error", "garbled");
    check(&tree, &rolling, 3, "UNKNOWN: a/1 with unreadable error counters");
    check(&tree, &format!("--save {tree}/other"), 3, "unreadable error counters");
    port.counter("symbol_error", 600);
    check(&tree, &rolling, 1, "added 500 symbol_error");
}

#[test]
fn a_missing_file_and_another_boot_are_no_baseline() {
    let (tree, since) = saved_node();
    tree.port("a", 1).counter("symbol_error", 9000);
    let other_boot =
        tree.read("baseline").replace(&boot_id(), "00000000-1111-2222-3333-444444444444");
    tree.write("baseline", other_boot);
    check(&tree, &since, 0, "another boot");
    tree.remove("baseline");
    check(&tree, &since, 0, "no baseline");
}

#[test]
fn another_source_is_not_compared() {
    let (tree, since) = saved_node();
    let answer = "# Port extended counters: Lid 7 port 1\nSymbolErrorCounter:.900000";
    let tool = tree.script("perfquery", &format!("echo '{answer}'"));
    check(
        &tree,
        &format!("{since} --source perfquery --perfquery {tool}"),
        0,
        "no baseline of the same source",
    );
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
        let since = format!("--since {}", tree.write("baseline", variant));
        check(&tree, &since, 1, "WARNING: mlx5_1/1 added 40 symbol_error; ");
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
        (sound.replace("baseline 1", "baseline 2"), "version 2, of a later release"),
        (sound.replace("symbol_error 100", "symbol_error 700"), "damaged"),
        (sound[..sound.len() - 3].into(), "cut off"),
        (head.clone(), "cut off"),
        (head + &format!("{}\n", "x".repeat(60_000)).repeat(600), "32 MiB"),
    ] {
        tree.write("baseline", content);
        // A debug build on a busy machine needs more than the default time for the largest file.
        check(&tree, &format!("{since} --timeout 1h"), 3, words);
        check(&tree, &format!("{since} --timeout 1h --expect-ports 2"), 2, words);
    }
    tree.hang("baseline");
    check(&tree, &format!("{since} --expect-ports 2 --timeout 2"), 2, "baseline: timed out");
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
    check(&tree, &format!("--save {tree}/baseline"), 0, "");
    port.counter("symbol_error", 65535);
    check(&tree, &since, 1, "added 5+ symbol_error");
}

#[test]
fn a_file_of_a_later_release_is_not_saved_over() {
    let (tree, since) = saved_node();
    let later = tree.read("baseline").replace("baseline 1", "baseline 2");
    check(&tree, &format!("{since} --save {}", tree.write("baseline", &later)), 3, "later release");
    assert_eq!(tree.read("baseline"), later);
}
