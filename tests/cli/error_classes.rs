//! Compares `tests/support/error_classes.txt` with the binary and with the rules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::error_classes::classed_files;
use crate::support::*;

/// The family of the files of `hw_counters/` that have no metric of their own.
const SHARED_FAMILY: &str = "infiniband_hw_stat_total";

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

#[test]
fn the_rules_read_each_error_counter_that_lean_writes() {
    let rules = std::fs::read_to_string(project("dist/prometheus/rules.yml")).unwrap();
    let names: Vec<&str> = rules.split(['"', '|']).collect();
    let full_at_far_end = rules.split_once("infiniband_peer_saturated{").unwrap().1;
    let full_at_far_end = full_at_far_end.split_once('}').unwrap().0;
    let mut written = 0;
    for (path, class) in classed_files() {
        let tree = Scratch::in_memory();
        write_each(&tree, &[path], 70_000);
        let page = run(&format!("ib --lean --sysfs {tree}")).clean();
        let Some(((metric, _), _)) = page.series.iter().find(|(_, value)| *value == "70000") else {
            continue;
        };
        written += 1;
        let (folder, file) = path.split_once('/').unwrap();
        if metric == SHARED_FAMILY {
            assert!(names.contains(&file), "no rule reads {file}");
        } else {
            assert!(rules.contains(&format!("({metric}[")), "no rule reads {metric}");
        }
        // The far end has only the standard counters, and only its link errors are judged.
        if folder == "counters" && class == "link_errors" {
            let metric = metric.replace("infiniband_", "infiniband_peer_");
            assert!(rules.contains(&format!("({metric}[")), "no rule reads {metric}");
            assert!(full_at_far_end.contains(file), "no rule notices a full {file} of the peer");
        }
    }
    assert!(written > 60, "--lean writes only {written} error counters");
}
