//! Parses and validates the command line, before anything is collected or written.

#[cfg(feature = "full")]
mod drain;
mod flags;
mod help;
mod ib;
#[cfg(feature = "full")]
mod settings;
mod shared;
#[cfg(feature = "full")]
mod slurm;
mod values;

use argh::FromArgValue;

use self::flags::{Given, Group, asks_for_help, unrecognized};
use crate::error::{Error, Result, error};
use crate::ib::check::CheckFormat;
use crate::run::{Collector, FAILURE, Reporter, RunConfig, SUCCESS};
use crate::scan::cursor::is_any;
use crate::text::{Lossy, Out, message};

const VERSION: &str = concat!(
    "hpc-textfile ",
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("BUILD_COMMIT"),
    ", ",
    env!("BUILD_TARGET"),
    ")\n"
);

pub enum Command {
    Run(Box<dyn Collector>, RunConfig),
    #[cfg(feature = "full")]
    Drain(Box<crate::drain::Drain>),
    /// Writes to standard output, and exits with the code.
    Print {
        render: Box<dyn Fn(&mut Out)>,
        code: u8,
    },
    /// The arguments are invalid. Logs the error, and exits with 2.
    Refuse(Error),
}

struct Subcommand {
    name: &'static str,
    /// The description in `--help`. Its first line is the summary in the list of commands.
    about: &'static str,
    groups: &'static [Group],
    /// Each line has the flags of one example.
    examples: &'static str,
    set_up: fn(&Given) -> Result<Command>,
}

const COMMANDS: &[Subcommand] = &[
    ib::IB,
    ib::CHECK,
    #[cfg(feature = "full")]
    drain::DRAIN,
    #[cfg(feature = "full")]
    slurm::NODES,
    #[cfg(feature = "full")]
    slurm::QUEUE,
    #[cfg(feature = "full")]
    slurm::SCHEDULER,
    #[cfg(feature = "full")]
    slurm::JOBS,
    #[cfg(feature = "full")]
    slurm::SLURMDBD,
];

pub fn parse(arguments: &[&[u8]]) -> Command {
    command(arguments).unwrap_or_else(|error| match arguments {
        // Monitoring systems show only standard output, so `check` reports usage errors there.
        [b"check", ..] => {
            let format = format_of_check(arguments).unwrap_or_default();
            let render = move |out: &mut Out| format.write_failure("usage", error.text(), out);
            Command::Print { render: Box::new(render), code: format.failure_code() }
        }
        #[cfg(feature = "full")]
        [b"drain", ..] if drain::is_hook() => drain::refusal(error),
        _ => Command::Refuse(error),
    })
}

/// Finds `--format` in arguments that failed to parse,
/// so that the usage error can be printed in that format.
fn format_of_check(arguments: &[&[u8]]) -> Option<CheckFormat> {
    arguments.iter().enumerate().find_map(|(index, word)| {
        let name = match word.strip_prefix(b"--format")? {
            [b'=', name @ ..] => name,
            [] => arguments.get(index + 1)?,
            _ => return None,
        };
        CheckFormat::from_arg_value(str::from_utf8(name).ok()?).ok()
    })
}

/// The exit code for a crash of the main thread, which may happen before the arguments are parsed.
pub fn failure_code(arguments: &[&[u8]]) -> u8 {
    match arguments {
        [b"check", ..] => CheckFormat::Line.failure_code(),
        #[cfg(feature = "full")]
        [b"drain", ..] if drain::is_hook() => SUCCESS,
        _ => FAILURE,
    }
}

fn command(arguments: &[&[u8]]) -> Result<Command> {
    let (name, words) = match arguments {
        [] => return Err(error!("name a command, such as ib or check; see --help")),
        [b"-V" | b"--version", ..] => return Ok(print(|out| out.text(VERSION))),
        [first] if asks_for_help(first) => return Ok(print(help::of_program)),
        [first, name, ..] if asks_for_help(first) => (name, &arguments[..1]),
        [name, words @ ..] => (name, words),
    };
    let Some(command) = COMMANDS.iter().find(|command| command.name.as_bytes() == *name) else {
        let text = message!("{}", Lossy(name));
        // A build without these commands names the missing feature. CI checks this list against the help.
        let is_of_slurm =
            is_any(name, &["drain", "nodes", "queue", "scheduler", "jobs", "slurmdbd"]);
        return Err(if is_of_slurm { not_built_in(&text) } else { unrecognized(&text) });
    };
    match Given::of(words, command.groups)? {
        Some(given) => (command.set_up)(&given),
        None => Ok(print(|out| help::of_command(command, out))),
    }
}

fn print(render: impl Fn(&mut Out) + 'static) -> Command {
    Command::Print { render: Box::new(render), code: SUCCESS }
}

fn not_built_in(what: &str) -> Error {
    error!("{} is not built in; use a binary that has the Cargo feature full", what)
}
