//! Where output goes: a file that is replaced, or a stream that is written through.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::{self, Errno};
use rustix::stdio;
use rustix::termios::isatty;

use super::atomic_file;
use super::deadline::{Deadline, Halt};
use super::fs::{self, CWD};
use crate::error::{Cause, Error, Result, error};
use crate::text::{Out, put, whole_lines};

/// How long the reader of standard error may stall.
pub const LOG_STALL: Duration = Duration::from_secs(1);

/// Gives the deadline of the next write. It is asked anew each time, so a slow reader is no fault.
pub type NextWrite<'a> = dyn Fn() -> Deadline + 'a;

#[derive(Clone, Copy)]
pub enum Output {
    Stdout,
    /// This file is replaced, unless it exists and is itself no regular file.
    File(&'static str),
    /// This file is always replaced: a link planted in a shared directory must not lead us elsewhere.
    Textfile(&'static str),
}

impl Output {
    pub fn name(&self) -> &str {
        match self {
            Self::Stdout => "standard output",
            Self::File(path) | Self::Textfile(path) => path,
        }
    }

    pub fn publish(&self, next_write: &NextWrite, render: &dyn Fn(&mut Out)) -> Result<()> {
        let deadline = next_write();
        let result = match self {
            Self::Stdout => stream(stdio::stdout(), next_write, render),
            Self::File(path) if is_special(path) => {
                let file = open_special(path, deadline);
                file.and_then(|file| stream(file.as_fd(), next_write, render))
            }
            Self::File(path) | Self::Textfile(path) => {
                let result = atomic_file::replace(path.as_bytes(), render);
                let remedy = "its directory must exist, be writable and have room";
                result.map_err(|error| error.remedy(remedy))
            }
        };
        result.map_err(|error| {
            error!("cannot write {}: {}", self.name(), error.text()).with_cause(error.cause())
        })
    }

    /// Removes a file that `publish` replaces. What it only writes through is not ours.
    pub fn remove(&self) -> Result<()> {
        match self {
            Self::Stdout => Ok(()),
            Self::File(path) if is_special(path) => Ok(()),
            Self::File(path) | Self::Textfile(path) => match rustix::fs::unlink(path.as_bytes()) {
                Ok(()) | Err(Errno::NOENT) => Ok(()),
                Err(errno) => Err(errno.into()),
            },
        }
    }
}

/// Writes to standard output, or says why it could not.
pub fn print(render: &dyn Fn(&mut Out)) -> bool {
    Output::Stdout
        .publish(&|| Deadline::after(Duration::from_secs(10)), render)
        .map_err(|error| log_error(error.text()))
        .is_ok()
}

/// Writes one line on standard error. Returns false if that fails, and then there is nobody left to tell.
pub fn log_error(message: &str) -> bool {
    stream(stdio::stderr(), &|| Deadline::after(LOG_STALL), &|out| {
        put!(out, "hpc-textfile: {}\n", message)
    })
    .is_ok()
}

fn is_special(path: &str) -> bool {
    fs::link_status(CWD, path.as_bytes())
        .is_ok_and(|status| fs::file_type(&status) != FileType::RegularFile)
}

fn open_special(path: &str, deadline: Deadline) -> Result<OwnedFd> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::NONBLOCK;
    let flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
    loop {
        match rustix::fs::openat(fs::CWD, path.as_bytes(), flags, Mode::from(0o644)) {
            Err(Errno::NXIO) => match deadline.pause() {
                Err(Halt::TimedOut) => return Err(error!("nobody reads it")),
                other => other?,
            },
            other => return Ok(other?),
        }
    }
}

fn stream(descriptor: BorrowedFd, next_write: &NextWrite, render: &dyn Fn(&mut Out)) -> Result<()> {
    Out::stream(&mut |bytes| write_all(descriptor, bytes, next_write), render)
}

/// A pipe gets whole lines, so what follows a stall of its reader does not run on from half of one.
pub(super) fn write_all(
    descriptor: BorrowedFd,
    bytes: &[u8],
    next_write: &NextWrite,
) -> Result<()> {
    let mut rest = bytes;
    while !rest.is_empty() {
        match next_write().writable(descriptor) {
            // A reader that keeps up still gets the whole page.
            Err(Halt::Stopped) => Deadline::grace(Duration::from_millis(100))
                .writable(descriptor)
                .map_err(|_| Halt::Stopped)?,
            other => other?,
        }
        let piece = &rest[..rest.len().min(libc::PIPE_BUF)];
        match write_without_blocking(descriptor, whole_lines(piece)) {
            Ok(length) => rest = &rest[length..],
            Err(Errno::AGAIN | Errno::INTR) => {}
            // Unlike a path, standard output cannot be opened anew.
            Err(errno @ (Errno::PIPE | Errno::BADF))
                if descriptor.as_raw_fd() == stdio::raw_stdout() =>
            {
                return Err(Error::from(errno).with_cause(Cause::Disconnected));
            }
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

/// The descriptor may be a blocking one that we share with others. A pipe or socket that polls
/// writable takes `PIPE_BUF` bytes. A terminal may take fewer, so it is unblocked for the moment.
fn write_without_blocking(descriptor: BorrowedFd, bytes: &[u8]) -> io::Result<usize> {
    if !isatty(descriptor) {
        return io::write(descriptor, bytes);
    }
    let flags = fcntl_getfl(descriptor)?;
    fcntl_setfl(descriptor, flags | OFlags::NONBLOCK)?;
    let result = io::write(descriptor, bytes);
    fcntl_setfl(descriptor, flags).and(result)
}
