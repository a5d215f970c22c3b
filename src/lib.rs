//! InfiniBand and Slurm metrics for node_exporter's textfile collector.
//!
//! This crate is a command-line program, not a library. `docs/architecture.md` describes its layout.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]
// The lower layers are compiled in full whatever the features, and the linker drops the unused parts.
#![cfg_attr(not(feature = "full"), allow(dead_code, unused_imports))]

mod cli;
#[cfg(feature = "full")]
mod drain;
mod error;
mod exposition;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod ib;
mod limits;
mod os;
mod run;
mod scan;
#[cfg(feature = "full")]
mod slurm;
mod text;
mod uptime;

use cli::Command;
use os::output;

const WRONG_USAGE: u8 = 2;

/// Runs the command with these arguments (without the program's name) and returns its exit code.
///
/// This function takes over the process: it blocks and handles signals,
/// and may replace the standard streams.
pub fn run(arguments: &[&[u8]]) -> u8 {
    os::streams::reserve();
    os::signals::block();
    os::crash::catch(cli::failure_code(arguments));
    let code = match cli::parse(arguments) {
        Command::Run(collector, config) => run::run(collector, config),
        Command::Call(work) => work(),
        Command::Print { render, code } => {
            let is_printed = output::print(&render);
            if is_printed { code } else { code.max(run::FAILURE) }
        }
        Command::Refuse(error) => {
            output::log_error(error.text());
            WRONG_USAGE
        }
    };
    if os::thread::any_left_behind() {
        os::streams::release();
    }
    code
}
