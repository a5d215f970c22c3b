//! What a command line asks for, and how each subcommand describes itself.

use super::flags::Group;
use super::words::Words;
use crate::error::{Error, Result, error};
use crate::run::{Collector, RunConfig, SUCCESS};
use crate::text::Out;

pub enum Command {
    Run(Box<dyn Collector>, RunConfig),
    /// Does its own work, and returns the exit code.
    Call(Box<dyn FnOnce() -> u8>),
    /// Writes to standard output, and exits with the code.
    Print {
        render: Box<dyn Fn(&mut Out)>,
        code: u8,
    },
    /// The arguments are invalid. Logs the error, and exits with 2.
    Refuse(Error),
}

pub struct Subcommand {
    pub name: &'static str,
    /// The description in `--help`. Its first line is the summary in the list of commands.
    pub about: &'static str,
    pub groups: &'static [&'static Group],
    /// The flags of each example.
    pub examples: &'static [&'static str],
    pub set_up: fn(&Words) -> Result<Command>,
}

pub fn print(render: impl Fn(&mut Out) + 'static) -> Command {
    Command::Print { render: Box::new(render), code: SUCCESS }
}

pub fn not_built_in(what: &str) -> Error {
    error!("{} is not built in; use a binary that has the Cargo feature full", what)
}
