//! Reads flags from the settings file that the systemd units use, `/etc/default/hpc-textfile`.

use std::time::Duration;

use super::flags::{Given, Group};
use super::ib;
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

/// Returns the flags for `check` from `IB_OPTIONS` and `CHECK_OPTIONS`. The latter wins on a
/// conflict. Flags that only `ib` has are ignored, because they are in none of `check`'s groups.
pub fn flags_of_check(settings: &Settings) -> Result<Given> {
    let of_ib = flags_of(settings, "IB_OPTIONS", &[ib::IB.groups, ib::CHECK.groups].concat())?;
    // Ignore --format in the settings, because the caller of `check` chooses the format that it can read.
    Ok(of_ib.overlaid(&flags_of(settings, "CHECK_OPTIONS", ib::CHECK.groups)?).without("--format"))
}

pub fn flags_of(settings: &Settings, name: &str, groups: &[Group]) -> Result<Given> {
    let words = settings.words(name);
    // systemd ignores a line with `export`. The node would then have no expectations, and be reported OK.
    if words.is_empty() && !settings.value(&["export ", name].concat()).is_empty() {
        return Err(error!("{}: systemd does not read a line with export; remove that word", name));
    }
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let given = Given::of(&words, groups)
        .and_then(|given| given.ok_or_else(|| error!("--help is not allowed here")));
    given.map_err(|error| error.at(name))
}
