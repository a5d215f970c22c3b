//! Tells later runs about a thread that an earlier one left stuck in a driver.
//!
//! Such a thread cannot be killed, so each run from a timer would add another. To prevent that, a run leaves
//! a locked file with the thread's ID and stage when it exits. The lock lasts as long as the process does.

use std::os::fd::IntoRawFd;

use rustix::fs::{FlockOperation, Mode, OFlags, fchmod, flock};
use rustix::io::{self, Errno};
use rustix::process::{Pid, test_kill_process};

use crate::ib::source::context::Stage;
use crate::os::fs::{self, CWD};
use crate::text::decimal;

/// Once two threads are stuck on a device, we stop reading it.
pub const MAX_STUCK: usize = 2;

/// The file that records one stuck thread of one device.
pub struct Marker {
    path: Vec<u8>,
}

impl Marker {
    /// `inode` is that of the device's entry in sysfs, since a name may pass to another device.
    pub fn all(device: &[u8], inode: u64) -> [Self; MAX_STUCK] {
        [b".1", b".2"].map(|ending| Self {
            path: [fs::RUN_DIRECTORY, b"stuck.", device, b".", &decimal(inode), ending].concat(),
        })
    }

    /// The stage in which the marked thread is stuck, if it still is. A stale marker is removed.
    pub fn stage(&self) -> Option<Stage> {
        let file =
            fs::open(CWD, &self.path, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK).ok()?;
        let mut content = [0; 5];
        let is_whole = io::read(&file, &mut content) == Ok(content.len());
        let [stage, thread @ ..] = content;
        let is_alive = |thread: Pid| test_kill_process(thread) != Err(Errno::SRCH);
        // While the file is locked, the process exists and the ID is still its thread's. Test the thread too,
        // because another stuck thread may be what keeps the process alive.
        let is_stuck = flock(&file, FlockOperation::NonBlockingLockShared) == Err(Errno::AGAIN)
            && Pid::from_raw(i32::from_ne_bytes(thread).max(0)).is_some_and(is_alive);
        if is_whole && !is_stuck {
            let _ = rustix::fs::unlink(&*self.path);
        }
        Stage::OF_READING.into_iter().find(|&known| is_stuck && known as u8 == stage)
    }

    /// Creates the marker. Fails if it exists already, or if the run directory is missing or not writable.
    pub fn leave(&self, stage: Stage, thread: Pid) -> io::Result<()> {
        let file = fs::open(CWD, &self.path, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        flock(&file, FlockOperation::NonBlockingLockExclusive)?;
        let [a, b, c, d] = thread.as_raw_pid().to_ne_bytes();
        io::write(&file, &[stage as u8, a, b, c, d])?;
        fchmod(&file, Mode::from_raw_mode(0o644))?;
        let _held_until_the_process_ends = file.into_raw_fd();
        Ok(())
    }
}
