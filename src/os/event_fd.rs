//! Lets one thread wake another that waits on a deadline.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{EventfdFlags, eventfd};
use rustix::io;

use super::deadline::{Deadline, Halt};

pub struct EventFd(OwnedFd);

impl EventFd {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn notify(&self) {
        let _ = io::write(&self.0, &1_u64.to_ne_bytes());
    }

    /// Returns at once if there has been a notification since the last wait.
    pub fn wait(&self, deadline: Deadline) -> Result<(), Halt> {
        deadline.readable(self.0.as_fd())?;
        let _ = io::read(&self.0, &mut [0; 8]);
        Ok(())
    }
}
