//! InfiniBand and Slurm metrics for node_exporter's textfile collector.
//!
//! The product is the command; `docs/architecture.md` is the map of this crate.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod cli;
mod collector;
mod error;
mod exposition;
mod ib;
mod limits;
mod os;
mod report;
mod run;
mod scan;
mod slurm;
mod status;
mod text;

#[cfg(any(test, fuzzing))]
#[path = "../tests/properties/targets.rs"]
pub mod targets;

/// Runs the command with these arguments (without the program's name) and returns its exit code.
///
/// It takes over the process: it blocks signals, and may replace the standard streams.
pub fn run(arguments: &[&[u8]]) -> u8 {
    os::streams::reserve();
    os::signals::block();
    let code = run::execute(cli::parse(arguments));
    if os::thread::any_left_behind() {
        os::streams::release();
    }
    code
}
