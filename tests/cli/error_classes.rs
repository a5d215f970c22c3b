//! Compares `tests/support/error_classes.txt` with the binary.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::error_classes::classed_files;
use crate::support::*;

/// Gives each file a device of its own, on which it has this value.
fn write_each(tree: &Scratch, paths: &[&str], value: u64) {
    for (index, path) in paths.iter().enumerate() {
        let device = format!("d{index}");
        tree.add_port(&device, 1).file(path, value);
        if path.starts_with("hw_counters/") {
            tree.write(&format!("class/infiniband/{device}/{path}"), format!("{value}\n"));
        }
    }
}

/// The fixtures' counters are tried too, so that a class which the list lacks is noticed.
#[test]
fn the_binary_gives_each_counter_the_listed_class() {
    let listed: BTreeMap<&str, &str> = classed_files().into_iter().collect();
    let found = shell("find fixtures/sysfs -type f | grep -oE '(hw_)?counters/.*'").run().exits(0);
    let paths: BTreeSet<&str> = found.stdout.lines().chain(listed.keys().copied()).collect();
    let paths = Vec::from_iter(paths);

    let tree = Scratch::in_memory();
    write_each(&tree, &paths, 0);
    tree.check(&format!("--save {tree}/baseline")).has_status(OK);
    write_each(&tree, &paths, 12);
    let json = run(&format!("check --sysfs {tree} --since {tree}/baseline --format json"));
    let result: Value = serde_json::from_str(&json.exits(WARNING).stdout).unwrap();
    let mut classes = BTreeMap::new();
    for finding in result["findings"].as_array().unwrap() {
        let index: usize = finding["device"].as_str().unwrap()[1..].parse().unwrap();
        classes.insert(paths[index], finding["problem"].as_str().unwrap());
    }
    assert_eq!(classes, listed);
}
