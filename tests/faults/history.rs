//! No fault of the history gives a false OK, counts an error twice, or makes a run wait without end.

use std::fs::File;
use std::time::Duration;

use crate::support::node::*;
use crate::support::stored::*;
use crate::support::*;

/// A node that has lost the adapter `b`, which only its history knows.
fn node() -> (Scratch, String) {
    let tree = Scratch::in_memory();
    ["a", "b"].iter().for_each(|device| drop(tree.add_port(device, 1)));
    let flag = format!("--state-dir {tree}/state");
    tree.check(&flag).has_status(OK);
    tree.remove("class/infiniband/b");
    (tree, flag)
}

/// A reader must never see half of a number, so the file is replaced and not written in place.
fn set_errors(tree: &Scratch, count: u64) {
    let new = tree.write("new", format!("{count}\n"));
    std::fs::rename(new, tree.path(&tree.port("a", 1).path("counters/symbol_error"))).unwrap();
}

#[test]
fn racing_writers_that_are_killed_count_each_error_once() {
    let (tree, state) = node();
    let arguments = format!("ib --sysfs {tree} {state} --output /dev/null");
    let mut count = 0;
    std::thread::scope(|scope| {
        let writers = [1, 2, 3].map(|seed| {
            let arguments = &arguments;
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                for round in 0..60 {
                    // However slow the machine, some runs must get as far as a save.
                    let process = hpc(arguments).stderr(File::create("/dev/null").unwrap()).start();
                    if round % 3 == 0 {
                        eventually("its end", || {
                            (!is_running(&process.0.id().to_string())).then_some(())
                        });
                    }
                    std::thread::sleep(Duration::from_micros(random.u64(..15_000)));
                }
            })
        });
        while writers.iter().any(|writer| !writer.is_finished()) {
            count += 1;
            set_errors(&tree, count);
            std::thread::sleep(Duration::from_millis(2));
        }
    });
    let line = format!("b/1 missing; a/1 added {count} symbol_error; 1 of 2 ports healthy\n");
    tree.check(&state).has_status(CRITICAL).says(&line);
    assert!(tree.names("state").len() <= 4, "{:?}", tree.names("state"));
}

#[test]
fn a_damaged_history_is_unknown_once_and_is_then_replaced() {
    let harms: [fn(&Scratch); 6] = [
        |tree| drop(tree.write("state/history", "")),
        |tree| drop(tree.sh("truncate -s -9 state/history")),
        |tree| drop(tree.sh("sed -i s/active/never/ state/history")),
        |tree| drop(tree.sh("truncate -s 1G state/history")),
        |tree| drop(tree.sh("ln -sf /dev/zero state/history")),
        |tree| tree.hang("state/history"),
    ];
    for harm in harms {
        let (tree, state) = node();
        harm(&tree);
        tree.check(&state).has_status(UNKNOWN).says("the history was damaged");
        tree.check(&state).has_status(OK).says("the history was damaged");
        tree.port("a", 1).counter("symbol_error", 900);
        tree.check(&state).has_status(WARNING).says("a/1 added 900 symbol_error");
    }
}

#[test]
fn a_later_versions_file_stays_and_is_unknown_in_its_own_boot() {
    let (tree, state) = node();
    let later = tree.read("state/history").replace("history 1", "history 2");
    tree.write("state/history", &later);
    for flags in ["", "--forget"] {
        tree.check(&format!("{state} {flags}")).has_status(UNKNOWN).says("of a later release");
        assert_eq!(tree.read("state/history"), later);
    }
    tree.port("a", 1).dead();
    tree.check(&state).has_status(CRITICAL);

    tree.port("a", 1).state(ACTIVE);
    tree.write("state/history", of_boot(&later, OTHER_BOOT));
    tree.check(&state).has_status(OK).says("OK: 1 of 1 port healthy\n");
}

#[test]
fn a_history_that_cannot_be_saved_still_serves_and_loses_no_errors() {
    let (tree, state) = node();
    tree.port("a", 1).counter("symbol_error", 900);
    let words = "b/1 missing; a/1 added 900 symbol_error";
    let full =
        |arguments: &str| limited("--fsize=20", &format!("{arguments} --sysfs {tree} {state}"));
    let line = full("check").run().exits(CRITICAL).stdout;
    assert!(line.contains(words) && line.contains("the history is not saved"), "{line}");
    assert!(full("check --forget").run().exits(UNKNOWN).stdout.contains("nothing is forgotten"));

    let lock = File::open(tree.path("state/history.lock")).unwrap();
    lock.lock().unwrap();
    tree.check(&state).has_status(CRITICAL).says("another run holds its lock");
    run(&format!("ib --sysfs {tree} {state} --textfile-dir {tree}")).exits(0).says(&["its lock"]);
    let metrics = Metrics::parse(&tree.read("hpc_ib.prom"));
    metrics.expect("hpc_textfile_collect_errors 1\ninfiniband_check_status 2");
    drop(lock);
    tree.check(&state).has_status(CRITICAL).says(&format!("{words}; 1 of 2 ports healthy\n"));
}

#[test]
fn a_history_that_others_could_have_forged_is_not_believed() {
    let (tree, state) = node();
    tree.sh("chmod 1777 state");
    tree.check(&state).has_status(OK).says("other users can write to");
}
