//! Parses and validates the command line, before anything is collected or written.
//!
//! Each command merges its settings into the `words` of the command line, parses them into one struct of
//! arguments, and makes a `Command` of that.

#[cfg(feature = "full")]
mod cables;
mod check;
mod command;
#[cfg(feature = "full")]
mod drain;
mod flags;
#[cfg(feature = "full")]
mod formats;
mod help;
mod ib;
mod node;
#[cfg(feature = "full")]
mod plan;
#[cfg(feature = "full")]
mod settings;
mod shared;
#[cfg(feature = "full")]
mod slurm;
mod values;
mod words;

pub use self::command::Command;
use self::command::{Subcommand, not_built_in, print};
use self::words::{Words, asks_for_help, unrecognized};
use crate::error::{Result, error};
use crate::ib::verdict::Status;
use crate::run::FAILURE;
use crate::text::{Lossy, message};

const VERSION: &str = concat!(
    "hpc-textfile ",
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("BUILD_COMMIT"),
    ", ",
    env!("BUILD_TARGET"),
    ")\n"
);

#[cfg(feature = "full")]
const COMMANDS: &[Subcommand] = &[
    ib::IB,
    check::CHECK,
    drain::DRAIN,
    cables::CABLES,
    plan::PLAN,
    slurm::NODES,
    slurm::QUEUE,
    slurm::SCHEDULER,
    slurm::JOBS,
    slurm::SLURMDBD,
];
#[cfg(not(feature = "full"))]
const COMMANDS: &[Subcommand] = &[ib::IB, check::CHECK];

/// The minimal build says why it lacks these. A test compares this list with the help.
const ONLY_IN_FULL: [&str; 8] =
    ["drain", "cables", "plan", "nodes", "queue", "scheduler", "jobs", "slurmdbd"];

pub fn parse(arguments: &[&[u8]]) -> Command {
    command(arguments).unwrap_or_else(|error| match arguments {
        [b"check", ..] => check::refusal(arguments, error),
        #[cfg(feature = "full")]
        [b"drain", ..] if drain::is_hook() => drain::refusal(error),
        _ => Command::Refuse(error),
    })
}

/// The exit code for a crash of the main thread, which may happen before the arguments are parsed.
pub fn failure_code(arguments: &[&[u8]]) -> u8 {
    match arguments {
        [b"check", ..] => Status::Unknown as u8,
        #[cfg(feature = "full")]
        [b"drain", ..] if drain::is_hook() => crate::run::SUCCESS,
        _ => FAILURE,
    }
}

fn command(arguments: &[&[u8]]) -> Result<Command> {
    let (name, rest) = match arguments {
        [] => return Err(error!("name a command, such as ib or check; see --help")),
        [b"-V" | b"--version", ..] => return Ok(print(|out| out.text(VERSION))),
        [first] if asks_for_help(first) => return Ok(print(|out| help::of_program(COMMANDS, out))),
        [first, name, ..] if asks_for_help(first) => (name, &arguments[..1]),
        [name, rest @ ..] => (name, rest),
    };
    let Some(command) = COMMANDS.iter().find(|command| command.name.as_bytes() == *name) else {
        let name = message!("{}", Lossy(name));
        let is_known = ONLY_IN_FULL.contains(&&*name);
        return Err(if is_known { not_built_in(&name) } else { unrecognized(&name) });
    };
    match Words::split(rest, command.groups)? {
        Some(words) => (command.set_up)(&words),
        None => Ok(print(|out| help::of_command(command, out))),
    }
}
