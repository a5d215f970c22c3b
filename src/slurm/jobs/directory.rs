//! Reads directories and files that may vanish at any moment, as those of a job or a process do.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{FileType, OFlags};
use rustix::io::{self, Errno};

use crate::error::{Error, Result};
use crate::limits;
use crate::os::fs;

pub struct Directory(OwnedFd);

/// A callback that gets the name of a subdirectory.
type EachName<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

impl Directory {
    /// Opens a directory that must exist.
    pub fn open(path: &str) -> Result<Self> {
        Ok(Self(fs::open(fs::CWD, path.as_bytes(), OFlags::DIRECTORY)?))
    }

    pub fn child(&self, path: &[u8]) -> Result<Option<Self>> {
        Ok(unless_gone(fs::open(self.fd(), path, OFlags::DIRECTORY))?.map(Self))
    }

    pub fn has(&self, name: &[u8]) -> bool {
        fs::link_status(self.fd(), name).is_ok()
    }

    pub fn owner(&self) -> Result<u32> {
        Ok(fs::status(self.fd(), b".")?.st_uid)
    }

    /// Lists the subdirectories.
    /// The directory is not rewound, so this works only once for each `Directory`.
    pub fn each_child(&self, each: &mut EachName) -> Result<()> {
        let mut result = Ok(());
        unless_gone(fs::list(self.fd(), &mut |entry| {
            if matches!(entry.kind, FileType::Directory | FileType::Unknown) {
                result = each(entry.name);
            }
            result.is_ok()
        }))?;
        result
    }

    /// Reads a file with a single `read`, which returns all of a small cgroup or procfs file.
    pub fn read_start<'b>(&self, path: &[u8], buffer: &'b mut [u8]) -> Result<Option<&'b [u8]>> {
        let length = self.open_file(path).and_then(|file| io::read(file, &mut *buffer));
        Ok(unless_gone(length)?.map(|length| &buffer[..length]))
    }

    /// Reads the whole of a file that must exist.
    pub fn read_all(&self, path: &[u8]) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        File::from(self.open_file(path)?)
            .take(limits::INPUT.max as u64 + 1)
            .read_to_end(&mut text)?;
        limits::INPUT.allow(text.len())?;
        Ok(text)
    }

    fn open_file(&self, path: &[u8]) -> io::Result<OwnedFd> {
        fs::open(self.fd(), path, OFlags::RDONLY | OFlags::NONBLOCK)
    }

    fn fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Returns `None` for the errors that mean "gone": ENOENT or ENODEV for a removed cgroup, and ENOENT or
/// ESRCH for a process that has exited. A file in place of a directory (ENOTDIR) also counts as gone.
fn unless_gone<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::NODEV | Errno::SRCH) => Ok(None),
        other => other.map(Some).map_err(Error::from),
    }
}
