//! Takes flags from the settings file that the units read, `/etc/default/hpc-textfile`.

use std::time::Duration;

use argh::FromArgs;

use super::values::keep;
use super::{is_switch, parse_flags, words};
use crate::error::{Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::scan::settings::Settings;

/// These flags of `IB_OPTIONS` say how `ib` writes, and nothing about the node.
const ONLY_FOR_IB: &[&str] = &[
    "--textfile-dir",
    "--output",
    "--label",
    "--interval",
    "--count",
    "--remove-on-exit",
    "--input",
    "--format",
    "--prefix",
    "--lean",
    "--short-hostname",
    "--window",
    "--sum",
];

/// A flag, and its value if it takes one.
pub type Flag = Vec<&'static str>;

pub fn read(path: &str) -> Result<Settings> {
    let file = Input::file(path, Deadline::after(Duration::from_secs(2)));
    let text = file.and_then(|file| file.read_all(&limits::SETTINGS));
    Ok(Settings::parse(&text.map_err(|error| error.at(path))?))
}

/// The site's flags for `check`: those of `IB_OPTIONS`, and over them those of `CHECK_OPTIONS`.
pub fn flags_of_check(settings: &Settings) -> Result<Vec<Flag>> {
    let mut flags = flags_of(settings, "IB_OPTIONS", "ib")?;
    flags.retain(|flag| !ONLY_FOR_IB.contains(&flag[0]));
    let mut flags = overlaid(flags, flags_of(settings, "CHECK_OPTIONS", "check")?);
    // Whoever reads the output chooses its format.
    flags.retain(|flag| flag[0] != "--format");
    Ok(flags)
}

pub fn flags_of(settings: &Settings, name: &str, command: &str) -> Result<Vec<Flag>> {
    let words = settings.words(name);
    // systemd passes over such a line, and a node without its expectations would be OK.
    if words.is_empty() && !settings.value(&["export ", name].concat()).is_empty() {
        return Err(error!("{}: systemd does not read a line with export; remove that word", name));
    }
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    split_into_flags(command, &words).map_err(|error| error.at(name))
}

pub fn split_into_flags(command: &str, arguments: &[&[u8]]) -> Result<Vec<Flag>> {
    let all = words(&[&[command.as_bytes()], arguments].concat())?;
    let (mut rest, mut flags) = (all.into_iter().skip(1).map(keep), Vec::new());
    while let Some(name) = rest.next() {
        let value = if is_switch(&[command], name) { None } else { rest.next() };
        flags.push([name].into_iter().chain(value).collect());
    }
    Ok(flags)
}

/// Where both have the same flag, `upper` wins.
pub fn overlaid(mut lower: Vec<Flag>, upper: Vec<Flag>) -> Vec<Flag> {
    lower.retain(|flag| upper.iter().all(|other| other[0] != flag[0]));
    lower.extend(upper);
    lower
}

/// In a file, even `--help` is a mistake.
pub fn parse<T: FromArgs>(flags: &[Flag]) -> Result<T> {
    parse_flags(&flags.concat())?.map_err(|_| error!("--help is no setting"))
}
