//! One file that is read in every cycle: through a kept descriptor, and less often if it keeps failing.

use std::borrow::Cow;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};

use rustix::fs::OFlags;
use rustix::io::{self, Errno};

use crate::os::fs::{self, CWD};

/// The longest real value is hfi1's `board_id`, of some 80 bytes.
pub const LONGEST_VALUE: usize = 255;
/// Failures in a row after which a file is no longer tried in every cycle.
const PATIENCE: u8 = 3;
/// The pause doubles up to 2^this cycles, so that a link that comes back is soon seen.
const MAX_DOUBLINGS: u8 = 3;

pub struct File {
    pub name: Cow<'static, [u8]>,
    descriptor: Option<OwnedFd>,
    /// It has been seen, so if it goes missing the device has changed.
    pub exists: bool,
    failures: u8,
    cycles_to_skip: u8,
    last_error: Errno,
}

impl File {
    pub fn new(name: Cow<'static, [u8]>) -> Self {
        Self {
            name,
            descriptor: None,
            exists: false,
            failures: 0,
            cycles_to_skip: 0,
            last_error: Errno::IO,
        }
    }

    /// Backs off from a file that keeps failing: each try may put a line in the kernel's log.
    pub fn read(
        &mut self,
        folder: &[u8],
        directory: &mut Option<OwnedFd>,
        keep_below: RawFd,
        buffer: &mut [u8],
    ) -> io::Result<usize> {
        if self.cycles_to_skip > 0 {
            self.cycles_to_skip -= 1;
            return Err(self.last_error);
        }
        let result = match &self.descriptor {
            Some(descriptor) => io::pread(descriptor, &mut *buffer, 0),
            None => self.open(folder, directory).and_then(|descriptor| {
                let length = io::read(&descriptor, &mut *buffer)?;
                self.descriptor = Some(descriptor).filter(|kept| kept.as_raw_fd() < keep_below);
                Ok(length)
            }),
        };
        match result {
            Ok(length) if length > LONGEST_VALUE => return Err(Errno::OVERFLOW),
            Ok(_) => self.failures = 0,
            Err(errno) => {
                (self.descriptor, self.last_error) = (None, errno);
                self.failures = self.failures.saturating_add(1);
                if let Some(doublings) = self.failures.checked_sub(PATIENCE) {
                    self.cycles_to_skip = 1 << doublings.min(MAX_DOUBLINGS);
                }
            }
        }
        result
    }

    fn open(&self, folder: &[u8], directory: &mut Option<OwnedFd>) -> io::Result<OwnedFd> {
        let directory = match directory {
            Some(open) => open,
            None => directory.insert(fs::open(CWD, folder, OFlags::PATH | OFlags::DIRECTORY)?),
        };
        fs::open(directory.as_fd(), &self.name, OFlags::RDONLY)
    }
}
