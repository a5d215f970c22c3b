//! A file that is read in every cycle. It is kept open, and is read less often if it keeps failing.

use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};

use rustix::fs::OFlags;
use rustix::io::{self, Errno};

use super::backoff::Backoff;
use crate::ib::sample::FileName;
use crate::os::fs::{self, CWD};

/// The longest real value is hfi1's `board_id`, of some 80 bytes.
pub const LONGEST_VALUE: usize = 255;

pub struct File {
    pub name: FileName,
    descriptor: Option<OwnedFd>,
    /// The file has been seen, so if it goes missing the device has changed.
    pub exists: bool,
    backoff: Backoff,
    last_error: Errno,
}

impl File {
    pub fn new(name: FileName) -> Self {
        Self {
            name,
            descriptor: None,
            exists: false,
            backoff: Backoff::default(),
            last_error: Errno::IO,
        }
    }

    pub fn is_open(&self) -> bool {
        self.descriptor.is_some()
    }

    /// If the file must be opened and `directory` is closed, the directory is reopened from `directory_path`.
    pub fn read(
        &mut self,
        directory_path: &[u8],
        directory: &mut Option<OwnedFd>,
        keep_below: RawFd,
        buffer: &mut [u8],
    ) -> io::Result<usize> {
        if !self.backoff.is_due() {
            return Err(self.last_error);
        }
        let result = match &self.descriptor {
            Some(descriptor) => io::pread(descriptor, &mut *buffer, 0),
            None => self.open(directory_path, directory).and_then(|descriptor| {
                let length = io::read(&descriptor, &mut *buffer)?;
                self.descriptor = Some(descriptor).filter(|kept| kept.as_raw_fd() < keep_below);
                Ok(length)
            }),
        };
        self.backoff.note(result.is_ok());
        if let Err(errno) = result {
            (self.descriptor, self.last_error) = (None, errno);
        }
        result.and_then(
            |length| if length > LONGEST_VALUE { Err(Errno::OVERFLOW) } else { Ok(length) },
        )
    }

    fn open(&self, directory_path: &[u8], directory: &mut Option<OwnedFd>) -> io::Result<OwnedFd> {
        let directory = match directory {
            Some(open) => open,
            None => {
                directory.insert(fs::open(CWD, directory_path, OFlags::PATH | OFlags::DIRECTORY)?)
            }
        };
        fs::open(directory.as_fd(), &self.name, OFlags::RDONLY)
    }
}
