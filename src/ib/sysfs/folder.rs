//! Reads chosen files of one directory, again and again, at one system call a value.

use std::borrow::Cow;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::fs::{OFlags, Stat, fstat};
use rustix::io::{self, Errno};

use super::file::{File, LONGEST_VALUE};
use crate::ib::counters::Counter;
use crate::os::errno::Strerror;
use crate::os::fs::{self, CWD, Entry};
use crate::run::Report;
use crate::text::{Lossy, put};

/// What a file holds.
#[derive(Clone, Copy)]
pub enum Item {
    LinkLayer,
    State,
    PhysicalState,
    Rate,
    Lid,
    Counter(Counter),
    /// An index into the owner's `stats`, and the traffic counter that it also fills.
    Stat(u16, Option<Counter>),
    Identity(u8),
    PcieLanes(u8),
    PcieSpeed(u8),
}

/// What the folders of one device share during one reading.
pub struct Pass<'a> {
    pub report: &'a mut Report,
    /// Descriptors below this number are kept for the next cycle.
    pub keep_below: RawFd,
    /// Set when the device has turned out to differ from what was discovered.
    pub stale: bool,
}

pub struct Folder {
    path: Vec<u8>,
    /// Open while files need opening, and kept if descriptors allow.
    directory: Option<OwnedFd>,
    /// `None` if the directory could not be opened, or was not worth a look.
    stamp: Option<Stamp>,
    files: Vec<(File, Item)>,
}

/// Changes when a directory is replaced, or gains or loses a subdirectory. The kernel shows a new
/// device before its ports are complete, so a first look may have been too early.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp([u64; 4]);

/// Stores a file's trimmed text, or `None` for a file that failed. Returns false if it is garbled.
pub type Store<'a> = dyn FnMut(Item, Option<&[u8]>) -> bool + 'a;

impl Folder {
    /// `None` if there is no such directory. One that cannot be opened is reported, and stays empty.
    pub fn open(path: Vec<u8>, pass: &mut Pass) -> Option<Self> {
        let opened = fs::open(CWD, &path, OFlags::PATH | OFlags::DIRECTORY);
        Self::from_opened(path, opened, pass)
    }

    /// Like [`Folder::open`], while this one is still open.
    pub fn child(&self, name: &[u8], pass: &mut Pass) -> Option<Self> {
        self.open_child(name, OFlags::PATH, pass)
    }

    /// A child that can also be listed.
    pub fn listable_child(&self, name: &[u8], pass: &mut Pass) -> Option<Self> {
        self.open_child(name, OFlags::RDONLY, pass)
    }

    fn open_child(&self, name: &[u8], flags: OFlags, pass: &mut Pass) -> Option<Self> {
        let opened = fs::open(self.directory()?, name, flags | OFlags::DIRECTORY);
        Self::from_opened(fs::join(&[&self.path, b"/", name]), opened, pass)
    }

    fn from_opened(path: Vec<u8>, opened: io::Result<OwnedFd>, pass: &mut Pass) -> Option<Self> {
        let mut folder = Self { path, directory: None, stamp: None, files: Vec::new() };
        match opened {
            Err(Errno::NOENT | Errno::NOTDIR) => return None,
            Err(errno) => folder.report_unreadable(errno, pass),
            Ok(directory) => {
                if pass.keep_below > 0 {
                    folder.stamp = fstat(&directory).ok().map(Stamp::of);
                }
                folder.directory = Some(directory);
            }
        }
        Some(folder)
    }

    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// There at least from its opening to its first reading.
    pub fn directory(&self) -> Option<BorrowedFd<'_>> {
        self.directory.as_ref().map(AsFd::as_fd)
    }

    pub fn release(&mut self, pass: &Pass) {
        self.directory.take_if(|directory| directory.as_raw_fd() >= pass.keep_below);
    }

    /// Returns false if the listing is not complete.
    pub fn list(&self, pass: &mut Pass, each: &mut dyn FnMut(Entry) -> bool) -> bool {
        let Some(directory) = self.directory() else { return false };
        fs::list(directory, each).map_err(|errno| self.report_unreadable(errno, pass)).is_ok()
    }

    pub fn has_changed(&self) -> bool {
        // Walking the path costs as much as several values.
        let status = self.directory().map_or_else(|| fs::status(CWD, &self.path), fstat);
        self.stamp.is_none() || status.ok().map(Stamp::of) != self.stamp
    }

    /// The file need not exist.
    pub fn add(&mut self, name: &'static str, item: Item) {
        self.add_owned(name.as_bytes().into(), item);
    }

    #[inline(never)]
    pub fn add_owned(&mut self, name: Cow<'static, [u8]>, item: Item) {
        // A directory that could not be opened is one error, not one a file.
        if self.directory.is_some() {
            self.files.push((File::new(name), item));
        }
    }

    pub fn reserve(&mut self, files: usize) {
        self.files.reserve_exact(files);
    }

    pub fn read(&mut self, pass: &mut Pass, store: &mut Store) {
        let Self { path, directory, files, .. } = self;
        let mut buffer = [0; LONGEST_VALUE + 1];
        files.retain_mut(|(file, item)| {
            let result = file.read(path, directory, pass.keep_below, &mut buffer);
            if result == Err(Errno::NOENT) && !file.exists {
                return false;
            }
            file.exists = true;
            let text = result.ok().map(|length| buffer[..length].trim_ascii());
            if !store(*item, text) || text.is_none() {
                pass.stale |= matches!(result, Err(Errno::NODEV | Errno::NOENT));
                let message = pass.report.skip_values(1);
                put!(message, "{}/{}: ", Lossy(path), Lossy(&file.name));
                match result {
                    Ok(_) => put!(message, "empty or garbled; left out"),
                    Err(errno) => put!(message, "{}; left out", Strerror(errno)),
                }
            }
            true
        });
        self.release(pass);
    }

    fn report_unreadable(&self, errno: Errno, pass: &mut Pass) {
        pass.stale = true;
        put!(pass.report.skip_values(1), "{}: {}; left out", Lossy(&self.path), Strerror(errno));
    }
}

impl Stamp {
    // The fields' types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    fn of(status: Stat) -> Self {
        let Stat { st_ino, st_nlink, st_ctime, st_ctime_nsec, .. } = status;
        Self([st_ino as u64, st_nlink as u64, st_ctime as u64, st_ctime_nsec as u64])
    }
}
