//! Keeps the history in step with its file in `--state-dir`.
//!
//! The file is replaced by a rename, so a reader needs no lock. Writers take turns by locking `history.lock`,
//! which only its owner can open. So no other user can make them wait.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags, Stat, chmod, fstat};
use rustix::io::{self, Errno};
use rustix::process::{getegid, geteuid};

use super::History;
use crate::error::{Cause, Error, Result, error};
use crate::ib::baseline::is_boot_id;
use crate::limits;
use crate::os::atomic_file;
use crate::os::deadline::Deadline;
use crate::os::errno::{self, Strerror};
use crate::os::fs::{self, CWD, Stamp};
use crate::os::lock::Lock;
use crate::text::{Message, put};
use crate::uptime::Uptime;

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// A writer holds the lock for less than a millisecond, unless it has been stopped.
const LONGEST_WAIT: Duration = Duration::from_millis(400);

pub struct Store {
    pub history: History,
    /// Why the file was not loaded.
    pub fault: Option<Fault>,
    /// Changes stay in this process, as in a dry run.
    pub is_read_only: bool,
    /// Why the last changes are not in the file.
    unsaved: Option<Errno>,
    /// Without a directory, the history lasts only as long as the process.
    paths: Option<Paths>,
    boot_id: Vec<u8>,
    /// The file that was last read or written. While it is open, no other file can get its inode.
    known: Option<(OwnedFd, Stamp)>,
    buffer: Vec<u8>,
}

pub enum Fault {
    /// This process found the file damaged, and starts it anew.
    Damaged,
    /// The file may hold what we need. It stays as it is.
    Unreadable(Error),
    /// No file may be used in this place.
    Unusable(Error),
}

struct Paths {
    directory: &'static str,
    file: String,
    lock: String,
}

impl Store {
    pub fn new(directory: Option<&'static str>) -> Self {
        Self {
            history: History::default(),
            fault: None,
            is_read_only: false,
            unsaved: None,
            paths: directory.map(|directory| Paths {
                directory,
                file: [directory, "/history"].concat(),
                lock: [directory, "/history.lock"].concat(),
            }),
            boot_id: Vec::new(),
            known: None,
            buffer: Vec::new(),
        }
    }

    /// Loads the file, if another run has replaced it. Returns whether it did.
    pub fn refresh(&mut self) -> bool {
        let Some(paths) = &self.paths else { return false };
        let stamp = fs::link_status(CWD, paths.file.as_bytes()).map(Stamp::of);
        if self.known.as_ref().is_some_and(|(_, known)| Ok(*known) == stamp) {
            self.fault.take_if(|_| self.unsaved.is_none());
            return false;
        }
        self.known = None;
        self.fault = None;
        let is_absent = matches!(stamp, Err(Errno::NOENT | Errno::NOTDIR));
        let stored = match self.check_place() {
            Err(error) => Err(Fault::Unusable(error)),
            Ok(()) if is_absent => Ok(None),
            Ok(()) => self.load(),
        };
        match stored {
            Ok(Some(stored)) => {
                self.history.replace_by(stored);
                return true;
            }
            Ok(None) => {}
            Err(fault) => self.fault = Some(fault),
        }
        if matches!(self.fault, Some(Fault::Damaged)) {
            self.history.replaced_at = Some(Uptime::now());
        }
        // What we know is not in the file, so the next `change` must store it.
        self.unsaved = Some(Errno::NOENT);
        false
    }

    /// Applies a change to the newest history, and stores the result if we may. `apply` returns whether it
    /// changed anything. It runs again if another run has stored its own change meanwhile.
    pub fn change(&mut self, apply: &mut dyn FnMut(&mut History) -> bool) {
        self.refresh();
        let has_changed = apply(&mut self.history);
        let may_save = self.paths.is_some() && matches!(self.fault, None | Some(Fault::Damaged));
        if may_save && !self.is_read_only && (has_changed || self.unsaved.is_some()) {
            self.unsaved = self.lock_and_save(apply).err();
        }
    }

    /// False if there is a directory, but the file there lacks some of what we know.
    pub fn is_saved(&self) -> bool {
        self.unsaved.is_none()
    }

    /// An ordinary user only reads the history, which is no fault.
    pub fn lacks_rights(&self) -> bool {
        matches!(self.unsaved, Some(Errno::ACCESS | Errno::PERM))
    }

    /// Says why the history is not saved.
    pub fn explain(&self, text: &mut Message) {
        let (Some(paths), Some(errno)) = (&self.paths, self.unsaved) else { return };
        if let Some(Fault::Unreadable(error) | Fault::Unusable(error)) = &self.fault {
            return put!(text, "no history: {}", error.text());
        }
        put!(text, "the history is not saved in {}: ", paths.directory);
        match errno {
            Errno::AGAIN => put!(text, "another run holds its lock"),
            _ => put!(text, "{}", Strerror(errno)),
        }
    }

    fn check_place(&mut self) -> Result<()> {
        if self.boot_id.is_empty() {
            self.boot_id = boot_id()?;
        }
        self.paths.as_ref().map_or(Ok(()), |paths| check_privacy(paths.directory))
    }

    /// Returns `None` if there is no file of this boot.
    fn load(&mut self) -> std::result::Result<Option<History>, Fault> {
        match self.read().and_then(|()| History::parse(&self.buffer, &self.boot_id)) {
            Ok(stored) => Ok(stored),
            Err(error) => match (error.cause(), &self.paths) {
                (Cause::System(Errno::NOENT | Errno::NOTDIR), _) | (_, None) => Ok(None),
                (Cause::Damaged, _) => Err(Fault::Damaged),
                (_, Some(paths)) => Err(Fault::Unreadable(error.at(&paths.file))),
            },
        }
    }

    fn read(&mut self) -> Result<()> {
        let damaged = || error!("damaged").with_cause(Cause::Damaged);
        let (file, status) = match self.open() {
            Err(Errno::LOOP) => return Err(damaged()),
            other => other?,
        };
        if fs::file_type(&status) != FileType::RegularFile
            || status.st_size as usize > limits::BASELINE.max
        {
            return Err(damaged());
        }
        self.buffer.clear();
        self.buffer.reserve(status.st_size as usize + 1);
        let file = File::from(file);
        let result = (&file).take(limits::BASELINE.max as u64).read_to_end(&mut self.buffer);
        result.map_err(errno::of)?;
        self.known = Some((file.into(), Stamp::of(status)));
        Ok(())
    }

    fn open(&self) -> io::Result<(OwnedFd, Stat)> {
        let path = self.paths.as_ref().ok_or(Errno::NOENT)?.file.as_bytes();
        let file = fs::open(CWD, path, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK)?;
        let status = fstat(&file)?;
        Ok((file, status))
    }

    fn lock_and_save(&mut self, apply: &mut dyn FnMut(&mut History) -> bool) -> io::Result<()> {
        let paths = self.paths.as_ref().ok_or(Errno::NOENT)?;
        let file = open_lock(paths.directory, &paths.lock)?;
        let _lock = Lock::take(file, Deadline::grace(LONGEST_WAIT))?;
        if self.refresh() {
            apply(&mut self.history);
        }
        match self.fault {
            None | Some(Fault::Damaged) => self.save(),
            Some(_) => Err(Errno::NOENT),
        }
    }

    fn save(&mut self) -> io::Result<()> {
        let path = self.paths.as_ref().ok_or(Errno::NOENT)?.file.as_bytes();
        self.history.write(&self.boot_id, &mut self.buffer);
        atomic_file::replace(path, &|out| out.bytes(&self.buffer)).map_err(|error| match error
            .cause()
        {
            Cause::System(errno) => errno,
            _ => Errno::IO,
        })?;
        let (file, status) = self.open()?;
        self.known = Some((file, Stamp::of(status)));
        Ok(())
    }
}

/// Whoever can write to the directory can forge the history, and so drain the node.
pub fn check_privacy(directory: &str) -> Result<()> {
    let Ok(Stat { st_uid, st_gid, st_mode, .. }) = fs::status(CWD, directory.as_bytes()) else {
        return Ok(());
    };
    let mode = Mode::from_raw_mode(st_mode);
    let is_private = [0, geteuid().as_raw()].contains(&st_uid)
        && (!mode.contains(Mode::WGRP) || [0, getegid().as_raw()].contains(&st_gid))
        && !mode.contains(Mode::WOTH);
    is_private
        .then_some(())
        .ok_or_else(|| error!("other users can write to {}; choose another --state-dir", directory))
}

/// Opens a file to lock, and makes the state directory if there is none.
pub fn open_lock(directory: &str, path: &str) -> io::Result<OwnedFd> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let open = || fs::open(CWD, path.as_bytes(), flags);
    match open() {
        Err(Errno::NOENT) => make_directory(directory).and_then(|()| open()),
        other => other,
    }
}

/// Every user may read the history, whatever the umask is.
pub fn make_directory(directory: &str) -> io::Result<()> {
    if fs::status(CWD, directory.as_bytes()).is_ok() {
        return Ok(());
    }
    std::fs::create_dir_all(directory).map_err(errno::of)?;
    chmod(directory, Mode::from_raw_mode(0o755))
}

/// Counters restart from zero at boot, so what is stored of them holds only for the boot that stored it.
pub fn boot_id() -> Result<Vec<u8>> {
    let id = fs::read_short(CWD, BOOT_ID.as_bytes()).map_err(Error::from);
    id.and_then(|id| if is_boot_id(&id) { Ok(id) } else { Err(error!("garbled")) })
        .map_err(|error| error.at(BOOT_ID))
}
