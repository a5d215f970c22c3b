//! Reads and writes the baseline for `--since` and `--save`.
//!
//! Both run on a thread, so that a file on a dead mount cannot hide a node that is CRITICAL.

use rustix::fs::FileType;
use rustix::io::Errno;

use crate::error::{Cause, Error, Result, error};
use crate::ib::baseline::{Baseline, is_boot_id};
use crate::os::blocking;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::input::Input;
use crate::os::output::Output;
use crate::scan::window::{Buffer, Window};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// Counters start anew with each boot, so a baseline holds only within one.
pub fn boot_id() -> Result<Vec<u8>> {
    let id = fs::read_short(CWD, BOOT_ID.as_bytes()).map_err(Error::from);
    id.and_then(|id| if is_boot_id(&id) { Ok(id) } else { Err(error!("garbled")) })
        .map_err(|error| error.at(BOOT_ID))
}

/// Returns `None` if there is no such file.
pub fn load(path: &'static str, deadline: Deadline) -> Result<Option<Baseline>> {
    let load = move || match Input::file(path, deadline) {
        Err(error) if error.cause() == Cause::System(Errno::NOENT) => Ok(None),
        Err(error) => Err(error),
        Ok(mut input) => {
            Baseline::scan(&mut Window::saved(&mut Buffer::default(), &mut |buffer| {
                input.read(buffer)
            }))
            .map(Some)
        }
    };
    blocking::run(deadline, Box::new(load)).map_err(|error| error.at(path))
}

pub fn save(baseline: Baseline, path: &'static str, deadline: Deadline) -> Result<()> {
    let save = move || {
        // Writing through a link to a file would not be atomic, so the link is replaced.
        let is_special = fs::status(CWD, path.as_bytes())
            .is_ok_and(|status| fs::file_type(&status) != FileType::RegularFile);
        let output = if is_special { Output::File(path) } else { Output::Textfile(path) };
        output.publish(&|| deadline, &|out| baseline.write(out))
    };
    blocking::run(deadline, Box::new(save)).map_err(|error| match error.cause() {
        Cause::TimedOut => error.at(path),
        _ => error,
    })
}
