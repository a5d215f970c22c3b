//! The whole output of every fixture in every format, so that a change shows in one diff.
//!
//! `current/` follows the code; `RENEW_GOLDEN=1 cargo test --test golden` writes it again.
//! `releases/` holds what each release gave for the same calls, and never changes.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod corrections;
mod dist;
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

#[test]
fn all_that_a_release_gave_is_still_given() {
    let mut unused: Vec<_> = corrections::ALL.iter().collect();
    let mut broken = Vec::new();
    for release in names_in(&project("tests/golden/releases")) {
        for text in files(&project(&format!("tests/golden/releases/{release}"))).values() {
            for then in Transcript::parse_all(text) {
                let now = Transcript::record(&then.call).promises();
                for lost in then.promises().into_iter().filter(|line| !now.contains(line)) {
                    unused.retain(|correction| !correction.covers(&then.call, &lost));
                    if !corrections::ALL.iter().any(|c| c.covers(&then.call, &lost)) {
                        broken.push(format!("{release}: {}: {lost}", then.call));
                    }
                }
            }
        }
    }
    assert!(broken.is_empty(), "no longer given:\n{}", broken.join("\n"));
    let reasons: Vec<&str> = unused.iter().map(|correction| correction.reason).collect();
    assert!(reasons.is_empty(), "these corrections correct nothing: {reasons:?}");
}
