//! What `cables` keeps in `--state-dir`: the recent bit errors.

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::recent::Recent;
use crate::error::{Cause, Error, Result};
use crate::ib::history::{boot_id, check_privacy, make_directory};
use crate::limits;
use crate::os::atomic_file;
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::run::Report;
use crate::text::put;

/// Only the holder of the `Turn` may load or save.
pub struct State {
    path: String,
    boot_id: Vec<u8>,
    /// False if the file may hold what we need, as when a later release wrote it.
    may_replace: bool,
}

impl State {
    pub fn open(directory: &str) -> Result<Self> {
        check_privacy(directory)?;
        make_directory(directory)
            .and_then(|()| access([directory, "/."].concat(), Access::WRITE_OK))
            .map_err(|errno| Error::from(errno).at(directory))?;
        Ok(Self {
            path: [directory, "/bit-errors"].concat(),
            boot_id: boot_id()?,
            may_replace: true,
        })
    }

    /// Returns `None` if there is no file that can be used.
    pub fn load(&mut self, deadline: Deadline, report: &mut Report) -> Option<Recent> {
        let text =
            Input::file(&self.path, deadline).and_then(|file| file.read_all(&limits::BASELINE));
        let error = match text.and_then(|text| Recent::from_file(&text, &self.boot_id)) {
            Ok(recent) => return Some(recent),
            Err(error) if error.cause() == Cause::System(Errno::NOENT) => return None,
            Err(error) => error,
        };
        self.may_replace = error.cause() == Cause::Damaged;
        let fate = if self.may_replace { "; it is replaced" } else { "" };
        put!(report.skip_values(1), "{}: {}{}", *self.path, error.text(), fate);
        None
    }

    pub fn save(&self, recent: &Recent, report: &mut Report) {
        let text = recent.to_file(&self.boot_id);
        if self.may_replace
            && let Err(error) = atomic_file::replace(self.path.as_bytes(), &|out| out.bytes(&text))
        {
            put!(report.skip_values(1), "cannot write {}: {}", *self.path, error.text());
        }
    }
}
