//! Reads the product's tables of counters from its source. `tests/rules.rs` uses this too.

use crate::support::project;

pub fn source(name: &str) -> String {
    std::fs::read_to_string(project(&format!("src/ib/counters/{name}"))).unwrap()
}

/// Each error counter's path below its port, and its class, from the product's two tables.
pub fn classed_files() -> Vec<(String, String)> {
    let mut files = Vec::new();
    for line in source("table.rs").lines() {
        if let (Some(file), Some((_, rest))) = (line.split('"').nth(1), line.split_once(" Error("))
        {
            files.push((format!("counters/{file}"), rest.split_once(')').unwrap().0.to_owned()));
        }
    }
    for row in source("hardware.rs").split("(Class::").skip(1) {
        let (class, names) = (row.split_once(',').unwrap().0, row.split('"').nth(1).unwrap());
        for name in names.split(',').map(|name| name.trim_start_matches('\\').trim()) {
            files.push((format!("hw_counters/{name}"), class.to_owned()));
        }
    }
    assert!(files.len() > 70, "the tables have another layout");
    files
}
