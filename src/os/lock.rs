//! A lock on a file, by which runs take turns.

use std::os::fd::OwnedFd;

use rustix::fs::{FlockOperation, flock};
use rustix::io::{self, Errno};

use super::deadline::Deadline;

pub struct Lock(OwnedFd);

impl Lock {
    /// Fails with `AGAIN` if another run still holds it at the deadline.
    pub fn take(file: OwnedFd, deadline: Deadline) -> io::Result<Self> {
        loop {
            match flock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::AGAIN) if deadline.pause().is_ok() => {}
                other => return other.map(|()| Self(file)),
            }
        }
    }
}

/// Closing is not enough, because a thread that is stuck in a driver, or a tool that is just starting, keeps
/// the file open.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = flock(&self.0, FlockOperation::Unlock);
    }
}
