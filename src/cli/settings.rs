//! Takes flags from the settings file that the units read, `/etc/default/hpc-textfile`.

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

/// The site's flags for `check`: those of `IB_OPTIONS`, and over them those of `CHECK_OPTIONS`.
/// The flags that only `ib` has are in none of `check`'s groups, and so are never parsed.
pub fn flags_of_check(settings: &Settings) -> Result<Given> {
    let of_ib = flags_of(settings, "IB_OPTIONS", &[ib::IB.groups, ib::CHECK.groups].concat())?;
    // Whoever reads the output chooses its format.
    Ok(of_ib.overlaid(&flags_of(settings, "CHECK_OPTIONS", ib::CHECK.groups)?).without("--format"))
}

pub fn flags_of(settings: &Settings, name: &str, groups: &[Group]) -> Result<Given> {
    let words = settings.words(name);
    // systemd passes over such a line, and a node without its expectations would be OK.
    if words.is_empty() && !settings.value(&["export ", name].concat()).is_empty() {
        return Err(error!("{}: systemd does not read a line with export; remove that word", name));
    }
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let given = Given::of(&words, groups)
        .and_then(|given| given.ok_or_else(|| error!("--help is no setting")));
    given.map_err(|error| error.at(name))
}
