//! Reads flags from the settings file that the systemd units use, `/etc/default/hpc-textfile`.

use std::time::Duration;

use super::flags::Group;
use super::words::Words;
use crate::error::{Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::scan::settings::Settings;

pub fn read(path: &str) -> Result<Settings> {
    let file = Input::file(path, Deadline::after(Duration::from_secs(2)));
    let text = file.and_then(|file| file.read_all(&limits::SETTINGS));
    Ok(Settings::parse(&text.map_err(|error| error.at(path))?))
}

/// The flags in the setting `name`.
pub fn words(settings: &Settings, name: &str, groups: &[&Group]) -> Result<Words> {
    let words = settings.words(name);
    // systemd ignores a line with `export`. The node would then have no expectations, and be reported OK.
    if words.is_empty() && !settings.value(&["export ", name].concat()).is_empty() {
        return Err(error!("{}: systemd does not read a line with export; remove that word", name));
    }
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let words = Words::split(&words, groups).map_err(|error| error.at(name))?;
    words.ok_or_else(|| error!("{}: --help is not allowed here", name))
}
