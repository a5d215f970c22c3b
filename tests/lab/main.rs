//! Tests against the real programs. They need root, what `.ci/install` installs, and the static
//! binary in `HPC_TEXTFILE_BIN`. One that cannot run fails; none skips.

#[path = "../support/allocations.rs"]
mod allocations;
#[path = "../support/mod.rs"]
mod support;

mod bnxt;
mod cables;
mod collectd;
mod containers;
mod cost;
mod crashes;
mod datagrams;
mod dead_mounts;
mod drain;
mod endurance;
mod exporter;
mod fabric;
mod guides;
mod influxdb;
mod kernel;
mod latency;
mod minimal;
mod monitoring;
mod mounts;
mod packages;
mod pilot;
mod rack;
mod slurm;
mod terminal;
mod without_root;

use support::{Launch, Scratch, project};

/// What `.ci/install` has made.
fn cached(name: &str) -> String {
    format!("{}/{name}", std::env::var("LAB_CACHE").unwrap_or("/var/cache/hpc-textfile-lab".into()))
}

/// Runs `body` beside what a lab script starts, by having the script run the current test again.
fn within(script: &str, settings: &[(&str, &str)], body: impl FnOnce()) {
    if std::env::var_os("LAB_TEST").is_some() {
        return body();
    }
    let (scratch, test) = (Scratch::new(), std::thread::current().name().unwrap().to_owned());
    let mut command = std::process::Command::new(project(&format!("tests/lab/{script}")));
    command.arg(scratch.path("lab")).arg(std::env::current_exe().unwrap()).args(["--exact", &test]);
    let result = command.env("LAB_TEST", scratch.path("lab")).envs(settings.iter().copied()).run();
    assert!(result.exits(0).stdout.contains("1 passed"));
}

/// A copy of the binary that any user can reach.
fn public_binary(scratch: &Scratch) -> String {
    scratch.sh("install -m 755 \"$HPC\" hpc-textfile");
    scratch.path("hpc-textfile")
}
