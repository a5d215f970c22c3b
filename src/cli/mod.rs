//! Turns the arguments into one validated command, before anything is touched.

#[cfg(feature = "slurm")]
mod drain;
mod groups;
mod ib;
#[cfg(feature = "slurm")]
mod settings;
mod shared;
#[cfg(feature = "slurm")]
mod slurm;
mod values;

use argh::{EarlyExit, FromArgValue, FromArgs};

use crate::error::{Error, Result, error};
use crate::ib::check::Plugin;
use crate::run::{Collector, FAILURE, Reporter, RunConfig, SUCCESS};
use crate::text::{Lossy, Out};

const NAME: &str = "hpc-textfile";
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
    #[cfg(feature = "slurm")]
    Drain(Box<crate::drain::Drain>),
    /// Writes to standard output, and exits with the code.
    Print {
        render: Box<dyn Fn(&mut Out)>,
        code: u8,
    },
    /// The usage is wrong.
    Refuse(Error),
}

/// Write InfiniBand and Slurm metrics for node_exporter's textfile collector.
#[derive(FromArgs)]
#[argh(help_triggers("-h", "--help", "help"))]
#[cfg_attr(
    feature = "formats",
    argh(
        example = "A live table of this node's ports:\n{command_name} ib --format table --interval 1"
    )
)]
struct Flags {
    /// print the version
    #[argh(switch, short = 'V')]
    version: bool,
    #[argh(subcommand)]
    subcommand: Option<Subcommand>,
}

#[derive(FromArgs)]
#[argh(subcommand)]
#[allow(clippy::large_enum_variant)] // Only one value is ever made.
enum Subcommand {
    Ib(ib::IbFlags),
    Check(ib::CheckFlags),
    #[cfg(feature = "slurm")]
    Drain(drain::DrainFlags),
    #[cfg(feature = "slurm")]
    Slurmdbd(slurm::SlurmdbdFlags),
    #[cfg(feature = "slurm")]
    Nodes(slurm::NodesFlags),
    #[cfg(feature = "slurm")]
    Queue(slurm::QueueFlags),
    #[cfg(feature = "slurm")]
    Scheduler(slurm::SchedulerFlags),
    #[cfg(feature = "slurm")]
    Jobs(slurm::JobsFlags),
}

/// A build without them still knows their names, to say what it lacks. CI ties this to the help.
const SLURM_COMMANDS: &[&str] = &["drain", "slurmdbd", "nodes", "queue", "scheduler", "jobs"];

pub fn parse(arguments: &[&[u8]]) -> Command {
    command(arguments).unwrap_or_else(|error| match arguments {
        // Monitoring systems show standard output alone, so wrong usage is said there.
        [b"check", ..] => {
            let format = format_of_check(arguments).unwrap_or_default();
            let render = move |out: &mut Out| format.write_failure("usage", error.text(), out);
            Command::Print { render: Box::new(render), code: format.failure_code() }
        }
        #[cfg(feature = "slurm")]
        [b"drain", ..] if drain::is_hook() => drain::refusal(error),
        _ => Command::Refuse(error),
    })
}

/// Finds the format among arguments that argh has refused.
fn format_of_check(arguments: &[&[u8]]) -> Option<Plugin> {
    arguments.iter().enumerate().find_map(|(index, word)| {
        let name = match word.strip_prefix(b"--format")? {
            [b'=', name @ ..] => name,
            [] => arguments.get(index + 1)?,
            _ => return None,
        };
        Plugin::from_arg_value(str::from_utf8(name).ok()?).ok()
    })
}

/// The exit code for a crash that comes before the command is known in full.
pub fn failure_code(arguments: &[&[u8]]) -> u8 {
    match arguments {
        [b"check", ..] => Plugin::Line.failure_code(),
        #[cfg(feature = "slurm")]
        [b"drain", ..] if drain::is_hook() => SUCCESS,
        _ => FAILURE,
    }
}

fn command(arguments: &[&[u8]]) -> Result<Command> {
    let words = words(arguments)?;
    if let Some(name) = words.first().filter(|name| SLURM_COMMANDS.contains(name))
        && !cfg!(feature = "slurm")
    {
        return Err(not_built_in(name, "slurm"));
    }
    let flags: Flags = match parse_flags(&words)? {
        Ok(flags) => flags,
        Err(help) => return Ok(print(help)),
    };
    match flags.subcommand {
        _ if flags.version => Ok(print(VERSION.to_owned())),
        Some(Subcommand::Ib(flags)) => ib::collector(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Check(flags)) => ib::check(with_settings(flags, arguments)?),
        #[cfg(not(feature = "slurm"))]
        Some(Subcommand::Check(flags)) => ib::check(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Drain(flags)) => drain::drain(flags, arguments),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Slurmdbd(flags)) => slurm::slurmdbd(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Nodes(flags)) => slurm::nodes(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Queue(flags)) => slurm::queue(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Scheduler(flags)) => slurm::scheduler(flags),
        #[cfg(feature = "slurm")]
        Some(Subcommand::Jobs(flags)) => slurm::jobs(flags),
        None => Err(error!("name a command, such as ib or check; see --help")),
    }
}

/// The inner error is the text of `--help`, if that was asked for.
fn parse_flags<T: FromArgs>(words: &[&str]) -> Result<std::result::Result<T, String>> {
    match T::from_args(&[NAME], words) {
        Ok(flags) => Ok(Ok(flags)),
        Err(EarlyExit { output, status: Ok(()) }) => Ok(Err(output)),
        Err(EarlyExit { output, .. }) => {
            let text = output.trim_ascii_end();
            Err(Error::new(text.strip_suffix('.').unwrap_or(text)).remedy("see --help"))
        }
    }
}

/// The flags of `check`, with those of `--settings` below them.
#[cfg(feature = "slurm")]
fn with_settings(flags: ib::CheckFlags, arguments: &[&[u8]]) -> Result<ib::CheckFlags> {
    let Some(path) = &flags.settings else { return Ok(flags) };
    let of_site = settings::flags_of_check(&settings::read(path.0)?)?;
    let given = settings::split_into_flags("check", &arguments[1..])?;
    settings::parse(&settings::overlaid(of_site, given)).map_err(|error| error.at(path.0))
}

fn print(text: String) -> Command {
    Command::Print { render: Box::new(move |out| out.text(&text)), code: SUCCESS }
}

fn not_built_in(what: &str, feature: &str) -> Error {
    error!("{} is not built in; use a binary that has the Cargo feature {}", what, feature)
}

/// Splits `--flag=value`, which argh does not know.
fn words<'a>(arguments: &[&'a [u8]]) -> Result<Vec<&'a str>> {
    let mut words = Vec::with_capacity(2 * arguments.len());
    let mut is_value = false;
    for &argument in arguments {
        let word = str::from_utf8(argument)
            .map_err(|_| error!("the argument {} is not UTF-8", Lossy(argument)))?;
        let is_flag = !is_value && word.starts_with("--");
        is_value = false;
        match word.split_once('=').filter(|_| is_flag) {
            Some((flag, _)) if is_switch(&words, flag) => {
                return Err(error!("{} takes no value", flag));
            }
            Some((flag, value)) => words.extend([flag, value]),
            None => {
                is_value = is_flag && !is_switch(&words, word);
                words.push(word);
            }
        }
    }
    Ok(words)
}

/// A switch is a flag that argh accepts with nothing behind it.
fn is_switch(earlier: &[&str], flag: &str) -> bool {
    let command = earlier.iter().copied().find(|word| !word.starts_with('-'));
    let words: Vec<&str> = command.into_iter().chain([flag]).collect();
    !matches!(Flags::from_args(&[NAME], &words), Err(EarlyExit { status: Err(()), .. }))
}
