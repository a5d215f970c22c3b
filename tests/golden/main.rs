//! The whole output of every fixture in every format, so that a change shows in one diff.
//!
//! `current/` follows the code; `RENEW_GOLDEN=1 cargo test --test golden` writes it again.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod transcript;

use std::collections::BTreeMap;
use std::fs;

use support::{names_in, project};
use transcript::Transcript;

fn files(folder: &str) -> BTreeMap<String, String> {
    let read =
        |name: String| (name.clone(), fs::read_to_string(format!("{folder}/{name}")).unwrap());
    names_in(folder).into_iter().map(read).collect()
}

#[test]
fn the_output_is_that_of_the_golden_files() {
    let folder = project("tests/golden/current");
    let record =
        |calls: Vec<String>| calls.iter().map(|c| Transcript::record(c).to_string()).collect();
    let now: BTreeMap<String, String> =
        calls::by_file().into_iter().map(|(name, calls)| (name + ".txt", record(calls))).collect();
    if std::env::var_os("RENEW_GOLDEN").is_some() {
        fs::remove_dir_all(&folder).unwrap();
        fs::create_dir(&folder).unwrap();
        now.iter().for_each(|(name, text)| fs::write(format!("{folder}/{name}"), text).unwrap());
    }
    let golden = files(&folder);
    let changed: Vec<&String> = now
        .keys()
        .chain(golden.keys())
        .filter(|name| now.get(*name) != golden.get(*name))
        .collect();
    assert!(changed.is_empty(), "{changed:?}: renew with RENEW_GOLDEN=1, and read the git diff");
}
