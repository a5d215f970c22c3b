//! Reads flags from the settings file that the systemd units use, `/etc/default/hpc-textfile`.

use std::path::Path;
use std::time::Duration;

use rustix::io::Errno;

use super::flags::Group;
use super::words::Words;
use crate::error::{Cause, Result, error};
use crate::limits;
use crate::os::blocking;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::scan::cursor::{Cursor, contains};
use crate::scan::settings::{Flaw, Line, Settings};
use crate::text::{Lossy, message};

const LONGEST_READ: Duration = Duration::from_secs(2);
/// A message quotes this many bytes of a line.
const LONGEST_QUOTE: usize = 60;

/// A name with one of these prefixes must be one of `NAMES`. Any other may be the site's own.
const PREFIXES: [&str; 3] = ["IB_", "CHECK_", "DRAIN_"];
const NAMES: [&str; 6] =
    ["IB_OPTIONS", "IB_INTERVAL", "IB_WAIT", "CHECK_OPTIONS", "DRAIN_OPTIONS", "DRAIN_ON_WARNING"];

/// The file may be on a mount that hangs, so a thread reads it.
pub fn read(path: &'static str, deadline: Deadline) -> Result<Settings> {
    let deadline = deadline.within(LONGEST_READ);
    let read = move || match Input::file(path, deadline) {
        Err(error) if error.cause() == Cause::System(Errno::NOENT) && is_dangling(path) => {
            Err(error!("a link to a file that does not exist"))
        }
        file => file?.read_all(&limits::SETTINGS),
    };
    let text = blocking::run(deadline, Box::new(read)).map_err(|error| error.at(path))?;
    Ok(Settings::parse(&text))
}

fn is_dangling(path: &str) -> bool {
    Path::new(path).ancestors().any(|part| part.is_symlink() && !part.exists())
}

/// Fails for the first wrong line that `matters`. systemd would ignore it, and so lose an expectation or a
/// `--dry-run`.
pub fn refuse_wrong_lines(settings: &Settings, matters: fn(&Line) -> bool) -> Result<()> {
    for line in settings.lines().iter().filter(|line| matters(line)) {
        let fault = match line.flaw() {
            Some(Flaw::NoAssignment) if line.name.starts_with(b"export ") => {
                "systemd does not read a line with export; remove that word"
            }
            Some(Flaw::NoAssignment) if line.text.contains(&0) => {
                "this is UTF-16; save it as UTF-8"
            }
            Some(Flaw::NoAssignment) => "this is neither a comment nor NAME=VALUE",
            Some(Flaw::OpenQuote) => "a quote is not closed",
            Some(Flaw::RunsOn) => "an open quote or a backslash takes in the next setting",
            None if is_misspelt(&line.name) => "there is no setting of this name",
            None if line.name != b"DRAIN_OPTIONS" && contains(&line.text, "--dry-run") => {
                "--dry-run works only in DRAIN_OPTIONS"
            }
            None => continue,
        };
        let first =
            line.text.split(|&byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let quote = Lossy(&first[..first.len().min(LONGEST_QUOTE)]);
        return Err(error!("{}", fault).at(&message!("line {}: {}", line.number, quote)));
    }
    Ok(())
}

fn is_misspelt(name: &[u8]) -> bool {
    let capitals = name.to_ascii_uppercase();
    PREFIXES.iter().any(|prefix| capitals.starts_with(prefix.as_bytes()))
        && NAMES.iter().all(|known| known.as_bytes() != name)
}

/// False only for a line that clearly sets another name, and has swallowed none of `check`'s.
pub fn may_be_of_check(line: &Line) -> bool {
    let mut cursor = Cursor::new(&line.text);
    cursor.eat("export ");
    let name = cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_named = !name.is_empty() && (cursor.eat("=") || cursor.eat("+="));
    let capitals = line.text.to_ascii_uppercase();
    !is_named || contains(&capitals, "IB_") || contains(&capitals, "CHECK_")
}

/// The flags in the setting `name`.
pub fn words(settings: &Settings, name: &str, groups: &[&Group]) -> Result<Words> {
    let words = settings.words(name);
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let words = Words::split(&words, groups).map_err(|error| error.at(name))?;
    words.ok_or_else(|| error!("{}: --help is not allowed here", name))
}
